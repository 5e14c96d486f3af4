"""Bytes by key, on disk, shared by processes. What is damaged counts as missing."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from zlib import crc32

from absahub.errors import AbsahubError
from absahub.store.files import cache_dir

logger = logging.getLogger(__name__)

_TABLE = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, crc INTEGER)"
_READ = "SELECT CAST(IFNULL(value, '') AS BLOB), crc FROM entries WHERE key=?"
_FORGET_OLDEST = "DELETE FROM entries WHERE rowid <= (SELECT MAX(rowid) FROM entries) - ?"


class Cache:
    def __init__(self, topic: str, most: int | None = None) -> None:
        self.file, self.most = cache_dir(topic) / "v2.sqlite", most

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        found = {}
        with self._opened() as cache:
            cache.execute(_TABLE)
            for key in keys:
                if (row := cache.execute(_READ, [key]).fetchone()) and crc32(row[0]) == row[1]:
                    found[key] = row[0]
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        with self._opened() as cache, cache:
            cache.execute(_TABLE)
            rows = ((key, value, crc32(value)) for key, value in values.items())
            cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            if self.most:
                cache.execute(_FORGET_OLDEST, [self.most])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=600)) as cache:
                yield cache
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise AbsahubError(
                    f"Cannot use the cache {self.file}: {error}. Delete it, or set ABSAHUB_CACHE "
                    "to a folder with room."
                ) from error
            logger.warning(f"The cache {self.file} is damaged, and is built again.")
            self.file.unlink(missing_ok=True)
