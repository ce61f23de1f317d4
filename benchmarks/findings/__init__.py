"""Whether the findings of an audit are right, and what they cost."""
