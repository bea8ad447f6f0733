"""The run folder: its one reader, its writer, and the merging of shards."""
