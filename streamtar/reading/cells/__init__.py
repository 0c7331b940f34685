"""What a value means: a number, a text, a timestamp or nothing.

scalars              the typing rules, one cell at a time
texts, values        the same rules for whole arrays and lists
distinct             the distinct texts of an array, so that each is read once
lists                many lists at once as their texts
timestamps           ISO 8601
time_field           any other time, in the one field that dates an event
typed                the result, one field's `TypedCells`
"""

from streamtar.reading.cells.scalars import CellRule, plain, read_text

__all__ = ["CellRule", "plain", "read_text"]
