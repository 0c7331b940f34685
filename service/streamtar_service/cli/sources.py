"""The files that a command names: events to read, and saved summaries to merge."""

import glob
import io
import os
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from streamtar.core.settings import Settings
from streamtar.errors import CharsetError, InputError, StreamtarError
from streamtar.learner import TreatmentLearner
from streamtar.reading import Problem, Reading, read_file
from streamtar.reading.assembly import describe
from streamtar.reading.fields import NOT_UTF8
from streamtar.reading.files import CHUNK_BYTES
from streamtar.storage import codec
from streamtar_service.cli import aims
from streamtar_service.cli.parser import UsageError
from streamtar_service.cli.terminal import progress, tell

STANDARD_INPUT = Path("-")
CHARSET_HINT = "; try --charset cp1252, or the file's own"
MAX_CAUSES_SHOWN = 10  # more would bury the answer; `streamtar describe` lists the rest


class Sources:
    """A command's files, with globs expanded, split into `events` to read and saved `summaries` to merge."""

    def __init__(self, given: Namespace) -> None:
        if not given.files and sys.stdin.isatty():
            raise UsageError(f"name a file, or pipe one in (see streamtar {given.command} --help)")
        self._given = given
        found = [path for name in given.files or ["-"] for path in _expand(name)]
        paths = list({path.resolve(): path for path in found}.values())  # overlapping globs count a file once
        saved = {path for path in paths if is_summary(path)}
        self.summaries = [path for path in paths if path in saved]
        self.events = [path for path in paths if path not in saved]
        self._pipes: dict[Path, Any] = {}
        self._skipped: Counter[str] = Counter()
        self._undated = 0
        self._examples: dict[str, tuple[Path, Problem]] = {}

    def start(self, settings: Settings | None = None) -> TreatmentLearner:
        """The saved summaries merged, with the history of the first. Without any, an empty learner."""
        if not self.summaries:
            first = self.events[0]
            with naming(first):
                settings = settings or aims.new_settings(self._given, partial(self._look_at, first))
            return TreatmentLearner.from_settings(settings)
        learner = load(self.summaries[0])
        aims.check_agrees(self._given, learner.settings, str(self.summaries[0]))
        for path in self.summaries[1:]:
            other = load(path)
            with naming(path, StreamtarError):
                learner.merge(other)
        return learner

    def _look_at(self, path: Path) -> Any:
        """A source from which to read the header, without using up a pipe."""
        if is_on_disk(path):
            return path
        self._pipes[path] = pipe = _Rewound(sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb"))
        return io.BytesIO(pipe.head.getvalue())

    def readings(self, settings: Settings, doing: str, patience: float | None = None) -> Generator[Reading, None, None]:
        """Read every file of events in chunks, under a progress bar labelled `doing`.

        With `patience`, events from a pipe are yielded after that many seconds, even if their chunk is not full.
        """
        sizes = [path.stat().st_size if is_on_disk(path) else None for path in self.events]
        with progress(doing, None if None in sizes else sum(filter(None, sizes))) as advance:
            done, start = 0, time.monotonic()
            for path, size in zip(self.events, sizes, strict=True):
                source = self._pipes.get(path) or (sys.stdin.buffer if path == STANDARD_INPUT else path)
                on_progress = partial(lambda before, consumed: advance(before + consumed), done)
                with naming(path):
                    for reading in read_file(
                        source, settings, on_progress=on_progress, charset=self._given.charset, patience=patience
                    ):
                        may_never_end = patience and size is None and time.monotonic() - start > patience
                        self._note(path, reading, at_once=bool(may_never_end))
                        yield reading
                done += size or 0

    def _note(self, path: Path, reading: Reading, at_once: bool) -> None:
        self._skipped.update(reading.causes)
        self._undated += int(np.isnan(reading.batch.times).sum())
        for problem in reading.problems:
            if problem.cause not in self._examples:
                self._examples[problem.cause] = (path, problem)
                if at_once:
                    tell(f"Skipping {describe(problem)}")

    def tell_skipped(self, causes: dict[str, int] | None = None) -> None:
        """Say on standard error which rows were left out, and where to see one; and how many have no time."""
        for cause, count in Counter(self._skipped if causes is None else causes).most_common(MAX_CAUSES_SHOWN):
            where = ""
            if cause in self._examples:
                path, problem = self._examples[cause]
                where = f" (first: row {problem.row} of {_name(path)}{problem.detail and '; '}{problem.detail})"
            hint = CHARSET_HINT * (cause == NOT_UTF8.cause)
            tell(f"Skipped {count:,} {'row' if count == 1 else 'rows'}: {cause}{where}{hint}")
        if self._undated:
            tell(f"Events learned without a time, as their time field is absent or unreadable: {self._undated:,}")


class _Rewound:
    """A pipe whose first bytes are read again."""

    def __init__(self, pipe: BinaryIO) -> None:
        self.head, self._rest = io.BytesIO(pipe.read(2 * CHUNK_BYTES)), pipe

    def read(self, size: int) -> bytes:
        return self.head.read(size) or self._rest.read(size)


def is_on_disk(path: Path) -> bool:
    """Whether the path is a regular file, which unlike a pipe can be read twice."""
    return path != STANDARD_INPUT and path.is_file()


def is_summary(path: Path) -> bool:
    """Whether the file is a saved summary. A pipe never counts, since looking would use up its first bytes."""
    if not is_on_disk(path):
        return False
    with path.open("rb") as file:
        head = file.read(codec.HEADER.size)
    return head.startswith(codec.MAGIC) and b"\0" in head  # a CSV header may begin with the same word


def load(path: Path) -> TreatmentLearner:
    """The learner that a saved summary holds."""
    with naming(path, StreamtarError):
        return TreatmentLearner.from_bytes(path.read_bytes())


def save(learner: TreatmentLearner, path: Path) -> None:
    """In one step, since the old summary may be the only record of its events. Only its owner may read it."""
    with tempfile.NamedTemporaryFile(dir=path.resolve().parent, prefix=".streamtar-", delete=False) as draft:
        try:
            draft.write(learner.to_bytes())
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path.resolve())
        finally:
            Path(draft.name).unlink(missing_ok=True)
    tell(f"Saved the summary of {learner.events:,} events to {path}")


@contextmanager
def naming(path: Path, kind: type[StreamtarError] = InputError) -> Iterator[None]:
    """Re-raise errors of `kind` with the file's name before their message."""
    try:
        yield
    except kind as error:
        garbled = isinstance(error, CharsetError) or error.details.get("cause") == NOT_UTF8.cause
        raise InputError(f"{_name(path)}: {error}{CHARSET_HINT * garbled}") from None


def _name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def _expand(name: str) -> list[Path]:
    path = Path(name)
    if path.is_dir():
        raise InputError(f"{name} is a directory; name its files, as in '{path / '*.parquet'}'")
    if name == "-" or path.exists():
        return [path]
    matches = map(Path, sorted(glob.glob(name, recursive=True)))  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if files := [match for match in matches if not match.is_dir()]:
        return files
    raise InputError(f"no file {'matches' if glob.has_magic(name) else 'is named'} {name}")
