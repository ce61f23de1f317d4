"""Run a model on variants of examples, and observe it: one interface, with a general and a tuned engine behind it."""
