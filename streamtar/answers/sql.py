"""Conditions as a filter in standard SQL."""

from collections.abc import Collection, Iterable

from streamtar.core.conditions import Condition, Missing, Values
from streamtar.core.grammar import ends
from streamtar.core.spelling import read_number

TIME_PARTS = {"hour": "HOUR", "weekday": "ISODOW"}  # the attributes that a timestamp yields; Monday is 1


def to_sql(conditions: Iterable[Condition], timestamps: Collection[str] = ()) -> str:
    """The body of a WHERE clause. `timestamps` names the fields whose hour and weekday are attributes.

    >>> to_sql([Values.of("user's name", ["O'Hara"]), Missing("ts.hour")], timestamps=["ts"])
    '"user\\'s name" = \\'O\\'\\'Hara\\' AND EXTRACT(HOUR FROM "ts") IS NULL'
    """
    return " AND ".join(_test(condition, _operand(condition.attribute, timestamps)) for condition in conditions)


def _operand(attribute: str, timestamps: Collection[str]) -> str:
    source, _, part = attribute.rpartition(".")
    if source in timestamps and part in TIME_PARTS:
        return f"EXTRACT({TIME_PARTS[part]} FROM {_quoted(source)})"
    return _quoted(attribute)


def _test(condition: Condition, operand: str) -> str:
    if isinstance(condition, Missing):
        return f"{operand} IS NULL"
    if not isinstance(condition, Values):
        return " AND ".join(f"{operand} {sign} {number}" for sign, number in ends(condition))
    if any(read_number(label) is not None for label in condition.labels):
        operand = f"CAST({operand} AS TEXT)"  # the column may hold these values as numbers or as text
    literals = [str(v).upper() if isinstance(v, bool) else _quoted(v, "'") for v in condition.values]
    if len(literals) == 1:
        return f"{operand} {'<>' if condition.negated else '='} {literals[0]}"
    return f"{operand} {'NOT IN' if condition.negated else 'IN'} ({', '.join(literals)})"


def _quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark
