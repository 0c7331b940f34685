"""Files and pipes of any size, a chunk at a time."""

import codecs
import gzip
import io
import select
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import formats
from streamtar.reading.arrow.decoding import ARROW_FILE, chunk_rows, refusing
from streamtar.reading.csv.header import find_header
from streamtar.reading.csv.parser import stream_csv
from streamtar.reading.fields import RawBatch
from streamtar.reading.frames import gathered, readings, table_fields
from streamtar.reading.json.parser import stream_json
from streamtar.reading.limits import CHUNK_LIMITS
from streamtar.reading.result import Reading
from streamtar.reading.roles import Roles

CHUNK_BYTES = 2**23
SUFFIXES: dict[str, formats.Format] = {".json": "json", ".jsonl": "json", ".ndjson": "json", ".tsv": "csv"}
MOOT_GOALS = {"-": "min", "+": "max"}


def read_file(
    source: Path | BinaryIO,
    settings: Settings,
    *,
    on_progress: Callable[[int], None] | None = None,
    goals_required: bool = True,
    charset: str | None = None,
    patience: float | None = None,
) -> Iterator[Reading]:
    """Read a file in bounded memory. `on_progress` gets the number of bytes consumed so far.

    With `patience`, text from a pipe waits at most that many seconds for its chunk to fill.
    """
    with ExitStack() as stack:
        file = _File(source, stack, charset, patience)
        for reading in readings(file.fields(Roles(settings, goals_required)), time.time, "the file"):
            if on_progress:
                on_progress(round(file.raw.consumed * file.share))
            yield reading
        if on_progress:
            on_progress(file.raw.consumed)


def moot_settings(path: Path, charset: str | None = None) -> dict[str, Any]:
    """The goals and ignored fields that a MOOT header marks: `Lbs-`, `Mpg+`, `HpX`. Names keep their marks.

    A class column, marked `!`, does not say which class is best, so it is no goal.
    """
    with ExitStack() as stack, refusing("the file"):
        file = _File(path, stack, charset)
        head = b"" if formats.binary_format(file.head) else next(file.chunks())[0]
    names = find_header(head).names if formats.text_format(head) == "csv" else []
    goals = {name: MOOT_GOALS[name[-1]] for name in names if name[-1:] in MOOT_GOALS and name[:-1]}
    return {"goals": goals, "ignore": [name for name in names if name.endswith("X")]}


class _File:
    def __init__(
        self, source: Path | BinaryIO, stack: ExitStack, charset: str | None, patience: float | None = None
    ) -> None:
        self.stack, self.charset = stack, charset
        self.path = Path(source) if isinstance(source, str | PathLike) else None
        try:
            opened: Any = stack.enter_context(self.path.open("rb")) if self.path else source
        except OSError as error:
            raise InputError(f"{self.path} cannot be opened: {error.strerror}") from None
        self.patience = patience if isinstance(opened, io.BufferedReader) and not opened.seekable() else None
        self.raw = self.stream = _Peeked(opened)
        if self.raw.head.startswith(formats.GZIP):
            self.stream, self.patience = _Peeked(gzip.GzipFile(fileobj=self.raw)), None
        self.head = self.stream.head
        self.on_disk = self.path if self.path and self.path.is_file() and self.stream is self.raw else None
        self.share = 1.0  # of the consumed bytes, how much has been read into rows

    def fields(self, roles: Roles) -> Iterator[RawBatch]:
        if binary := formats.binary_format(self.head):
            for batch in self._parquet() if binary == "parquet" else self._arrow():
                batch.validate(full=True)
                yield from table_fields(batch, roles)
            return
        chunks = self.chunks()
        first = next(chunks)
        suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix if self.path else ""
        is_json = (SUFFIXES.get(suffix) or formats.text_format(first[0])) == "json"
        yield from (stream_json if is_json else stream_csv)(chain([first], chunks), roles, CHUNK_LIMITS)

    def chunks(self) -> Iterator[tuple[bytes, bool]]:
        """The text as UTF-8, and whether each chunk is the last."""
        codec = formats.codec_of(self.head, self.charset)
        decode, mark, last = codecs.getincrementaldecoder(codec)().decode, codecs.BOM_UTF8, False
        while not last:
            chunk = self.stream.read(CHUNK_BYTES, self.patience)
            last = self.stream.ended
            try:
                yield (chunk if codec == "utf-8" else decode(chunk, last).encode()).removeprefix(mark), last
            except UnicodeError:
                raise formats.not_in_charset(codec) from None
            mark = b""

    def _arrow(self) -> Iterator[Any]:
        if self.head.startswith(ARROW_FILE):
            file = pa.ipc.open_file(self._seekable())
            parts = range(file.num_record_batches)
            yield from gathered(self._shares(map(file.get_batch, parts), len(parts), lambda _: 1))
        else:
            yield from gathered(pa.ipc.open_stream(self.stream))

    def _parquet(self) -> Iterator[Any]:
        import pyarrow.parquet  # slow to import

        file = pyarrow.parquet.ParquetFile(self._seekable(), pre_buffer=False, buffer_size=2**16)
        batches = file.iter_batches(chunk_rows(file.metadata.num_columns))
        yield from self._shares(batches, file.metadata.num_rows, len)

    def _seekable(self) -> Any:
        """For formats whose index comes last. A pipe is copied to disk."""
        if self.on_disk:
            self.raw.consumed = self.on_disk.stat().st_size
            return self.stack.enter_context(pa.OSFile(str(self.on_disk)))
        copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(self.stream, copy)
        return copy

    def _shares(self, batches: Iterator[Any], total: int, weight: Callable[[Any], int]) -> Iterator[Any]:
        done = 0
        for batch in batches:
            done += weight(batch)
            self.share = done / max(1, total)
            yield batch


class _Peeked(io.RawIOBase):
    """A stream whose first bytes can be looked at, and whose reads are short only at its end, or out of patience."""

    def __init__(self, source: Any) -> None:
        self._source, self._ahead, self.consumed, self.ended = source, b"", 0, False
        # Only `read1` leaves nothing in a buffer, where `select` would not see it.
        self._read = source.read1 if isinstance(source, io.BufferedReader) else source.read
        self.head = self._ahead = self.read(8)
        self.consumed = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, patience: float | None = None) -> bytes:
        parts, self._ahead = [self._ahead[:size]], self._ahead[size:]
        missing, start = size - len(parts[0]), time.monotonic()
        try:
            while missing and not self.ended:
                if patience and missing < size and not self._has_more(start + patience - time.monotonic()):
                    break
                parts.append(self._read(min(missing, CHUNK_BYTES)) or b"")
                start = time.monotonic() if missing == size else start  # patience runs from the first byte
                missing, self.ended = missing - len(parts[-1]), not parts[-1]
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the file cannot be read: {error}") from None
        self.consumed += size - missing
        return b"".join(filter(None, parts))

    def _has_more(self, seconds: float) -> bool:
        return seconds > 0 and bool(select.select([self._source], [], [], seconds)[0])
