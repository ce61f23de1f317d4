"""What follows from a head's kind, for code that reads stored runs and imports no torch."""

ONE_CLASS_A_ROW = frozenset({"single-label", "one-logit"})
