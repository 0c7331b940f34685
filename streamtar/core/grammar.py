"""Conditions as text, and back. One grammar serves a treatment's `text`, `given` and watches.

>>> conditions = parse('6 <= month < 8 and carrier in (AA, DL) and "tail no" is missing')
>>> conditions[0]
Interval(attribute='month', low=6.0, high=8.0)
>>> to_text(conditions, whole=["month"])
'6 <= month <= 7 and carrier in (AA, DL) and "tail no" is missing'
"""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NoReturn

from streamtar.core.conditions import Condition, Has, Interval, Missing, Not, Predicate, Values
from streamtar.core.numerals import read_duration
from streamtar.core.spelling import DATE_SUFFIX, LARGEST_WHOLE, NUMBER, WEEKDAY_SUFFIX, WEEKDAYS, read_day, spell
from streamtar.core.times import date_text
from streamtar.errors import QueryError

EXAMPLE = '6 <= month < 8 and carrier in (AA, DL) and origin != JFK and "tail no" is missing'
KEYWORDS = {"and", "in", "not", "is", "missing"}
PLAIN = re.compile(r"[\w.+/-][\w.+/:@-]*")  # a word that needs no quotes
TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[<>!=]=|[^\s<>!=(),"']+|\S""")
MIRRORED = {"<": ">", "<=": ">="}  # `5 < x` says `x > 5`
MAX_NESTING = 16  # of `not (…)`: more than anyone writes, and far from Python's limit on recursion
MIN_DIGITS_SAVED = 5  # by writing `<= a` for `< b`; fewer are saved when b is merely a long number itself
FIRST_DATE, LAST_DATE = 10_000_101, 99_991_231  # of those whose year has four digits
DAY_NAMES = {str(number): name for number, name in enumerate(WEEKDAYS, 1)}


def to_text(
    conditions: Iterable[Predicate],
    whole: Collection[str] = (),
    days: Collection[str] = (),
    durations: Collection[str] = (),
) -> str:
    """The conjunction as text, which parses back to conditions that select the same events.

    `whole` names the attributes that hold only whole numbers, whose intervals are then written with both ends
    included. If it maps each name to the attribute's lowest and highest value, an open interval that leaves one
    value names it. `days` names those that are a time's weekday or date, which are then written as days, and
    `durations` those whose numbers are seconds.

    >>> to_text(parse("flag >= 0.5 and ts.weekday >= 6"), whole={"flag": (0, 1)}, days=["ts.weekday"])
    'flag = 1 and ts.weekday in (Sat, Sun)'
    """
    return " and ".join(_phrase(condition, whole, days, durations) for condition in conditions)


def parse(text: str) -> tuple[Condition, ...]:
    """The conditions of a conjunction without `not (…)`. Raises `QueryError`, with an example, for any other text."""
    predicates = parse_predicates(text)
    conditions = tuple(predicate for predicate in predicates if not isinstance(predicate, Not))
    if len(conditions) < len(predicates):
        raise QueryError(f"cannot read {text!r}: 'not (…)' cannot be used here. Example: {EXAMPLE}")
    return conditions


def parse_predicates(text: str) -> tuple[Predicate, ...]:
    """As `parse`, but any conjunction may stand inside `not (…)`.

    >>> parse_predicates("not (error is not missing)")
    (Not(not_all=(Missing(attribute='error', missing=False),)),)
    """
    tokens = _Tokens(text)
    predicates = _conjunction(tokens, depth=0)
    if tokens.left:
        tokens.refuse("'and'")
    return predicates


def ends(interval: Interval) -> list[tuple[str, str]]:
    """An interval's comparisons, each a sign and a number, the lower first.

    A typed `<= 5` is held as `< 5.000000000000001`, and is written as it was typed.
    """
    found = []
    for end, held, typed in ((interval.low, ">=", ">"), (interval.high, "<", "<=")):
        if end is not None:
            before = spell(math.nextafter(end, -math.inf))
            found.append((typed, before) if len(spell(end)) - len(before) >= MIN_DIGITS_SAVED else (held, spell(end)))
    return found


def quoted(word: str, force: bool = False) -> str:
    """A name or value as the grammar writes it: bare if it reads back as itself, and otherwise as a JSON string."""
    plain = PLAIN.fullmatch(word) and word.lower() not in KEYWORDS and word == _truth(word) and not force
    return word if plain else json.dumps(word, ensure_ascii=False)


