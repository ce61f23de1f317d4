"""Text that leaves the store: the one rule for what it may show, and its templates."""
