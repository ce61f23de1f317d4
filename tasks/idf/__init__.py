"""Document frequencies: count them, keep them, and choose the table that weights a run."""
