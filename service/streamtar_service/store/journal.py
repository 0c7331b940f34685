"""One stream's SQLite file: its settings, the records since its snapshot, and its idempotency keys."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from streamtar.core.settings import Settings
from streamtar.errors import FormatError
from streamtar.storage import codec
from streamtar.storage.migrations import VERSION
from streamtar_service.errors import StoreError
from streamtar_service.store.files import Mark, writing
from streamtar_service.store.records import FORMS, KINDS, Record

JOURNAL = "journal.sqlite"
APPLICATION = int.from_bytes(b"star")  # SQLite's application id, which tells a journal from any other database

SCHEMA = f"""
PRAGMA page_size = 16384;  -- a commit rewrites whole pages, and a large batch fills many
PRAGMA auto_vacuum = FULL;  -- trimming gives the space back
BEGIN;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE stream (settings BLOB NOT NULL, trimmed INTEGER NOT NULL);
CREATE TABLE records (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE receipts (
    key TEXT PRIMARY KEY, digest BLOB NOT NULL, total_events INTEGER NOT NULL, expires REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX receipts_by_age ON receipts (expires);
"""
TUNING = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;  -- sync at every commit
PRAGMA fullfsync = ON;  -- on macOS, through the drive's cache too
PRAGMA secure_delete = FAST;  -- some builds would otherwise write every trimmed page once more
PRAGMA temp_store = MEMORY;
PRAGMA wal_autocheckpoint = 512;
PRAGMA journal_size_limit = 16777216;
"""


class Receipt(NamedTuple):
    """What is remembered of a request, so that its retry counts once. It holds no event's values."""

    key: str
    digest: bytes
    total_events: int
    expires: float


class Journal:
    """A stream's changes, in order and on disk. Records are numbered from 1 by their position.

    One thread at a time may use it. Opening raises `StoreError` for a file that is damaged, foreign or newer.
    """

    def __init__(self, directory: Path) -> None:
        self._path, self._mark = directory / JOURNAL, Mark(directory)
        with self._reading():
            self._version = self._check()
            self._database = sqlite3.connect(self._path, check_same_thread=False)
            try:
                self._database.executescript(TUNING)
                [(settings, self._trimmed)] = self._database.execute("SELECT settings, trimmed FROM stream")
                self.settings = codec.decode(settings, Settings)
            except BaseException:
                self.close()
                raise

    @staticmethod
    def create(directory: Path, settings: Settings) -> None:
        """Write an empty journal in a directory that has none."""
        with closing(sqlite3.connect(directory / JOURNAL)) as database:
            database.executescript(SCHEMA)
            database.execute("INSERT INTO stream VALUES (?, 0)", [codec.encode(settings)])
            database.commit()
            database.executescript(TUNING)

    def replay(self, after: int) -> Iterator[Record]:
        """The records that follow a snapshot's position, none missing."""
        with self._reading():
            if self._trimmed > after:
                raise FormatError("the snapshot beside it is missing or too old")
            query = "SELECT * FROM records WHERE position > ? ORDER BY 1"
            with closing(self._database.execute(query, [after])) as rows:  # or a refusal would keep the file open
                for expected, (position, kind, content) in enumerate(rows, after + 1):
                    if position != expected or kind not in KINDS:
                        raise FormatError(f"it is damaged at record {expected}")
                    yield codec.decode(content, KINDS[kind], FORMS)

    def append(self, after: int, records: Sequence[Record], receipts: Sequence[Receipt]) -> None:
        """Put records after the position `after`, and their receipts, on disk with one sync: all of them or none."""
        rows = [
            (position, FORMS[type(record)].tag, codec.encode(record, FORMS))
            for position, record in enumerate(records, after + 1)
        ]
        with self._transaction():
            self._database.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
            if receipts:
                self._database.executemany("REPLACE INTO receipts VALUES (?, ?, ?, ?)", receipts)
        self._mark.write(after + len(records))

    def receipt(self, key: str) -> Receipt | None:
        """What is remembered under an idempotency key, unless it has expired."""
        with writing():
            query = "SELECT * FROM receipts WHERE key = ? AND expires > ?"
            row = self._database.execute(query, [key, time.time()]).fetchone()
        return Receipt(*row) if row else None

    def trim(self, position: int) -> None:
        """Drop the records that a snapshot on disk covers, and the expired keys."""
        with self._transaction():
            self._database.execute("DELETE FROM records WHERE position <= ?", [position])
            self._database.execute("DELETE FROM receipts WHERE expires <= ?", [time.time()])
            self._database.execute("UPDATE stream SET trimmed = ?", [position])

    def scrub(self) -> None:
        """Rebuild the file, so that no trace of a trimmed record stays in it."""
        with writing():
            self._database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def close(self) -> None:
        """Close the files. SQLite then folds its log into the journal."""
        self._database.close()
        self._mark.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Commit all of the changes or none, together with the upgrade of an older journal.

        The upgrade raises the file's version, so that an older streamtar refuses it from the first change that it
        could not read. Older records are not rewritten: each has its own version, and migrates when it is replayed.
        """
        with writing(), self._database:
            if self._version < VERSION:
                # The UPDATE goes first, since it opens the transaction that the PRAGMA must be part of.
                self._database.execute("UPDATE stream SET settings = ?", [codec.encode(self.settings)])
                self._database.execute(f"PRAGMA user_version = {VERSION}")
            yield
        self._version = VERSION

    def _check(self) -> int:
        """The file's format version. Refuse a foreign, newer or damaged file, and leave it as it is."""
        if not self._path.stat().st_size:  # SQLite would start it afresh, and discard its log
            raise FormatError("it is damaged: the file is empty")
        log = self._path.with_name(f"{JOURNAL}-wal")
        # At closing, a writer would remove this log, and a reader would leave a new one.
        mode = "ro" if log.exists() else "rw"
        with closing(sqlite3.connect(f"{self._path.absolute().as_uri()}?mode={mode}", uri=True)) as database:
            [(application, version)] = database.execute("SELECT * FROM pragma_application_id, pragma_user_version")
            if application != APPLICATION:
                raise FormatError("it was not written by streamtar")
            codec.check_version(version)
            if database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                raise FormatError("it is damaged: SQLite's check of its pages failed")
            [(last,)] = database.execute("SELECT coalesce((SELECT max(position) FROM records), trimmed) FROM stream")
        if last < (acknowledged := self._mark.read()):
            raise FormatError(
                f"it holds {last:,} of {acknowledged:,} acknowledged records, so {log.name} is damaged or missing"
            )
        return int(version)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, ValueError) as error:
            no_room = getattr(error, "sqlite_errorname", "") == "SQLITE_IOERR_SHMSIZE"
            raise StoreError(f"cannot open {self._path}: {'the disk is full' if no_room else error}") from None
