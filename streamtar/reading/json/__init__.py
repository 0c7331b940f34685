"""JSON. The `parser` finds the `rows`, then their `cells`, which it gathers into `columns`. Odd rows become `records`.

`envelopes` finds events that lie inside the rows.
"""
