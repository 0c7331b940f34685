"""One stream's SQLite file: its settings, the records since its snapshot, its idempotency keys and offsets."""

import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from streamtar.core.settings import Settings
from streamtar.errors import FormatError
from streamtar.storage import codec
from streamtar.storage.migrations import VERSION
from streamtar_service.errors import StoreError
from streamtar_service.store.files import Mark, reading, writing
from streamtar_service.store.records import FORMS, KINDS, Reconfigure, Record

JOURNAL = "journal.sqlite"
APPLICATION = int.from_bytes(b"star")  # SQLite's application id, which tells a journal from any other database
RECONFIGURE = FORMS[Reconfigure].tag

# Since format 2.
OFFSETS_TABLE = "CREATE TABLE offsets (source TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID"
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
{OFFSETS_TABLE};
"""
TUNING = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;  -- sync at every commit
PRAGMA fullfsync = ON;  -- on macOS, through the drive's cache too
PRAGMA secure_delete = FAST;  -- some builds would otherwise write every trimmed page once more
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = -512;  -- KB; records are written once, and many journals may be open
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

    One thread at a time may use it. It holds files only from a change until `close`, and may be used again after that.
    Opening changes nothing, and raises `DamagedError` for a file that is damaged, foreign or newer.
    """

    def __init__(self, directory: Path) -> None:
        self._path, self._mark = directory / JOURNAL, Mark(directory)
        self._log = directory / f"{JOURNAL}-wal"
        self._connection: sqlite3.Connection | None = None
        with self._reader() as database:
            self._version = self._check(database)
            [(settings,)] = database.execute("SELECT settings FROM stream")
            self.settings = codec.decode(settings, Settings)  # as the stream was created
            # The position of the last change of settings whose removals have not reached the files, or 0.
            query = "SELECT coalesce(max(position), 0) FROM records WHERE kind = ?"
            self.unscrubbed: int = database.execute(query, [RECONFIGURE]).fetchone()[0]
            # By source, the offset to read next. It is replaced and never changed, so any thread may read it.
            self.offsets: Mapping[str, int] = dict(
                database.execute("SELECT * FROM offsets") if self._version > 1 else ()
            )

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
        with self._reader() as database:
            [(trimmed,)] = database.execute("SELECT trimmed FROM stream")
            if trimmed > after:
                raise FormatError("the snapshot beside it is missing or too old")
            query = "SELECT * FROM records WHERE position > ? ORDER BY 1"
            with closing(database.execute(query, [after])) as rows:  # or a refusal would keep the file open
                for expected, (position, kind, content) in enumerate(rows, after + 1):
                    if position != expected or kind not in KINDS:
                        raise FormatError(f"it is damaged at record {expected}")
                    yield codec.decode(content, KINDS[kind], FORMS)

    def append(
        self,
        after: int,
        records: Sequence[Record],
        receipts: Sequence[Receipt],
        offsets: Mapping[str, int] | None = None,
    ) -> None:
        """Put records after the position `after` on disk, with their receipts and offsets: all of them or none."""
        rows = [
            (position, FORMS[type(record)].tag, codec.encode(record, FORMS))
            for position, record in enumerate(records, after + 1)
        ]
        with self._transaction():
            self._database.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
            if receipts:
                self._database.executemany("REPLACE INTO receipts VALUES (?, ?, ?, ?)", receipts)
            if offsets:
                self._database.executemany("REPLACE INTO offsets VALUES (?, ?)", offsets.items())
        self._mark.write(after + len(records))
        self.unscrubbed = max([self.unscrubbed, *(position for position, kind, _ in rows if kind == RECONFIGURE)])
        if offsets:
            self.offsets = {**self.offsets, **offsets}

    def receipt(self, key: str) -> Receipt | None:
        """What is remembered under a key, unless it has expired."""
        return self.receipts([key]).get(key) if key else None

    def receipts(self, keys: Collection[str]) -> dict[str, Receipt]:
        """What is remembered under any of some keys, and has not expired."""
        if not keys:
            return {}
        spellings = {f'"{key}"': key for key in keys} | {key: key for key in keys}  # format 1 kept a key's quotes
        query = f"SELECT * FROM receipts WHERE key IN ({','.join('?' * len(spellings))}) AND expires > ?"
        with writing():
            return {
                spellings[row[0]]: Receipt(*row) for row in self._database.execute(query, [*spellings, time.time()])
            }

    def trim(self, position: int) -> None:
        """Drop the records that a snapshot on disk covers, and the expired keys.

        A change of settings goes last, after a scrub. So if a crash comes between, it shows that one is still due.
        """
        with self._transaction():
            self._database.execute("DELETE FROM records WHERE position <= ? AND kind != ?", [position, RECONFIGURE])
            self._database.execute("DELETE FROM receipts WHERE expires <= ?", [time.time()])
            self._database.execute("UPDATE stream SET trimmed = ?", [position])
        if 0 < self.unscrubbed <= position:
            if not self.scrub():
                raise StoreError("another program is reading the journal, so ignored values are not yet erased")
            with self._transaction():
                self._database.execute("DELETE FROM records WHERE position <= ?", [position])
            self.unscrubbed = 0

    def scrub(self) -> bool:
        """Rebuild the file, so that no trace of a trimmed record stays in it. False if a reader prevents that."""
        with writing():
            self._database.execute("VACUUM")
            [(busy, _, _)] = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return not busy

    def close(self) -> None:
        """Close the files. SQLite then folds its log into the journal."""
        if self._connection:
            self._connection.close()
            self._connection = None
        self._mark.close()

    @property
    def _database(self) -> sqlite3.Connection:
        """The connection for changes, which is opened at need."""
        if not self._connection:
            self._connection = connect(self._path, "mode=rw")
            try:
                self._connection.executescript(TUNING)
            except BaseException:
                self.close()
                raise
        return self._connection

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        """A connection that leaves the journal and its log as they are."""
        with reading(self._path):
            if not self._path.stat().st_size:  # SQLite would start it afresh, and discard its log
                raise FormatError("it is damaged: the file is empty")
            # Without a log, a plain reader would create one, which a full disk does not allow.
            with closing(connect(self._path, "mode=ro" if self._log.exists() else "immutable=1")) as database:
                yield database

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
                self._database.execute(OFFSETS_TABLE)
                self._database.execute(f"PRAGMA user_version = {VERSION}")
            yield
        self._version = VERSION

    def _check(self, database: sqlite3.Connection) -> int:
        """The file's format version. Refuse a foreign, newer or damaged file."""
        [(application, version)] = database.execute("SELECT * FROM pragma_application_id, pragma_user_version")
        if application != APPLICATION:
            raise FormatError("it was not written by streamtar")
        codec.check_version(version)
        if database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise FormatError("it is damaged: SQLite's check of its pages failed")
        [(last,)] = database.execute(
            "SELECT max(coalesce((SELECT max(position) FROM records), 0), trimmed) FROM stream"
        )
        if last < (acknowledged := self._mark.read()):
            raise FormatError(
                f"it holds {last:,} of {acknowledged:,} acknowledged records, so {self._log.name} is damaged or missing"
            )
        return int(version)


def connect(path: Path, options: str) -> sqlite3.Connection:
    """Open an SQLite file that exists. `options` are those of SQLite's URIs."""
    uri = f"{path.absolute().as_uri()}?{options}"
    # A cached statement would keep a copy of the last record that it wrote, however large.
    return sqlite3.connect(uri, uri=True, check_same_thread=False, cached_statements=0)
