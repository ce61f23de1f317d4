"""Plain functions that touch the world: read a corpus, plan shards, run workers, publish files, query."""
