"""Conditions as a filter that selects the same events in DuckDB and in PostgreSQL, in any session's time zone.

A column's type in the user's table is unknown. So wherever a field's cells could have been loaded as several types,
the filter goes through their text.
"""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cache

from streamtar.core.conditions import Has, Interval, Missing, Not, Predicate, Values
from streamtar.core.derived import ID_MARK, ID_SEGMENT, PATH, ROUTE
from streamtar.core.grammar import ends
from streamtar.core.items import literal_pattern, word_pattern
from streamtar.core.numerals import DURATION
from streamtar.core.spelling import NA, read_number, spell
from streamtar.core.times import (
    DATE_NAME,
    DAY,
    FIRST_SECOND,
    LAST_SECOND,
    SERIAL_DATES,
    SERIAL_OF_1970,
    TIME_PARTS,
    Times,
)
from streamtar.core.zones import UTC, zone_of
from streamtar.evidence.evidence import Evidence
from streamtar.summary.fields import Field
from streamtar.summary.probe import Probe

ANY_NUMBER = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$"
WITH_ZONE = r"^.*:.*[-+Z].*$"
COMPACT_DATE = r"^((?:199|20[0-4])[0-9])([01][0-9])([0-3][0-9])(?:[.]0)?$"
EXTRACTED = {
    "hour": "EXTRACT(HOUR FROM {})",
    "weekday": "EXTRACT(ISODOW FROM {})",
    "month": "EXTRACT(MONTH FROM {})",
    "date": "CAST(REPLACE(CAST(CAST({} AS DATE) AS TEXT), '-', '') AS INTEGER)",
}


class SqlWriter:
    """Writes filters on the events of `evidence`. Without it, each attribute is taken for a plain column."""

    def __init__(self, evidence: Evidence | None = None) -> None:
        self._evidence = evidence
        self._fields: Mapping[str, Field] = evidence.fields if evidence else {}
        self._clock = cache(self._local_time)

    def where(self, conditions: Iterable[Predicate]) -> str:
        """The body of a WHERE clause.

        >>> print(SqlWriter().where([Values.of("user's name", ["O'Hara"]), Not((Missing("ref"),))]))
        "user's name" = 'O''Hara' AND ("ref" IS NULL) IS NOT TRUE
        """
        return " AND ".join(map(self._test, conditions))

    def during(self, name: str, low: float, high: float) -> list[str]:
        """The tests that a time is at least `low` and below `high`, in epoch seconds. An infinite end needs none."""
        tests = []
        for sign, end in ((">=", low), ("<", high)):
            if FIRST_SECOND < end < LAST_SECOND:
                micros = round(end * 1e6)
                moment = datetime(1970, 1, 1) + timedelta(microseconds=micros + (micros / 1e6 < end))
                tests.append(f"{self._utc_time(name)} {sign} TIMESTAMP '{moment}'")
        return tests

    def _test(self, condition: Predicate) -> str:
        if isinstance(condition, Not):  # a plain NOT would drop the rows in which the inside is NULL
            return f"({self.where(condition.not_all)}) IS NOT TRUE"
        name, field = condition.attribute, self._fields.get(condition.attribute)
        operand = self._operand(name)
        if isinstance(condition, Missing):
            return f"{operand} IS NULL" if condition.missing else f"{operand} IS NOT NULL"
        if isinstance(condition, Has):
            return _has(operand, condition.has, field)
        number = _as_number(operand, field)
        if isinstance(condition, Interval):
            low, high = condition.low, condition.high
            if number != _quoted(name) and field and field.is_whole and low is not None and high is not None:
                return f"{number} BETWEEN {math.ceil(low)} AND {math.ceil(high) - 1}"  # a long operand, written once
            return " AND ".join(f"{number} {sign} {end}" for sign, end in ends(condition))
        if field and field.type == "number" and condition.matched_numbers:
            return _among_numbers(operand, number, condition)
        return _among_texts(operand, condition, field)

    def _operand(self, name: str) -> str:
        """An attribute's value, which is NULL where it is missing."""
        source, _, part = name.rpartition(".")
        field, parent = self._fields.get(name), self._fields.get(source)
        if parent and part in TIME_PARTS and (parent.table.instants or parent.type == "timestamp"):
            return EXTRACTED[part].format(self._clock(source))
        if field and field.source and part == ROUTE:
            text = _text(_quoted(source))
            route = f"regexp_replace(regexp_replace({text}, '{PATH}', '\\1\\2'), '{ID_SEGMENT}', '{ID_MARK}', 'g')"
            return f"CASE WHEN {text} ~ '{PATH}' THEN {route} END"
        return f"NULLIF({_text(_quoted(name))}, '{NA}')" if field and field.drops_na else _quoted(name)

    def _local_time(self, name: str) -> str:
        """What the clock showed where a time was written, in the zone that the sampled events point to."""
        assert self._evidence
        column, fields = _quoted(name), self._fields
        if f"{name}.weekday" not in fields and f"{name}.date" not in fields and fields[name].table.texts:
            return f"CAST({column} AS TIME)"  # a time of day
        hour = fields.get(f"{name}.hour")
        zone = zone_of(Times.of(self._evidence.summary.sample.events, name, hour.day_first if hour else None))
        if zone == UTC:
            return self._utc_time(name)
        if zone is None:  # each value has a zone of its own, which only its text can still tell
            return f"CAST(SUBSTR({_text(column)}, 1, 16) AS TIMESTAMP)"
        if isinstance(zone, int):
            return f"({self._utc_time(name)} + INTERVAL '{zone} minutes')"
        return f"(CAST({column} AS TIMESTAMPTZ) AT TIME ZONE '{zone}')"

    def _utc_time(self, name: str) -> str:
        """A timestamp without a zone, in UTC, from any type of column that the field may have been loaded as."""
        assert self._evidence
        text, field = _text(_quoted(name)), self._fields.get(name)
        number, cases = f"CAST({text} AS DOUBLE PRECISION)", []
        has_hours = f"{name}.hour" in self._fields or f"{name}.hour" in self._evidence.settings.ignore
        if name == self._evidence.settings.time_field or (field and (field.table.numbers or not field.table.instants)):
            seconds = f"{number} / POWER(1000, FLOOR((LOG(GREATEST({number}, 1e8)) - 8) / 3))"  # by its size
            if DATE_NAME.search(name):
                is_serial = f"{number} >= {SERIAL_DATES[0]} AND {number} < {SERIAL_DATES[1]}"
                seconds = f"CASE WHEN {is_serial} THEN ROUND(({number} - {SERIAL_OF_1970}) * {DAY}) ELSE {seconds} END"
            if has_hours:
                cases.append((r"^-?[0-9.]+(e[+]?[0-9]+)?$", f"to_timestamp({seconds}) AT TIME ZONE 'UTC'"))
            else:
                cases.append(
                    (COMPACT_DATE, f"CAST(regexp_replace({text}, '{COMPACT_DATE}', '\\1-\\2-\\3') AS TIMESTAMP)")
                )
        cases.append((WITH_ZONE, f"CAST({text} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"))
        whens = " ".join(f"WHEN {text} ~ '{pattern}' THEN {value}" for pattern, value in cases)
        return f"CASE {whens} ELSE CAST({text} AS TIMESTAMP) END"


