"""Store the genome in a disposable SQLite cache that processes share.

A blob never changes under its key, so a process keeps a consistent view while another writes. A
blob that no entry refers to is *retired*, and deleted a day later.
"""

import marshal
import os
import sqlite3
import sys
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from empryo.genome.base.errors import Unavailable
from empryo.genome.base.source import decode, digest, encode
from empryo.genome.extract.facts import Term
from empryo.genome.files.snapshot import Stamp

# Long enough for any process that still holds an older genome, and for a trip to another branch.
_KEEP_RETIRED_SECONDS = 24 * 3600

_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS retired (key TEXT PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (path BLOB PRIMARY KEY, data BLOB NOT NULL);
"""
_RETIRE_IF_NEW = (
    "REPLACE INTO retired SELECT :key, :now WHERE NOT EXISTS (SELECT 1 FROM blobs WHERE key = :key)"
    " OR EXISTS (SELECT 1 FROM retired WHERE key = :key)"
)


class Entry(NamedTuple):
    """What is known of a file without loading its blobs. A settings file has only a stamp."""

    stamp: Stamp
    skipped: str = ""
    facts_key: str = ""
    surface: str = ""
    defines: str = ""
    """The qualified names of its symbols, one on each line."""
    partial: bool = False
    package: str = ""
    extends: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    imports: Mapping[str, str] = {}
    """Each specifier, with the module that it resolves to or an empty string."""
    roots: Mapping[str, str] = {}
    """The same for the modules that it names without importing them."""
    declares: Mapping[str, tuple[Term, ...]] = {}
    patterns: tuple[str, ...] = ()
    """The patterns, such as `visit_*`, by which it looks up names."""
    document_key: str = ""
    """The key of its facts, in place of `facts_key`, if it is not source but refers to code."""
    links_key: str = ""
    uses: Mapping[str, int] = {}
    """The number of its uses of each file."""
    consulted: str = ""
    """The keys that its links depend on, joined by NUL, since one string loads faster than many."""

    @property
    def keys(self) -> tuple[str, str]:
        """Those of its facts and its links."""
        return self.facts_key or self.document_key, self.links_key


class DamagedCache(Unavailable):
    """The store was corrupt and has been deleted. The next attempt rebuilds it."""

    def __init__(self, cause: object) -> None:
        super().__init__(
            "damaged_cache", f"The index was damaged ({cause}). Run this again to rebuild it."
        )


def cannot_use(place: Path, error: Exception) -> Unavailable:
    return Unavailable(
        "no_cache",
        f"Cannot use the index at {place}: {error}. Free some space there, "
        "or set EMPRYO_HOME to a folder that you can write to.",
    )


@cache
def _version() -> str:
    """Return a digest of the code that fills the cache, so that no stale format is ever read."""
    package = os.path.dirname(os.path.dirname(__file__))
    code = sorted(
        (name, (stat := os.stat(f"{folder}/{name}")).st_size, stat.st_mtime_ns)
        for layer in ("base", "languages", "syntax", "extract", "resolve", "index")
        for folder, _, names in os.walk(os.path.join(package, layer))
        for name in names
        if name.endswith((".py", ".scm"))
    )
    return digest(marshal.dumps((sys.version, code), 2))


class Store:
    """A thread-safe connection to one project's cache."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._stored: Mapping[str, Entry] = {}
        self._data_version = -1
        self.discarded = False

    @classmethod
    def in_folder(cls, folder: Path) -> "Store":
        return cls(folder / f"genome-{_version()}.sqlite")

    def _connect(self) -> sqlite3.Connection:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        if not self.file.exists():
            self._create()
        connection = sqlite3.connect(self.file, timeout=60, check_same_thread=False)
        connection.executescript(_SCHEMA)
        return connection

    def _create(self) -> None:
        # Switching to WAL does not wait for other connections, so it is done once, on a new file.
        # A transaction serves as the lock, since importing `filelock` would take longer than this.
        with closing(sqlite3.connect(self.file.with_name("genome.turn"), timeout=60)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            if self.file.exists():
                return
            for old in self.file.parent.glob("genome-*"):
                stale = time.time() - old.stat().st_mtime > _KEEP_RETIRED_SECONDS
                if stale or old.name.startswith(self.file.name):
                    old.unlink(missing_ok=True)
            database = sqlite3.connect(self.file.with_suffix(".sqlite-new"))
            database.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;" + _SCHEMA)
            database.close()
            self.file.with_suffix(".sqlite-new").replace(self.file)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
            except (OSError, sqlite3.OperationalError) as error:
                raise cannot_use(self.file, error) from error
            except (sqlite3.DatabaseError, KeyError, ValueError, EOFError, TypeError) as error:
                self.discard()
                raise DamagedCache(error) from error

    def discard(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection, self.discarded = None, True
            self.file.unlink(missing_ok=True)

    def find(self, key: str) -> bytes | None:
        with self._database() as database:
            row = database.execute("SELECT data FROM blobs WHERE key = ?", (key,)).fetchone()
            return _verified(row[0]) if row else None

    def blob(self, key: str) -> bytes:
        data = self.find(key)
        if data is None:
            self.discard()
            raise DamagedCache("a part is missing")
        return data

    def put(self, key: str, value: Any) -> None:
        """Store a derived value, such as ranks, until it expires."""
        self.put_blobs({key: marshal.dumps(value)})

    def put_blobs(self, blobs: Mapping[str, bytes]) -> None:
        """Store blobs as retired, so that they expire unless `save` refers to them."""
        now = time.time()
        with self._database() as database:
            database.executemany(_RETIRE_IF_NEW, ({"key": key, "now": now} for key in blobs))
            _write(database, blobs)

    def get(self, key: str) -> Any:
        with self._database():
            return marshal.loads(data) if (data := self.find(key)) else None

    def manifest(self) -> Mapping[str, Entry]:
        with self._database() as database:
            return self._manifest(database)

    def _manifest(self, database: sqlite3.Connection) -> Mapping[str, Entry]:
        """Return the stored entries, reading them again only if another process has written."""
        (version,) = database.execute("PRAGMA data_version").fetchone()
        if version != self._data_version:
            rows = database.execute("SELECT path, data FROM entries")
            self._stored = {
                decode(path): Entry._make(marshal.loads(_verified(data))) for path, data in rows
            }
            self._data_version = version
        return self._stored

    def save(self, entries: Mapping[str, Entry], blobs: Mapping[str, bytes]) -> None:
        """Replace all entries in one transaction, since they are consistent only together."""
        now = time.time()
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            stored, version, self._data_version = self._manifest(database), self._data_version, -1
            changed = {path: entry for path, entry in entries.items() if stored.get(path) != entry}
            gone = stored.keys() - entries.keys()
            old = _keys(stored[path] for path in gone | (changed.keys() & stored.keys()))
            new = _keys(changed.values())
            rows = ((encode(path), _packed(entry)) for path, entry in changed.items())
            _write(database, blobs)
            database.executemany("DELETE FROM retired WHERE key = ?", zip(new))
            database.executemany("REPLACE INTO retired VALUES (?, ?)", zip(old - new, repeat(now)))
            _drop_retired(database, now - _KEEP_RETIRED_SECONDS)
            database.executemany("DELETE FROM entries WHERE path = ?", zip(map(encode, gone)))
            database.executemany("REPLACE INTO entries VALUES (?, ?)", rows)
            database.commit()
            self._stored, self._data_version = entries, version


def _write(database: sqlite3.Connection, blobs: Mapping[str, bytes]) -> None:
    rows = ((key, _with_checksum(data)) for key, data in blobs.items())
    database.executemany("REPLACE INTO blobs VALUES (?, ?)", rows)


def _drop_retired(database: sqlite3.Connection, before: float) -> None:
    old = "FROM retired WHERE since < ?"
    database.execute(f"DELETE FROM blobs WHERE key IN (SELECT key {old})", (before,))
    database.execute(f"DELETE {old}", (before,))


def _packed(entry: Entry) -> bytes:
    fields: Any = tuple(entry)
    return _with_checksum(marshal.dumps(fields))


def _with_checksum(data: bytes) -> bytes:
    """Prefix a checksum, since SQLite does not notice damage inside a value."""
    return zlib.crc32(data).to_bytes(4) + data


def _verified(stored: bytes) -> bytes:
    data = stored[4:]
    if zlib.crc32(data).to_bytes(4) != stored[:4]:
        raise ValueError("a checksum does not match")
    return data


def _keys(entries: Iterable[Entry]) -> set[str]:
    return {key for entry in entries for key in entry.keys if key}
