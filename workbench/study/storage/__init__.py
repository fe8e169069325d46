"""Tables as immutable Parquet shards, and writes that are whole or absent."""
