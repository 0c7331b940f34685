"""A copy of a data directory, taken from its files while a service may be writing to them."""

import os
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from streamtar.errors import FormatError
from streamtar.storage import codec
from streamtar_service.contract import NAME
from streamtar_service.errors import StoreError
from streamtar_service.store.directory import STREAMS
from streamtar_service.store.files import LEDGER, SNAPSHOT, Mark, read_position, sync_directory
from streamtar_service.store.journal import JOURNAL, Journal, connect

UNFINISHED = "streams.unfinished"  # the copy's name until it is whole, so that no service mistakes it for a backup
# A copy is spoiled if a snapshot lands in the instant at which it starts. That does not happen so often in a row.
MAX_ATTEMPTS = 5
RETRY_SECONDS = 0.05


def back_up(data_dir: Path, destination: Path) -> dict[str, str | None]:
    """Make `destination` a data directory with each stream as it was at one moment during the call.

    It must be new or empty. The result has every stream's name, with None if it was copied, or else the cause.
    """
    if not (data_dir / STREAMS).is_dir():
        raise StoreError(f"{data_dir} is no data directory: it has no {STREAMS}/")
    destination.mkdir(parents=True, exist_ok=True)
    if any(destination.iterdir()):
        raise StoreError(f"{destination} is not empty, and a backup overwrites nothing")
    unfinished, outcomes = destination / UNFINISHED, {}
    unfinished.mkdir(mode=0o700)  # it holds raw events
    try:
        for source in sorted((data_dir / STREAMS).iterdir()):
            if NAME.fullmatch(source.name):
                cause = _copy_patiently(source, unfinished / source.name)
                if cause is None or source.exists():  # or else it was deleted meanwhile
                    outcomes[source.name] = cause
        sync_directory(unfinished)
        unfinished.rename(destination / STREAMS)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    sync_directory(destination)
    sync_directory(destination.absolute().parent)
    return outcomes


def _copy_patiently(source: Path, copy: Path) -> str | None:
    """Copy one stream and check the copy. Return why that keeps failing, or None."""
    for _ in range(MAX_ATTEMPTS):
        copy.mkdir()
        try:
            _copy(source, copy)
            _check(copy)
        except (OSError, sqlite3.Error, ValueError) as error:
            cause = str(error).replace(str(copy), str(source))
            shutil.rmtree(copy)
            time.sleep(RETRY_SECONDS)
        else:
            return None
    return cause


def _copy(source: Path, copy: Path) -> None:
    """Copy a snapshot, and a journal that is no older.

    A later snapshot would hold events whose keys and offsets the journal lacks, so that their retries counted twice.
    Hence the snapshot is opened first: it stays readable when the service replaces it. If the journal has been trimmed
    past it in between, `_check` finds the gap.
    """
    with ExitStack() as stack:
        directory = os.open(source, os.O_RDONLY)
        stack.callback(os.close, directory)
        with suppress(FileNotFoundError):  # first, so that it speaks of no event that the copy lacks
            (copy / LEDGER).write_bytes((source / LEDGER).read_bytes())
        acknowledged, snapshot = Mark(source).read(), None
        with suppress(FileNotFoundError):
            snapshot = stack.enter_context((source / SNAPSHOT).open("rb"))
        if not (source / JOURNAL).stat().st_size:  # SQLite would discard its log
            raise FormatError(f"{source / JOURNAL} is empty")
        with closing(connect(source / JOURNAL, "mode=ro")) as journal:
            # One pass in one read transaction. SQLite's backup call would start again after every commit.
            journal.execute("VACUUM INTO ?", [str((copy / JOURNAL).absolute())])
        if not os.path.samestat(os.fstat(directory), source.stat()):
            raise StoreError(f"{source} was replaced while it was copied")
        if snapshot:
            with (copy / SNAPSHOT).open("wb") as file:
                shutil.copyfileobj(snapshot, file)
    with closing(Mark(copy)) as mark:
        mark.write(acknowledged)
    for path in copy.iterdir():
        with path.open("rb") as written:
            os.fsync(written.fileno())
    sync_directory(copy)


def _check(copy: Path) -> None:
    """Raise unless every record since the snapshot is there, and every checksum is right."""
    position = 0
    if (copy / SNAPSHOT).exists():
        with (copy / SNAPSHOT).open("rb") as snapshot:
            position = read_position(snapshot)
            codec.unpack(snapshot.read())
    for _ in Journal(copy).replay(after=position):
        pass
