"""Delimited text. The `parser` finds the `header`, mends a spreadsheet's `spelling`, and marks the `totals`."""
