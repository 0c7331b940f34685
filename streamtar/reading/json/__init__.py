"""JSON: find the `rows`, infer a `schema` from a sample of them, and parse (`parser`)."""
