"""A stream's snapshot file, and the file operations that must survive a crash."""

import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamtar import TreatmentLearner
from streamtar.errors import FormatError
from streamtar_service.errors import StoreError, log

SNAPSHOT = "snapshot"
HEADER = struct.Struct("<QI")  # the position of the last record that it covers, and that number's CRC-32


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
    draft = directory / f"{SNAPSHOT}.new"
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
    path = directory / SNAPSHOT
    if not path.exists():
        return None
    with path.open("rb") as file:
        header, state = file.read(HEADER.size), file.read()
    position = int.from_bytes(header[:8], "little")
    try:
        if header != _header(position):
            raise FormatError("its header is damaged")
        return position, TreatmentLearner.from_bytes(state)
    except FormatError as error:
        raise StoreError(f"cannot open {path}: {error}") from None


def _header(position: int) -> bytes:
    return HEADER.pack(position, zlib.crc32(position.to_bytes(8, "little")))
