"""The bodies of requests."""

import codecs
import gzip
import io
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain, pairwise
from typing import Any

from streamtar.core.columns import Batch
from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import formats
from streamtar.reading.arrow.decoding import read_arrow, read_parquet, refusing
from streamtar.reading.assembly import Assembly, Tally
from streamtar.reading.csv.parser import stream_csv
from streamtar.reading.fields import RawBatch
from streamtar.reading.json.parser import parse_small, read_json
from streamtar.reading.limits import DEFAULT_LIMITS, Limits, UnsupportedTypeError
from streamtar.reading.result import Reading
from streamtar.reading.roles import Roles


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

    >>> settings = Settings.of(goals={"ms": "min"})
    >>> reading = read_body(b'{"ms": 12, "host": "a"} {"host": "b"}', settings, arrival=0)
    >>> len(reading.batch), reading.causes
    (1, {"goal 'ms' is missing": 1})
    """
    named, charset = formats.from_media_type(content_type)
    data = _inflate(bytes(data), content_encoding, limits)
    roles = Roles(settings, goals_required)
    if not data:
        return Reading(Batch.empty(len(settings.goals)))
    if (found := formats.binary_format(data) or named) in ("arrow", "parquet"):
        with refusing(f"the {found.title()} body"):
            table = (read_arrow if found == "arrow" else read_parquet)(data, limits)
            fields = RawBatch(len(table), roles, limits)
            fields.add_table(table)
            return _usable(Assembly(fields, arrival))
    data = _as_utf8(data, charset)
    if (named or formats.text_format(data)) == "json":
        return _usable(Assembly(read_json(data, roles, limits), arrival))
    return _usable(Assembly(next(stream_csv([(data, True)], roles, limits), RawBatch(0, roles, limits)), arrival))


def read_small_bodies(
    bodies: Sequence[bytes],
    settings: Settings,
    *,
    arrival: float,
    limits: Limits = DEFAULT_LIMITS,
    goals_required: bool = True,
) -> tuple[Batch, list[Tally | InputError]]:
    """Read many small bodies as one batch, with what `read_body` would say of each as `application/json`."""

    def alone(body: bytes) -> Reading | InputError:
        try:
            return read_body(
                body,
                settings,
                content_type="application/json",
                arrival=arrival,
                limits=limits,
                goals_required=goals_required,
            )
        except InputError as error:
            return error

    with suppress(InputError):
        parsed = [_rows_of(body, limits) for body in bodies]
        edges = [0, *accumulate(map(len, parsed))]
        fields = RawBatch(edges[-1], Roles(settings, goals_required), limits)
        fields.add_records(list(chain.from_iterable(parsed)))
        assembly = Assembly(fields, arrival)
        if assembly.usable.all():
            return assembly.batch(), [Tally(len(rows), {}, []) for rows in parsed]
        tallies = [assembly.tally(start, end) for start, end in pairwise(edges)]
        return assembly.batch(), [
            _tally(alone(body)) if tally.problems and not tally.accepted else tally
            for body, tally in zip(bodies, tallies, strict=True)
        ]
    readings = [alone(body) for body in bodies]  # one is not plain JSON, or together they pass a limit
    batches = [reading.batch for reading in readings if isinstance(reading, Reading)]
    return Batch.concat([Batch.empty(len(settings.goals)), *batches]), list(map(_tally, readings))


def _rows_of(body: bytes, limits: Limits) -> list[Any]:
    limits.check_bytes(len(body))
    if body.lstrip()[:1] not in b"{[":
        raise InputError("the body may be compressed, or have a byte-order mark")
    return parse_small(body)


def _tally(read: Reading | InputError) -> Tally | InputError:
    return Tally(len(read.batch), read.causes, read.problems) if isinstance(read, Reading) else read


def _usable(assembly: Assembly) -> Reading:
    reading = assembly.reading()
    if not len(reading.batch) and (refusal := assembly.refusal(reading.problems)):
        raise refusal
    return reading


def _inflate(data: bytes, encoding: str | None, limits: Limits) -> bytes:
    limits.check_bytes(len(data))
    encoding = (encoding or "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip", "deflate"):
        raise UnsupportedTypeError(f"the content encoding {encoding[:40]!r} cannot be read; use gzip or none")
    try:
        if encoding == "deflate" and data:
            inflater = zlib.decompressobj()
            data = inflater.decompress(data, limits.max_bytes + 1)
            if not inflater.eof and len(data) <= limits.max_bytes:
                raise EOFError("it ends early")
        elif encoding != "identity" or data.startswith(formats.GZIP):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the body cannot be decompressed: {error}") from None
    limits.check_bytes(len(data))
    return data


def _as_utf8(data: bytes, charset: str | None) -> bytes:
    codec = formats.codec_of(data, charset)
    try:
        return (data if codec == "utf-8" else data.decode(codec).encode()).removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise formats.not_in_charset(codec) from None
