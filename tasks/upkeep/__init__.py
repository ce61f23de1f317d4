"""Looking after a store: the state of its runs, repair, retention and erasure."""
