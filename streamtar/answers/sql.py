"""Conditions as a filter in standard SQL."""

from collections.abc import Collection, Iterable

from streamtar.core.conditions import Has, Interval, Missing, Not, Predicate, Values
from streamtar.core.grammar import ends
from streamtar.core.items import word_pattern
from streamtar.core.spelling import read_number, spell

TIME_PARTS = {"hour": "HOUR", "weekday": "ISODOW"}  # the attributes that a timestamp yields; Monday is 1


def to_sql(conditions: Iterable[Predicate], timestamps: Collection[str] = ()) -> str:
    """The body of a WHERE clause. `timestamps` names the fields whose hour and weekday are attributes.

    >>> to_sql([Values.of("user's name", ["O'Hara"]), Missing("ts.hour")], timestamps=["ts"])
    '"user\\'s name" = \\'O\\'\\'Hara\\' AND EXTRACT(HOUR FROM "ts") IS NULL'
    """
    return " AND ".join(_test(condition, timestamps) for condition in conditions)


def _test(condition: Predicate, timestamps: Collection[str]) -> str:
    if isinstance(condition, Not):  # a plain NOT would drop the rows in which the inside is NULL
        return f"({to_sql(condition.not_all, timestamps)}) IS NOT TRUE"
    source, _, part = condition.attribute.rpartition(".")
    is_time_part = source in timestamps and part in TIME_PARTS
    operand = f"EXTRACT({TIME_PARTS[part]} FROM {_quoted(source)})" if is_time_part else _quoted(condition.attribute)
    if isinstance(condition, Missing):
        return f"{operand} IS NULL" if condition.missing else f"{operand} IS NOT NULL"
    if isinstance(condition, Interval):
        return " AND ".join(f"{operand} {sign} {number}" for sign, number in ends(condition))
    if isinstance(condition, Has):
        return f"CAST({operand} AS TEXT) ~ " + _quoted(f"(?s).*{word_pattern(condition.has)}.*", "'")
    if is_time_part and condition.matched_numbers:
        return _membership(operand, [spell(number) for number in sorted(condition.matched_numbers)], condition)
    if any(read_number(label) is not None for label in condition.labels):
        operand = f"CAST({operand} AS TEXT)"  # the column may hold these values as numbers or as text
    literals = [str(value).upper() if isinstance(value, bool) else _quoted(value, "'") for value in condition.values]
    return _membership(operand, literals, condition)


def _membership(operand: str, literals: list[str], condition: Values) -> str:
    if len(literals) == 1:
        return f"{operand} {'<>' if condition.negated else '='} {literals[0]}"
    return f"{operand} {'NOT IN' if condition.negated else 'IN'} ({', '.join(literals)})"


def _quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark
