"""The bodies of requests, which are read whole and must stay within the limits."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any

from streamtar.core.columns import Batch
from streamtar.core.reports import Retired, together
from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import formats
from streamtar.reading.arrow.decoding import refusing
from streamtar.reading.arrow.ipc import read_arrow
from streamtar.reading.arrow.parquet import read_parquet
from streamtar.reading.assembly import MAX_PROBLEMS, Assembly, readings
from streamtar.reading.containers import unwrap_body
from streamtar.reading.fields import RawBatch
from streamtar.reading.json.parser import read_json
from streamtar.reading.json.records import parse_small
from streamtar.reading.limits import DEFAULT_LIMITS, Limits
from streamtar.reading.result import Reading, Tally
from streamtar.reading.roles import Roles
from streamtar.reading.thinning import commonest


def read_body(
    data: bytes,
    settings: Settings,
    *,
    content_type: str | None = None,
    content_encoding: str | None = None,
    arrival: float,
    limits: Limits = DEFAULT_LIMITS,
    goals_required: bool = True,
) -> Reading:
    """Read one body. It is an InputError if it has rows and none is usable; an empty one has no events.

    `content_type` and `content_encoding` are the HTTP headers. `arrival`, in epoch seconds, dates the events of a
    stream without a time field. Without `goals_required`, as for predictions, any bad row is an InputError.

    >>> settings = Settings.of(goals={"ms": "min"})
    >>> reading = read_body(b'{"ms": 12, "host": "a"} {"host": "b"}', settings, arrival=0)
    >>> len(reading.batch), reading.causes
    (1, {"goal 'ms' is missing": 1})
    """
    named, charset = formats.from_media_type(content_type)
    data = unwrap_body(bytes(data), content_encoding, settings.outcome_fields, limits)
    batches = raw_batches(data, named, charset, Roles(settings, goals_required), limits) if data else iter(())
    found = formats.binary_format(data) or named
    with refusing(f"the {found.title()} body" if found in ("arrow", "parquet") else "the body"):
        return read_parts(batches, settings, limits, arrival)


def read_parts(batches: Iterable[RawBatch], settings: Settings, limits: Limits, arrival: float) -> Reading:
    """The events of one body, from the raw batches into which it was parsed."""
    names: set[str] = set()
    parts = list(readings(_limited(batches, names), lambda: arrival))
    retired = [part.retired for part in parts]
    if len(names) > limits.max_fields:
        parts, rarest = _thinned(parts, Roles(settings), replace(limits, thins_fields=True))
        retired.append(rarest)
    elif len(parts) == 1:
        return parts[0]
    return Reading(
        Batch.concat([Batch.empty(len(settings.goals)), *(part.batch for part in parts)]),
        dict(sum((Counter(part.causes) for part in parts), Counter())),
        [problem for part in parts for problem in part.problems][:MAX_PROBLEMS],
        together(retired),
    )


def read_small_bodies(
    bodies: Sequence[bytes],
    settings: Settings,
    *,
    arrival: float,
    limits: Limits = DEFAULT_LIMITS,
    goals_required: bool = True,
) -> tuple[Batch, list[Tally | InputError]]:
    """Read many small bodies as one batch, with what `read_body` would say of each as `application/json`."""

    def parse_all() -> tuple[RawBatch, list[int]]:
        parsed = [_rows_of(body, limits) for body in bodies]
        raw = RawBatch(sum(map(len, parsed)), Roles(settings, goals_required), limits)
        raw.add_records(list(chain.from_iterable(parsed)))
        return raw, list(map(len, parsed))

    alone = partial(
        read_body,
        settings=settings,
        content_type="application/json",
        arrival=arrival,
        limits=limits,
        goals_required=goals_required,
    )
    return read_group(bodies, parse_all, alone, settings, arrival)


def read_group(
    bodies: Sequence[bytes],
    parse_all: Callable[[], tuple[RawBatch, list[int]]],
    alone: Callable[[bytes], Reading],
    settings: Settings,
    arrival: float,
) -> tuple[Batch, list[Tally | InputError]]:
    """Several bodies as one batch, with what `alone` would say of each.

    `parse_all` parses them all, and counts each one's rows. Typing them at once pays each field's fixed cost only once.
    """

    def attempt(body: bytes) -> Reading | InputError:
        try:
            return alone(body)
        except InputError as error:
            return error

    with suppress(InputError):
        raw, sizes = parse_all()
        assembly = Assembly(raw, arrival)
        if assembly.usable.all() and assembly.counts is None:
            return assembly.batch(), [Tally(size, {}, [], size) for size in sizes]
        tallies = [assembly.tally(start, end) for start, end in pairwise(accumulate(sizes, initial=0))]
        verdicts = [
            attempt(body) if tally.problems and not tally.accepted else tally
            for body, tally in zip(bodies, tallies, strict=True)
        ]
        if not any(isinstance(verdict, Reading) for verdict in verdicts):
            return assembly.batch(), list(map(_tally, verdicts))
    each = list(map(attempt, bodies))  # one is an envelope or cannot be parsed, or together they pass a limit
    batches = [reading.batch for reading in each if isinstance(reading, Reading)]
    return Batch.concat([Batch.empty(len(settings.goals)), *batches]), list(map(_tally, each))


def raw_batches(
    data: bytes, named: formats.Format | None, charset: str | None, roles: Roles, limits: Limits
) -> Iterator[RawBatch]:
    """Parse a body whose containers have come off. `named` and `charset` are what its content type says."""
    if (found := formats.binary_format(data) or named) in ("arrow", "parquet"):
        for table in read_arrow(data, limits) if found == "arrow" else [read_parquet(data, limits)]:
            raw = RawBatch(len(table), roles, limits)
            raw.add_table(table)
            yield raw
        return
    data = _as_utf8(data, charset)
    limits = replace(limits, thins_fields=roles.goals_required)  # a prediction has nowhere to say that fields went
    if (found := formats.text_format(data, roles.settings.outcome_fields, named)) == "json":
        yield from read_json(data, roles, limits)
    else:
        yield from formats.TEXT_READERS[found]([(data, True)], roles, limits)


def _limited(batches: Iterable[RawBatch], names: set[str]) -> Iterator[RawBatch]:
    """Pass the parts of one body on, while together they stay within the limits. Their fields are added to `names`."""
    rows = cells = 0
    for count, raw in enumerate(batches, 1):
        rows, cells = rows + raw.size, cells + raw.cells
        names |= raw.names
        raw.limits.check_shape(rows, 0 if raw.limits.thins_fields else len(names))
        raw.limits.check_cells(min(cells, rows * len(names)))
        raw.limits.check_parts(count)
        yield raw


def _thinned(parts: list[Reading], roles: Roles, limits: Limits) -> tuple[list[Reading], Retired | None]:
    """The parts with only the fields that are commonest in all of them, and a report on the others."""
    counts = Counter[str]()
    for part in parts:
        for name, column in part.batch.columns.items():
            counts[name] += int(column.parts()[1].present().sum())
    positions, retired = commonest(counts.items(), roles, limits)
    kept = list(map(list(counts).__getitem__, positions))
    return [replace(part, batch=part.batch.only(kept)) for part in parts], retired


def _rows_of(body: bytes, limits: Limits) -> list[Any]:
    limits.check_bytes(len(body))
    if body.lstrip()[:1] not in b"{[":
        raise InputError("the body may be compressed, or have a byte-order mark")
    return parse_small(body)


def _tally(read: Reading | Tally | InputError) -> Tally | InputError:
    return Tally.of(read) if isinstance(read, Reading) else read


def _as_utf8(data: bytes, charset: str | None) -> bytes:
    codec = formats.codec_of(data, charset)
    try:
        return (data if codec == "utf-8" else data.decode(codec).encode()).removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise formats.not_in_charset(codec) from None
