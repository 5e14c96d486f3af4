import os
import sqlite3
from contextlib import closing

import pytest

from absahub.store.cache import Cache

VALUES = {"a": b"first" * 2000, "b": b"second" * 2000}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSAHUB_CACHE", str(tmp_path))
    Cache("topic").put(VALUES)
    return Cache("topic")


def test_a_damaged_entry_is_missing_and_can_be_replaced(cache):
    with closing(sqlite3.connect(cache.file)) as database, database:
        database.execute("UPDATE entries SET value = substr(value, 1, 4) WHERE key = 'a'")
    assert cache.get("abc") == {"b": VALUES["b"]}
    cache.put({"a": VALUES["a"]})
    assert cache.get("abc") == VALUES


@pytest.mark.parametrize("size", [10, 5000])
def test_a_damaged_file_is_built_again(cache, size):
    os.truncate(cache.file, size)
    assert cache.get("ab") == {}
    cache.put(VALUES)
    assert cache.get("ab") == VALUES
