"""What every layer shares: errors, names, array types, the cache folder and S3."""
