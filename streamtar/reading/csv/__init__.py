"""Delimited text: find the `header`, split the rows (`parser`), and normalise a spreadsheet's `spelling`."""