def _truth(word: str) -> str:
    """Booleans may be typed in any letter case, as they may be sent."""
    return word.lower() if word.lower() in ("true", "false") else word


# Writing


def _phrase(condition: Predicate, whole: Collection[str], days: Collection[str], durations: Collection[str]) -> str:
    if isinstance(condition, Not):
        return f"not ({to_text(condition.not_all, whole, days, durations)})"
    attribute = condition.attribute
    name = quoted(attribute, force=re.match(NUMBER, attribute) is not None)
    is_weekday = attribute in days and attribute.endswith(WEEKDAY_SUFFIX)
    is_date = attribute in days and attribute.endswith(DATE_SUFFIX)
    if isinstance(condition, Missing):
        return f"{name} is missing" if condition.missing else f"{name} is not missing"
    if isinstance(condition, Has):
        return f"{name} has {quoted(condition.has)}"
    if isinstance(condition, Values):
        labels = condition.labels
        if is_weekday:
            labels = sorted((DAY_NAMES.get(one, one) for one in labels), key=lambda day: read_day(day, attribute) or 0)
        return _membership(name, list(map(_dashed, labels)) if is_date else labels, condition.negated)
    phrase = None
    if is_weekday:
        phrase = _days(name, condition)
    elif is_date:
        phrase = _dates(name, condition)
    elif attribute in durations and all(read_duration(f"{end}s") == float(end) for _, end in ends(condition)):
        phrase = _comparisons(name, [(sign, f"{end}s") for sign, end in ends(condition)])
    elif attribute in whole:
        span = whole[attribute] if isinstance(whole, Mapping) else (-math.inf, math.inf)
        phrase = _whole_numbers(name, condition, span)
    return phrase or _comparisons(name, ends(condition))


def _membership(name: str, labels: Sequence[str], negated: bool = False) -> str:
    values = ", ".join(map(quoted, labels))
    if len(labels) == 1:
        return f"{name} {'!=' if negated else '='} {values}"
    return f"{name} {'not in' if negated else 'in'} ({values})"


def _comparisons(name: str, comparisons: Sequence[tuple[str, str]]) -> str:
    *lower, (sign, end) = comparisons
    lead = "".join(f"{low} {low_sign.replace('>', '<')} " for low_sign, low in lower)
    return f"{lead}{name} {sign} {end}"


def _included_ends(interval: Interval) -> tuple[float, float]:
    """The first and last whole number in an interval. An open end is infinite."""
    first = -math.inf if interval.low is None else math.ceil(interval.low)
    return first, math.inf if interval.high is None else math.ceil(interval.high) - 1


def _whole_numbers(name: str, interval: Interval, span: tuple[float, float]) -> str | None:
    """None unless the interval has two ends or one value, within the whole numbers that floats all hold."""
    first, last = _included_ends(interval)
    closed = [(sign, end) for sign, end in ((">=", first), ("<=", last)) if abs(end) != math.inf]
    if first > last or any(abs(end) >= LARGEST_WHOLE for _, end in closed):
        return None
    only = first if first == last else max(first, span[0])
    if first == last or only == min(last, span[1]):
        return _membership(name, [spell(only)])
    return _comparisons(name, [(sign, spell(end)) for sign, end in closed]) if len(closed) == 2 else None


def _days(name: str, interval: Interval) -> str | None:
    """None if the interval holds no day."""
    first, last = _included_ends(interval)
    days = [day for number, day in enumerate(WEEKDAYS, 1) if first <= number <= last]
    if len(days) > 2:
        return _comparisons(name, [(">=", days[0]), ("<=", days[-1])])
    return _membership(name, days) if days else None


def _dashed(label: str) -> str:
    return re.sub(r"^([0-9]{4})(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])$", r"\1-\2-\3", label)


def _dates(name: str, interval: Interval) -> str | None:
    """Both ends included. None if the interval holds no date, or an end lies outside the calendar."""
    limits = [(">=", interval.low, 0), ("<=", interval.high, -1)]
    if any(end is not None and not FIRST_DATE < end < LAST_DATE for _, end, _ in limits):
        return None
    found = [(sign, date_text(end, later)) for sign, end, later in limits if end is not None]
    if len(found) == 2 and found[0][1] >= found[1][1]:
        return _membership(name, [found[0][1]]) if found[0][1] == found[1][1] else None
    return _comparisons(name, found)


# Reading