def _as_number(operand: str, field: Field | None) -> str:
    """The operand as a number, which is NULL where it holds a word."""
    if not (field and field.has_texts):
        return operand
    text = _text(operand)
    number = f"WHEN {text} ~ '{ANY_NUMBER}' THEN CAST({text} AS DOUBLE PRECISION)"
    if not field.has_durations:
        return f"CASE {number} END"
    spaced = f"regexp_replace(regexp_replace({text}, '[µμ]', 'u'), '([a-z]),? ?([0-9])', '\\1 \\2', 'g')"
    return f"CASE {number} WHEN {text} ~ '{DURATION}' THEN EXTRACT(EPOCH FROM CAST({spaced} AS INTERVAL)) END"


def _among_numbers(operand: str, number: str, condition: Values) -> str:
    numbers = [spell(value) for value in sorted(set(condition.matched_numbers))]
    if number == operand:
        return _membership(operand, numbers, condition.negated)
    words = _membership(_text(operand), [_quoted(label, "'") for label in condition.labels], negated=False)
    found = f"({_membership(number, numbers, negated=False)} OR {words})"
    return f"{operand} IS NOT NULL AND {found} IS NOT TRUE" if condition.negated else found


def _among_texts(operand: str, condition: Values, field: Field | None) -> str:
    known = set(field.table.texts.labels.to_pylist()) if field and field.table.texts else set()
    labels = condition.matched_labels
    if any(isinstance(value, bool) for value in condition.values):
        if known | set(labels) <= {"true", "false"} and not (field and (field.table.numbers or field.drops_na)):
            return _membership(operand, [label.upper() for label in labels], condition.negated)
        labels += [form for label in labels if label in ("true", "false") for form in (label.title(), label.upper())]
    elif not any(read_number(label) is not None for label in labels) and not (field and field.table.numbers):
        return _membership(operand, [_quoted(label, "'") for label in labels], condition.negated)
    labels += [other for label in labels for other in _other_spellings(label) if other not in known]
    return _membership(_text(operand), [_quoted(label, "'") for label in dict.fromkeys(labels)], condition.negated)


def _other_spellings(label: str) -> list[str]:
    """How a column of integers, floats or decimals prints the number that a label spells."""
    number = read_number(label)
    if number is None or "e" in label.lower():
        return []
    return [spell(number), *(text for places in (1, 2) if float(text := f"{number:.{places}f}") == number)]


def _has(operand: str, item: str, field: Field | None) -> str:
    """DuckDB's `~` must match the whole text, and PostgreSQL's any part of it, so patterns cover the whole."""
    probe = Probe.of(field.table, field.sampled) if field else None
    in_text = f"{_text(operand)} ~ " + _quoted(f"(?s).*{word_pattern(item)}.*", "'")
    if not (probe and probe.lists):
        return in_text
    # As JSON, a list of any type has its items in quotes, which are escaped if the list was itself a text.
    forms = {item, *(json.dumps(item, ensure_ascii=escape)[1:-1] for escape in (False, True))}
    forms |= {json.dumps(form, ensure_ascii=False)[1:-1] for form in forms}
    spelled = "|".join(map(literal_pattern, sorted(forms)))
    mark = r"""\\?["']""" + ("?" if read_number(item) is not None or item in ("true", "false") else "")
    as_json = _text(f"to_json({operand})")
    in_list = f"{as_json} ~ " + _quoted(rf"(?s).*[\[,] *{mark}({spelled}){mark} *[\],].*", "'")
    if probe.lists == len(probe.texts):
        return in_list
    return f"""CASE WHEN {as_json} ~ '(?s)^"?\\[.*' THEN {in_list} ELSE {in_text} END"""


def _membership(operand: str, literals: list[str], negated: bool) -> str:
    if len(literals) == 1:
        return f"{operand} {'<>' if negated else '='} {literals[0]}"
    return f"{operand} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"


def _text(operand: str) -> str:
    return operand if operand.startswith("NULLIF(") else f"CAST({operand} AS TEXT)"


def _quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark
