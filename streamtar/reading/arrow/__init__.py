"""Arrow's streams and files (`ipc`), and `parquet`. A body's `metadata` is checked before any `decoding`."""
