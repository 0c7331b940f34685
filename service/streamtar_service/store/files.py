"""A stream's files beside its journal, and the file operations that must survive a crash."""

import mmap
import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamtar import TreatmentLearner
from streamtar.errors import FormatError
from streamtar_service.errors import StoreError, log

SNAPSHOT = "snapshot"
DRAFT = "snapshot.new"
MARK = "acknowledged"
HEADER = struct.Struct("<QI")  # the position of the last record that a file covers, and that number's CRC-32


@contextmanager
def writing() -> Iterator[None]:
    """Turn a full or failing disk into the error that asks for a retry."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        log.error("cannot write to the data directory: %s", cause)
        raise StoreError(f"cannot write to the data directory: {cause}") from None


def sync_directory(directory: Path) -> None:
    """Make the creation, renaming or removal of its entries durable."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_snapshot(directory: Path, position: int, state: bytes) -> None:
    """Replace the snapshot in one step: a crash leaves the old one or the new."""
    draft = directory / DRAFT
    with writing():
        try:
            with draft.open("wb") as file:
                file.write(_header(position))
                file.write(state)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(directory / SNAPSHOT)
        finally:
            draft.unlink(missing_ok=True)
        sync_directory(directory)


def read_snapshot(directory: Path) -> tuple[int, TreatmentLearner] | None:
    """The position of the last record that the snapshot covers, and its learner. None if there is no snapshot."""
    path = directory / SNAPSHOT
    if not path.exists():
        return None
    with path.open("rb") as file:
        position, state = _position_in(file.read(HEADER.size)), file.read()
    try:
        if position is None:
            raise FormatError("its header is damaged")
        return position, TreatmentLearner.from_bytes(state)
    except FormatError as error:
        raise StoreError(f"cannot open {path}: {error}") from None


class Mark:
    """The position of the last acknowledged record, kept outside SQLite.

    SQLite takes a damaged log for a commit that a crash cut short, and drops it silently; the mark shows that loss.
    It is written after each commit and never synced, so a power cut may leave it behind the journal, but never ahead.
    """

    def __init__(self, directory: Path) -> None:
        self._path = directory / MARK
        self._mapped: mmap.mmap | None = None

    def read(self) -> int:
        """The position, or 0 if the file is missing or damaged."""
        return (self._path.exists() and _position_in(self._path.read_bytes())) or 0

    def write(self, position: int) -> None:
        """Record a position that is on disk. This never fails."""
        if self._mapped is not None:
            self._mapped[:] = _header(position)  # a system call here would slow every commit
            return
        # The commit stands whatever happens here, so its sender must not be told to retry.
        with suppress(OSError), self._path.open("w+b") as file:
            file.write(_header(position))
            file.flush()
            self._mapped = mmap.mmap(file.fileno(), HEADER.size)

    def close(self) -> None:
        """Release the file."""
        if self._mapped is not None:
            self._mapped.close()


def _position_in(header: bytes) -> int | None:
    position = int.from_bytes(header[:8], "little")
    return position if header == _header(position) else None


def _header(position: int) -> bytes:
    return HEADER.pack(position, zlib.crc32(position.to_bytes(8, "little")))
