"""Find, load and check a classifier and its decoder."""
