"""What an audit's actors do: hold one model, read their own rows, and publish their own files."""
