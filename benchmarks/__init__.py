"""Scripts that measure the product. README.md says which one answers which question."""
