"""A stream's files beside its journal, and the file operations that must survive a crash."""

import errno
import mmap
import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from streamtar import TreatmentLearner
from streamtar.errors import FormatError
from streamtar_service.errors import DamagedError, StoreError, log

SNAPSHOT = "snapshot"
DRAFT = "snapshot.new"
MARK = "acknowledged"
LEDGER = "incidents"
HEADER = struct.Struct("<QI")  # the position of the last record that a file covers, and that number's CRC-32
# Failures to read that are the machine's, and may pass: it lacks files, memory or disk space.
SHORTAGES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, "SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_IOERR_SHMSIZE"}


@contextmanager
def writing() -> Iterator[None]:
    """Turn a full or failing disk into the error that asks for a retry."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        log.error("cannot write to the data directory: %s", cause)
        raise StoreError(f"cannot write to the data directory: {cause}") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read a file into a `DamagedError` that names it, or a `StoreError` if it may pass."""
    try:
        yield
    except StoreError:
        raise
    except (OSError, sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "errno", None)
        cause = "the disk is full" if code == "SQLITE_IOERR_SHMSIZE" else getattr(error, "strerror", None) or error
        raise (StoreError if code in SHORTAGES else DamagedError)(f"cannot open {path}: {cause}") from None


def sync_directory(directory: Path) -> None:
    """Make the creation, renaming or removal of its entries durable."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_snapshot(directory: Path, position: int, state: bytes) -> None:
    """Replace the snapshot with a learner's state, which covers the journal up to `position`."""
    replace_file(directory / SNAPSHOT, _header(position), state)


def replace_file(path: Path, *parts: bytes) -> None:
    """Replace a file in one step: a crash leaves the old one or the new."""
    draft = path.with_suffix(".new")
    with writing():
        try:
            with draft.open("wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_directory(path.parent)


def read_snapshot(directory: Path) -> tuple[int, TreatmentLearner] | None:
    """The position of the last record that the snapshot covers, and its learner. None if there is no snapshot."""
    path = directory / SNAPSHOT
    with reading(path):
        if not path.exists():
            return None
        with path.open("rb") as file:
            return read_position(file), TreatmentLearner.from_bytes(file.read())


def read_position(snapshot: BinaryIO) -> int:
    """Read the header of an open snapshot: the position of the last record that it covers."""
    position = _position_in(snapshot.read(HEADER.size))
    if position is None:
        raise FormatError("its header is damaged")
    return position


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
        with suppress(OSError), os.fdopen(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            file.write(_header(position))
            file.flush()
            self._mapped = mmap.mmap(file.fileno(), HEADER.size)

    def close(self) -> None:
        """Release the file, until the next `write`."""
        if self._mapped is not None:
            self._mapped.close()
            self._mapped = None


def _position_in(header: bytes) -> int | None:
    position = int.from_bytes(header[:8], "little")
    return position if header == _header(position) else None


def _header(position: int) -> bytes:
    return HEADER.pack(position, zlib.crc32(position.to_bytes(8, "little")))
