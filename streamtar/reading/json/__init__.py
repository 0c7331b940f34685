"""JSON. The `parser` finds the `rows`, and reads them through Arrow with a sampled `schema`, or else as `records`.

`envelopes` finds events that lie inside the rows.
"""
