"""Arrow and Parquet: bytes to record batches, within the limits."""
