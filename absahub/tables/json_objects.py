"""JSON Lines, and a JSON list, bare or wrapped in an object, read one row at a time."""

import json
import logging
import re
from collections.abc import Collection, Iterator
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
from absahub.tables.text_files import bounded_lines, find_encoding

logger = logging.getLogger(__name__)

MAX_DEPTH = 100
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Flatten it."
_CHUNK = 1 << 16
_NOT_SPACE = re.compile(r"\S")


def open_json(path: Path, expect: Collection[str] = (), encoding: str | None = None) -> Table:
    encoding = find_encoding(path, encoding)
    with path.open(encoding=encoding) as file:
        reader = _Reader(path, file)
        opening = reader.peek()
        wrapper = _key_of_rows(reader, expect) if opening == "{" else None

    def objects() -> Iterator[Row]:
        with path.open(encoding=encoding) as file:
            is_list = opening == "[" or wrapper is not None
            sources = _Reader(path, file).rows(wrapper) if is_list else bounded_lines(file)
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
    except json.JSONDecodeError as error:
        problem = _invalid(error)
    except RecursionError:
        problem = _TOO_DEEP
    except UnicodeEncodeError:
        problem = r"a \u escape in it is half of a character. Complete or remove it."
    except ValueError as error:
        problem = str(error)
    return Row(number, {}, problem, source)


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
_SCANNER = json.JSONDecoder(parse_int=str, strict=False)  # only finds where an item ends


def _nests_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)


def _invalid(error: json.JSONDecodeError) -> str:
    near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
    return f"it is not valid JSON near {near!r} ({error.msg.removesuffix(' at')}). Mend it."


def _key_of_rows(reader: "_Reader", expect: Collection[str]) -> str | None:
    """Where the file's one object keeps its rows. None if the object is a row itself."""
    spread = re.match(r"\{[ \t]*\n", reader.buffer[reader.position :])
    openings: dict[str, str] = {}  # of each key's value, and of a list's first item
    try:
        for key in islice(reader.keys(), MAX_COLUMNS):
            openings[key] = reader.peek()
            for source in reader.items() if openings[key] == "[" else [reader.value()]:
                openings[key] = (openings[key] + source[0])[:2]
        alone = not reader.peek()
    except AbsahubError:
        if spread:
            raise
        return None  # perhaps a bad first line of many
    plain = {fold(key) for key, opening in openings.items() if opening[0] not in "[{"}
    is_row = not alone or not openings or (plain & set(map(fold, expect)) if expect else plain)
    if not is_row:
        lists = [key for key, opening in openings.items() if opening[0] == "["]
        of_objects = [key for key in lists if openings[key] == "[{"]
        if len(of_objects) == 1 or [openings[key] for key in lists] == ['["']:
            key = (of_objects or lists)[0]
            logger.info("%s: the rows are read from %r, and nothing else is.", reader.path, key)
            return key
    if spread or not (is_row or plain):
        raise AbsahubError(
            f"{reader.path} is one object of {', '.join(map(repr, list(openings)[:5]))}, in which "
            "no single list holds the rows. Save a list of objects, [{...}, {...}], or one object "
            'on each line. In pandas, that is to_json(orient="records").'
        )
    return None


class _Reader:
    """Walks a list or an object, and leaves each value in it to `json`.

    ijson would refuse the NaN that Python writes for an empty cell, and a tab in a text.
    """

    def __init__(self, path: Path, file: TextIO) -> None:
        self.path, self.file, self.buffer, self.position, self.row = path, file, "", 0, 1

    def _refill(self) -> bool:
        more = self.file.read(max(_CHUNK, len(self.buffer) - self.position))
        self.buffer, self.position = self.buffer[self.position :] + more, 0
        return bool(more)

    def peek(self) -> str:
        while not (found := _NOT_SPACE.search(self.buffer, self.position)):
            self.position = len(self.buffer)
            if not self._refill():
                return ""
        self.position = found.start()
        return found[0]

    def value(self) -> str:
        """The next value's source. Past a syntax error none can be found, so that is fatal."""
        self.peek()
        while True:
            left = len(self.buffer) - self.position
            try:
                end = _SCANNER.raw_decode(self.buffer, self.position)[1]
            except RecursionError:
                raise row_error(self.path, self.row, _TOO_DEEP) from None
            except json.JSONDecodeError as error:
                if left <= MAX_ROW_CHARACTERS and self._refill():
                    continue
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.buffer) - 10
                cause = TOO_LONG if cut and left > MAX_ROW_CHARACTERS else _invalid(error)
                raise row_error(self.path, self.row, cause) from None
            source = self.buffer[self.position : end]
            may_go_on = end > len(self.buffer) - 3 and left <= MAX_ROW_CHARACTERS  # a number may
            if not (may_go_on and self._refill()):
                self.position += len(source)
                return source

    def _members(self, closing: str) -> Iterator[None]:
        self.peek()
        self.position += 1
        while self.peek() != closing:
            yield
            if self.peek() not in (",", closing):
                cause = f"no ',' or '{closing}' follows it. Is the file cut short?"
                raise row_error(self.path, self.row, cause)
            self.position += self.peek() == ","
        self.position += 1

    def items(self) -> Iterator[str]:
        for number, _ in enumerate(self._members("]"), 1):
            self.row = number
            yield self.value()

    def keys(self) -> Iterator[str]:
        """The caller reads each one's value."""
        for _ in self._members("}"):
            key = self.value()
            if not key.startswith('"') or self.peek() != ":":
                raise row_error(self.path, self.row, f"{key[:40]} is not a key. Mend it.")
            self.position += 1
            yield _SCANNER.decode(key)

    def rows(self, wrapper: str | None) -> Iterator[str]:
        """The items of the list, or of that under `wrapper`. A list of strings is one of texts."""
        for key in [None] if wrapper is None else self.keys():
            texts = None
            for source in self.items() if self.peek() == "[" else [self.value()]:
                texts = source.startswith('"') if texts is None else texts
                if key == wrapper:
                    yield f'{{"text": {source}}}' if texts else source
        if self.peek():
            cause = "more text follows the end of the list. Keep one list."
            raise row_error(self.path, self.row + 1, cause)
