"""What every layer shares: errors, the matching of names, array helpers, the cache folder and buckets."""
