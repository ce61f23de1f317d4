"""Which of an audit's alerts fire, and the record of them. flows/alerts.py tells people."""
