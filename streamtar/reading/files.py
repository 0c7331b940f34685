"""Files and pipes of any size, a chunk at a time."""

import codecs
import io
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import formats
from streamtar.reading.arrow.decoding import ARROW_FILE, refusing
from streamtar.reading.arrow.ipc import open_arrow_file
from streamtar.reading.arrow.parquet import stream_parquet
from streamtar.reading.assembly import readings
from streamtar.reading.containers import PeekableStream, unwrap_stream
from streamtar.reading.csv.header import find_header
from streamtar.reading.fields import RawBatch
from streamtar.reading.frames import gathered, table_batches
from streamtar.reading.limits import CHUNK_LIMITS
from streamtar.reading.result import Reading
from streamtar.reading.roles import Roles

CHUNK_BYTES = 2**23  # of text: enough to hide the cost of each column's calls, and to settle a table's spellings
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
    """Read a path or a binary stream in bounded memory, yielding a `Reading` for each chunk.

    `on_progress` gets the number of bytes consumed so far. With `patience`, text from a pipe waits at most that many
    seconds for its chunk to fill. If the file has rows and none is usable, or none has a time in the time field, an
    InputError comes at the end.
    """
    with ExitStack() as stack, refusing("the file"):
        file = _File(source, settings.outcome_fields, stack, charset, patience)
        for reading in readings(file.raw_batches(Roles(settings, goals_required)), time.time, whole=True):
            if on_progress:
                on_progress(round(file.outer.consumed * file.share))
            yield reading
        if on_progress:
            on_progress(file.outer.consumed)


def moot_settings(path: Path, charset: str | None = None) -> dict[str, Any]:
    """The goals and ignored fields that a MOOT header marks: `Lbs-`, `Mpg+`, `HpX`. Names keep their marks.

    A class column, marked `!`, does not say which class is best, so it is no goal.
    """
    with ExitStack() as stack, refusing("the file"):
        file = _File(path, (), stack, charset)
        head = b"" if formats.binary_format(file.inner.head) else next(file.chunks())[0]
    names = find_header(head).names if formats.text_format(head, ()) == "csv" else []
    goals = {name: MOOT_GOALS[name[-1]] for name in names if name[-1:] in MOOT_GOALS and name[:-1]}
    return {"goals": goals, "ignore": [name for name in names if name.endswith("X")]}


class _File:
    """An open file: `outer` has its bytes as they are stored, and `inner` what is left once they are unwrapped."""

    def __init__(
        self,
        source: Path | BinaryIO,
        goals: Collection[str],
        stack: ExitStack,
        charset: str | None,
        patience: float | None = None,
    ) -> None:
        self.stack, self.charset = stack, charset
        self.path = Path(source) if isinstance(source, str | PathLike) else None
        self.name = self.path.name.lower() if self.path else ""
        try:
            opened: Any = stack.enter_context(self.path.open("rb")) if self.path else source
        except OSError as error:
            raise InputError(f"{self.path} cannot be opened: {error.strerror}") from None
        self.outer = PeekableStream(opened)
        self.inner = unwrap_stream(self.outer, self.name, goals, stack)
        is_pipe = isinstance(opened, io.BufferedReader) and not opened.seekable()
        self.patience = patience if is_pipe and self.inner is self.outer else None
        self.share = 1.0  # of the consumed bytes, how much has been read into rows

    def raw_batches(self, roles: Roles) -> Iterator[RawBatch]:
        if binary := formats.binary_format(self.inner.head):
            for table in gathered(self._parquet() if binary == "parquet" else self._arrow()):
                table.validate(full=True)
                yield from table_batches(table, roles)
            return
        chunks = self.chunks()
        first = next(chunks)
        name = Path(self.name if self.inner is self.outer else Path(self.name).stem)  # less `.gz` or the like
        found = formats.text_format(first[0], roles.settings.outcome_fields, SUFFIXES.get(name.suffix))
        yield from formats.TEXT_READERS[found](chain([first], chunks), roles, CHUNK_LIMITS)

    def chunks(self) -> Iterator[tuple[bytes, bool]]:
        """The text as UTF-8, and whether each chunk is the last."""
        codec = formats.codec_of(self.inner.head, self.charset)
        decode, mark, last = codecs.getincrementaldecoder(codec)().decode, codecs.BOM_UTF8, False
        while not last:
            chunk = self.inner.read(CHUNK_BYTES, self.patience)
            last = self.inner.ended
            try:
                yield (chunk if codec == "utf-8" else decode(chunk, last).encode()).removeprefix(mark), last
            except UnicodeError:
                raise formats.not_in_charset(codec) from None
            mark = b""

    def _arrow(self) -> Iterator[Any]:
        if self.inner.head.startswith(ARROW_FILE):
            file = open_arrow_file(self._seekable())
            for index in range(file.num_record_batches):
                self.share = (index + 1) / file.num_record_batches
                yield file.get_batch(index)
        else:
            while self.inner.peek():  # streams may follow each other, as `cat` or a restarted writer leaves them
                yield from pa.ipc.open_stream(self.inner)

    def _parquet(self) -> Iterator[Any]:
        for batch, share in stream_parquet(self._seekable()):
            self.share = share
            yield batch

    def _seekable(self) -> Any:
        if self.path and self.path.is_file() and self.inner is self.outer:
            self.outer.consumed = self.path.stat().st_size
            return self.stack.enter_context(pa.OSFile(str(self.path)))
        return self.inner.on_disk(self.stack)
