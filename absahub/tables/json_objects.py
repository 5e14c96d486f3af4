"""JSON Lines, and a JSON list, bare or wrapped in an object.

ijson is not used, since it refuses the NaN that Python writes for an empty cell, and a raw tab.
"""

import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from absahub.errors import AbsahubError
from absahub.tables.rows import (
    MAX_COLUMNS,
    MAX_ROW_CHARACTERS,
    TOO_LONG,
    Row,
    Table,
    check_columns,
    fold,
    row_error,
)
from absahub.tables.text_files import bounded_lines, find_encoding, open_decoded

logger = logging.getLogger(__name__)

MAX_DEPTH = 100
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Flatten it."
_CHUNK = 1 << 16
_OPENING, _BETWEEN_ITEMS = re.compile(r"\s*\[\s*"), re.compile(r"\s*(,\s*|(?=\]))")


def open_json(path: Path, expect: Collection[str] = (), encoding: str | None = None) -> Table:
    """Lines and bare lists are streamed. A list inside an object is held in memory."""
    encoding = find_encoding(path, encoding)
    with open_decoded(path, encoding) as file:
        opening = file.read(_CHUNK).lstrip()[:1]
        file.seek(0)
        wrapped = _wrapped_items(path, file, expect) if opening == "{" else None

    def objects() -> Iterator[Row]:
        with open_decoded(path, encoding) as file:
            items = _list_items(path, file) if opening == "[" else wrapped
            sources = bounded_lines(file) if items is None else _as_objects(items)
            for number, source in enumerate(sources, 1):
                if source.strip():
                    yield _parse(number, source.strip())

    blank: dict[str, None] = {}  # any object may bring a new key, so all are read first
    broken = None
    for row in objects():
        blank.update(dict.fromkeys(row.values))
        broken = broken or (row if row.problem else None)
        if len(blank) > MAX_COLUMNS:
            break
    check_columns(str(path), list(blank))
    if not blank:
        if broken:
            raise row_error(path, broken.number, str(broken.problem))
        raise AbsahubError(f"{path} is empty. It needs an object for each example.")

    def rows() -> Iterator[Row]:
        return (Row(row.number, blank | row.values, row.problem, row.raw) for row in objects())

    return Table(path, list(blank), rows)


def _parse(number: int, source: str) -> Row:
    try:
        return Row(number, _load_object(source))
    except (ValueError, RecursionError) as error:
        return Row(number, {}, _cause(error), source)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        return f"it is not valid JSON near {near!r} ({error.msg.removesuffix(' at')}). Mend it."
    if isinstance(error, UnicodeEncodeError):
        return r"a \u escape in it is half of a character. Complete or remove it."
    return _TOO_DEEP if isinstance(error, RecursionError) else str(error)


def _load_object(source: str) -> dict[str, Any]:
    if len(source) > MAX_ROW_CHARACTERS:
        raise ValueError(TOO_LONG)
    value = _DECODER.decode(source)
    if not isinstance(value, dict):
        raise ValueError('it is not an object. Write each row as {"column": value, ...}.')
    if source.count("[") + source.count("{") > MAX_DEPTH and _nests_deeper(value, MAX_DEPTH):
        raise ValueError(_TOO_DEEP)
    if "\\ud" in source or "\\uD" in source:
        json.dumps(value, ensure_ascii=False).encode()  # a lone surrogate would crash every writer
    return _unique_keys([(key.strip(), cell) for key, cell in value.items()])


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"it has the key {key!r} twice. Rename or remove one.")
        found[key] = value
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
_LENIENT = json.JSONDecoder(strict=False)  # leaves the faults of a row to `_parse`


def _nests_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)


def _as_objects(items: Iterable[str]) -> Iterator[str]:
    """A list of strings is one of texts."""
    are_texts = None
    for item in items:
        are_texts = item.startswith('"') if are_texts is None else are_texts
        yield f'{{"text": {item}}}' if are_texts else item


def _list_items(path: Path, file: TextIO) -> Iterator[str]:
    """The source of each item. Past a syntax error no next one can be found, so that is fatal."""
    text, end, number = "", 0, 1
    while True:
        try:
            gap = (_BETWEEN_ITEMS if number > 1 else _OPENING).match(text, end)
            if not gap:
                raise ValueError("no ',' or ']' comes before it. Is the file cut short?")
            if text.startswith("]", gap.end()):
                break
            end = _LENIENT.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError) as error:
            if len(text) - end > MAX_ROW_CHARACTERS:
                raise row_error(path, number, f"it is not valid JSON, or {TOO_LONG}") from None
            if not (more := file.read(max(_CHUNK, len(text) - end))):
                raise row_error(path, number, _cause(error)) from None
            text, end = text[end:] + more, 0
        else:
            yield text[gap.end() : end]
            number += 1
    if (text[gap.end() + 1 :] + file.read(_CHUNK)).strip():
        raise row_error(path, number, "more text follows the end of the list. Keep one list.")


def _wrapped_items(path: Path, file: TextIO, expect: Collection[str]) -> list[str] | None:
    """The rows that the file's one object holds. None if the file is JSON Lines."""
    first, *others = islice(filter(str.strip, bounded_lines(file)), 3)
    is_indented = first.strip() == "{"
    if any(line.startswith("{") for line in others) and not first.rstrip().endswith(("[", ",")):
        return None
    file.seek(0)
    try:
        whole = _LENIENT.decode(file.read())
    except (ValueError, RecursionError) as error:
        if is_indented:
            raise AbsahubError(f"{path}: {_cause(error)}") from None
        return None  # perhaps a bad first line of many
    plain = {fold(key) for key, value in whole.items() if not isinstance(value, list | dict)}
    is_row = not whole or (plain & set(map(fold, expect)) if expect else plain)
    kinds = {key: type(v[0]) if v else None for key, v in whole.items() if isinstance(v, list)}
    of_objects = [key for key, kind in kinds.items() if kind is dict]
    if not is_row and (len(of_objects) == 1 or list(kinds.values()) == [str]):
        key = next(iter(of_objects or kinds))
        logger.info("%s: the rows are read from %r, and nothing else is.", path, key)
        return [json.dumps(item) for item in whole[key]]
    if is_indented or not (is_row or plain):
        raise AbsahubError(
            f"{path} is one object of {', '.join(map(repr, list(whole)[:5]))}, in which "
            "no single list holds the rows. Save a list of objects, [{...}, {...}], or one object "
            'on each line. In pandas, that is to_json(orient="records").'
        )
    return None
