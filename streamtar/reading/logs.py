"""Logs that name their fields and have one event a line: the W3C extended format, and logfmt."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TypeAlias

from streamtar.reading.fields import NOT_UTF8, WRONG_WIDTH, RawBatch, Unreadable, record_batches
from streamtar.reading.limits import MAX_ROW_BYTES, STEP_BYTES, Limits
from streamtar.reading.roles import Roles

Row: TypeAlias = dict[str, str] | Unreadable | None  # None for a line that is no row

NO_PAIRS = Unreadable("the line has no key=value pair")
NO_DIRECTIVE = Unreadable("the line comes before any #Fields line")
LONG_LINE = Unreadable("the line is too long")
W3C_FIELDS = r"#fields(?::|\t)"  # Zeek writes it with a tab
W3C_MISSING = "-"
KEY = r"[\w.@/:-]+"
QUOTED = r'"(?:[^"\\]|\\.)*+"'
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}

_find_directive = re.compile(W3C_FIELDS, re.IGNORECASE).match
_find_tokens = re.compile(rf"({KEY})=({QUOTED}|\S*)|{QUOTED}|\S+").findall  # a pair, or a word to pass over
_unescape = partial(re.compile(r"\\(.)").sub, lambda found: ESCAPES.get(found[1], found[0]))


def looks_like_w3c(head: bytes) -> bool:
    """Whether the text begins with directives, one of which lists the fields."""
    return bool(re.match(rb"(?:#.*\n)*?" + W3C_FIELDS.encode(), head, re.IGNORECASE))


def looks_like_logfmt(head: bytes, goals: Collection[str]) -> bool:
    """Whether the text begins with two `key=value` pairs, or has a goal as the key of one."""
    text = head.decode(errors="replace")
    if re.match(rf"\s*{KEY}=(?:{QUOTED}|\S*) +{KEY}=", text):
        return True
    return any(re.search(rf"\s{re.escape(goal)}=", text, re.IGNORECASE) for goal in goals)


def stream_w3c(chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read a W3C extended log, as IIS and CloudFront write. Each chunk comes with whether it is the last."""
    names: list[str] = []

    def parse(line: str) -> Row:
        if directive := _find_directive(line):  # it recurs, perhaps with other fields, when a server restarts
            names[:] = roles.tell_apart(line[directive.end() :].split())
        if line.startswith("#"):
            return None
        if not names:
            return NO_DIRECTIVE
        cells = line.split("\t") if "\t" in line else next(csv.reader([line.strip()], delimiter=" "))
        if len(cells) != len(names):
            return Unreadable(WRONG_WIDTH, f"it has {len(cells)}, the header {len(names)}")
        return {name: "" if cell == W3C_MISSING else cell for name, cell in zip(names, cells, strict=True)}

    return _stream_lines(parse, chunks, roles, limits)


def stream_logfmt(chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits) -> Iterator[RawBatch]:
    """Read lines of `key=value` pairs. Words outside any pair, such as a prefix, are passed over."""
    return _stream_lines(_parse_logfmt, chunks, roles, limits)


def _parse_logfmt(line: str) -> Row:
    pairs = ((key, value) for key, value in _find_tokens(line) if key)
    return {key: _unescape(text[1:-1]) if text[:1] == '"' == text[-1:] else text for key, text in pairs} or NO_PAIRS


def _stream_lines(
    parse: Callable[[str], Row], chunks: Iterable[tuple[bytes, bool]], roles: Roles, limits: Limits
) -> Iterator[RawBatch]:
    def read(line: bytes) -> Row:
        try:
            return parse(line.decode()) if len(line) <= MAX_ROW_BYTES else LONG_LINE
        except UnicodeDecodeError:
            return NOT_UTF8
        except csv.Error as error:
            return Unreadable(LONG_LINE.cause, str(error))

    rest = b""
    for chunk, last in chunks:
        data, start = rest + chunk, 0
        whole = len(data) if last else data.rfind(b"\n") + 1
        while start < whole:
            end = data.find(b"\n", start + STEP_BYTES // 4, whole) + 1 or whole  # a short line costs a whole dict
            rows = (read(line) for line in data[start:end].splitlines() if line.strip())
            yield from record_batches([row for row in rows if row is not None], roles, limits)
            start = end
        rest = data[whole:]
        limits.check_bytes(len(rest))
