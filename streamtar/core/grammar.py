"""Conditions as text, and back. One grammar serves a treatment's `text`, `given` and watches.

>>> conditions = parse('6 <= month < 8 and carrier in (AA, DL) and "tail no" is missing')
>>> conditions[0]
Interval(attribute='month', low=6.0, high=8.0)
>>> to_text(conditions)
'6 <= month < 8 and carrier in (AA, DL) and "tail no" is missing'
"""

import json
import math
import re
from collections.abc import Iterable
from typing import NoReturn

from streamtar.core.conditions import Condition, Interval, Missing, Values
from streamtar.core.spelling import NUMBER, spell
from streamtar.errors import QueryError

EXAMPLE = '6 <= month < 8 and carrier in (AA, DL) and origin != JFK and "tail no" is missing'
KEYWORDS = {"and", "in", "not", "is", "missing"}
PLAIN = re.compile(r"[\w.+/-][\w.+/:@-]*")
TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[<>!=]=|[^\s<>!=(),"']+|\S""")
MIRRORED = {"<": ">", "<=": ">="}


def to_text(conditions: Iterable[Condition]) -> str:
    return " and ".join(map(_phrase, conditions))


def parse(text: str) -> tuple[Condition, ...]:
    tokens = _Tokens(text)
    conditions = [_condition(tokens)]
    while tokens.accept("and"):
        conditions.append(_condition(tokens))
    if tokens.left:
        tokens.refuse("'and'")
    return tuple(conditions)


def ends(interval: Interval) -> list[tuple[str, str]]:
    """An interval's comparisons. A typed `<= 5` is held as `< 5.000000000000001`, and is written as typed."""
    found = []
    for end, held, typed in ((interval.low, ">=", ">"), (interval.high, "<", "<=")):
        if end is not None:
            before = spell(math.nextafter(end, -math.inf))
            found.append((typed, before) if len(before) + 4 < len(spell(end)) else (held, spell(end)))
    return found


def _phrase(condition: Condition) -> str:
    name = quoted(condition.attribute, force=re.match(NUMBER, condition.attribute) is not None)
    if isinstance(condition, Missing):
        return f"{name} is missing"
    if isinstance(condition, Values):
        values = ", ".join(map(quoted, condition.labels))
        if len(condition.values) == 1:
            return f"{name} {'!=' if condition.negated else '='} {values}"
        return f"{name} {'not in' if condition.negated else 'in'} ({values})"
    *lower, (sign, number) = ends(condition)
    lead = "".join(f"{low} {low_sign.replace('>', '<')} " for low_sign, low in lower)
    return f"{lead}{name} {sign} {number}"


def quoted(word: str, force: bool = False) -> str:
    plain = PLAIN.fullmatch(word) and word.lower() not in KEYWORDS and word == _truth(word) and not force
    return word if plain else json.dumps(word, ensure_ascii=False)


def _truth(word: str) -> str:
    """Booleans may be typed in any letter case, as they may be sent."""
    return word.lower() if word.lower() in ("true", "false") else word


class _Tokens:
    def __init__(self, text: str) -> None:
        self.text = text
        self.left: list[str] = TOKEN.findall(text)[::-1]

    def accept(self, *choices: str) -> str | None:
        return self.left.pop().lower() if self.left and self.left[-1].lower() in choices else None

    def expect(self, *choices: str) -> str:
        return self.accept(*choices) or self.refuse(" or ".join(map(repr, choices)))

    def at_number(self) -> bool:
        return bool(self.left and re.match(NUMBER, self.left[-1]) and math.isfinite(float(self.left[-1])))

    def number(self) -> float:
        return float(self.left.pop()) if self.at_number() else self.refuse("a number")

    def word(self, role: str) -> str:
        token = self.left[-1] if self.left else ""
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


def _condition(tokens: _Tokens) -> Condition:
    if tokens.at_number():
        low, low_sign = tokens.number(), MIRRORED[tokens.expect("<=", "<")]
        name, sign = tokens.word("a field"), tokens.accept("<=", "<")
        return _interval(name, [(low_sign, low), *([(sign, tokens.number())] if sign else [])])
    name = tokens.word("a field")
    sign = tokens.expect("=", "==", "!=", "<", "<=", ">", ">=", "in", "not", "is")
    if sign == "is":
        tokens.expect("missing")
        return Missing(name)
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
    return _interval(name, [(sign, tokens.number())])


def _interval(name: str, comparisons: list[tuple[str, float]]) -> Interval:
    found = {sign[0]: math.nextafter(end, math.inf) if sign in (">", "<=") else end for sign, end in comparisons}
    if found.get(">", -math.inf) >= found.get("<", math.inf) or math.inf in found.values():
        raise QueryError(f"the interval on {name!r} holds no number. Example: {EXAMPLE}")
    return Interval(name, found.get(">"), found.get("<"))
