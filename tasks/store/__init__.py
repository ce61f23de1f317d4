"""The store: a folder of plain Parquet in which a finished file is the commit."""