class _Tokens:
    """A text's tokens, consumed from the left."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.left: list[str] = TOKEN.findall(text)[::-1]

    def peek(self, ahead: int = 0) -> str:
        return self.left[-1 - ahead] if ahead < len(self.left) else ""

    def accept(self, *choices: str) -> str | None:
        return self.left.pop().lower() if self.peek().lower() in choices else None

    def expect(self, *choices: str) -> str:
        return self.accept(*choices) or self.refuse(" or ".join(map(repr, choices)))

    def at_lower_end(self) -> bool:
        """Whether a condition starts with its lower end, as in `5 <= x` or `Mon <= ts.weekday`."""
        attribute = self.peek(2).rstrip("\"'")  # unless it is an end itself: `5m < 3` is about the field `5m`
        is_end = self.peek(1) in MIRRORED and _end(self.peek(), attribute) is not None
        return _is_number(self.peek()) or (is_end and _end(self.peek(2), self.peek()) is None)

    def end(self, attribute: str) -> float:
        """An end of an interval: a number, a duration or, for a time's weekday or date, a day."""
        if (end := _end(self.peek(), attribute)) is None:
            self.refuse("a number")
        self.left.pop()
        return float(end)

    def word(self, role: str) -> str:
        token = self.peek()
        if not token.strip("<>!=(),") or token in ('"', "'") or token.lower() in KEYWORDS:
            self.refuse(role)
        try:
            word: str = json.loads(token, strict=False) if token[0] == '"' else token
            word.encode()  # half a surrogate pair is no text
        except ValueError:
            self.refuse(f"{role} with JSON's escapes")
        self.left.pop()
        return word[1:-1].replace("''", "'") if token[0] == "'" else word if token[0] == '"' else _truth(word)

    def refuse(self, wanted: str) -> NoReturn:
        found = repr(self.left[-1]) if self.left else "the end"
        raise QueryError(f"cannot read {self.text!r}: expected {wanted} but found {found}. Example: {EXAMPLE}")


def _is_number(token: str) -> bool:
    return bool(re.match(NUMBER, token)) and math.isfinite(float(token))


def _end(token: str, attribute: str) -> float | None:
    return float(token) if _is_number(token) else read_day(token, attribute) or read_duration(token)


def _conjunction(tokens: _Tokens, depth: int) -> tuple[Predicate, ...]:
    predicates = [_predicate(tokens, depth)]
    while tokens.accept("and"):
        predicates.append(_predicate(tokens, depth))
    return tuple(predicates)


def _predicate(tokens: _Tokens, depth: int) -> Predicate:
    if not tokens.accept("not"):
        return _condition(tokens)
    if depth == MAX_NESTING:
        tokens.refuse(f"'not' at most {MAX_NESTING} deep")
    tokens.expect("(")
    inside = _conjunction(tokens, depth + 1)
    tokens.expect("and", ")")
    return Not(inside)


def _condition(tokens: _Tokens) -> Condition:
    if tokens.at_lower_end():
        low, low_sign = tokens.end(tokens.peek(2).rstrip("\"'")), MIRRORED[tokens.expect("<=", "<")]
        name, sign = tokens.word("a field"), tokens.accept("<=", "<")
        return _interval(name, [(low_sign, low), *([(sign, tokens.end(name))] if sign else [])])
    name = tokens.word("a field")
    sign = tokens.expect("=", "==", "!=", "<", "<=", ">", ">=", "in", "not", "is", "has")
    if sign == "has":  # no keyword: only here can it be anything but a name or a value
        return Has(name, tokens.word("an item or a word"))
    if sign == "is":
        missing = not tokens.accept("not")
        tokens.expect("missing")
        return Missing(name, missing)
    if sign in ("=", "==", "!="):
        return Values.of(name, [tokens.word("a value")], negated=sign == "!=")
    if sign in ("in", "not"):
        if sign == "not":
            tokens.expect("in")
        tokens.expect("(")
        labels = [tokens.word("a value")]
        while tokens.expect(",", ")") == ",":
            labels.append(tokens.word("a value"))
        return Values.of(name, labels, negated=sign == "not")
    return _interval(name, [(sign, tokens.end(name))])


def _interval(name: str, comparisons: list[tuple[str, float]]) -> Interval:
    found = {sign[0]: math.nextafter(end, math.inf) if sign in (">", "<=") else end for sign, end in comparisons}
    if found.get(">", -math.inf) >= found.get("<", math.inf) or math.inf in found.values():
        raise QueryError(f"the interval on {name!r} holds no number. Example: {EXAMPLE}")
    return Interval(name, found.get(">"), found.get("<"))
