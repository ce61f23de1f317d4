"""A seeded simulation: the real commands on one store, crashed at their writes and interleaved."""
