"""Read a corpus as its owner keeps it, and stage its rows in the store. Start at `reading.open_corpus`."""
