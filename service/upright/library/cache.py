"""A store of small values in the account's cache folder. If it fails, it acts as if empty."""

import os
import sqlite3
import threading
import zlib
from contextlib import suppress
from pathlib import Path

_MOST_ROWS = 1_000_000
"""The rows that were written longest ago go first."""
_BUSY_TIMEOUT_SECONDS = 2.0
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SETUP = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum INTEGER, value BLOB);
    DELETE FROM entries WHERE rowid <= (SELECT max(rowid) FROM entries) - {_MOST_ROWS};
"""


def default_path() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("upright", appauthor=False) / "evidence.sqlite"


class Cache:
    """Threads and processes may share it. Close it before a fork: it opens again when needed."""

    def __init__(self, path: Path | None) -> None:
        """With None it keeps nothing."""
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._timeouts = 0

    def __reduce__(self) -> tuple[type["Cache"], tuple[Path | None]]:
        return type(self), (self._path,)

    @property
    def is_on(self) -> bool:
        return self._path is not None

    def get(self, key: bytes, version: bytes) -> bytes | None:
        """The value, if it was stored with this `version` and is undamaged."""
        for checksum, value in self._run("SELECT checksum, value FROM entries WHERE key = ?", key):
            if isinstance(value, bytes) and checksum == zlib.crc32(key + value):
                return value[len(version) :] if value.startswith(version) else None
        return None

    def put(self, key: bytes, version: bytes, value: bytes) -> None:
        """It replaces any other version."""
        row = key, zlib.crc32(key + version + value), version + value
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", *row)

    def close(self) -> None:
        with self._lock, suppress(sqlite3.Error):
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    def _run(self, statement: str, *values: bytes | int) -> list[tuple[object, object]]:
        with self._lock:
            if self._path is None or self._timeouts > 1:  # Another program keeps it locked.
                return []
            try:
                return self._open(self._path).execute(statement, values).fetchall()
            except OSError:
                self._path = None
            except (sqlite3.Error, UnicodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                self._timeouts += code == sqlite3.SQLITE_BUSY
                if code in _DAMAGED:
                    self._discard(self._path)
            return []

    def _open(self, path: Path) -> sqlite3.Connection:
        if self._connection is None:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            connection = sqlite3.connect(
                path, _BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection = connection
            try:
                connection.executescript(_SETUP)
            except sqlite3.OperationalError as error:  # It may still be read.
                if error.sqlite_errorcode & 0xFF in _DAMAGED:
                    raise
        return self._connection

    def _discard(self, path: Path) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                os.remove(f"{path}{suffix}")  # noqa: PTH107
