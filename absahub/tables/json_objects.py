"""JSON Lines, and a JSON list of objects, both read one object at a time."""

import json
import re
from collections.abc import Iterator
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
    row_error,
)
from absahub.tables.text_files import bounded_lines, find_encoding

MAX_DEPTH = 100
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Flatten it."
_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")


def open_json(path: Path) -> Table:
    encoding = find_encoding(path)
    with path.open(encoding=encoding) as file:
        start = file.read(_CHUNK).lstrip()
    if re.match(r"\{[ \t]*\n", start):
        raise AbsahubError(
            f"{path} holds an object spread over several lines. "
            "Save a list of objects, [{...}, {...}], or one object on each line."
        )

    def objects() -> Iterator[Row]:
        with path.open(encoding=encoding) as file:
            is_list = start.startswith("[")
            sources = _list_items(path, file) if is_list else bounded_lines(file)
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


def _list_items(path: Path, file: TextIO) -> Iterator[str]:
    """The source of each item. Past a syntax error the next cannot be found, so that is fatal."""
    buffer, position, number = "", 0, 1

    def refill() -> bool:
        nonlocal buffer, position
        more = file.read(max(_CHUNK, len(buffer) - position))
        buffer, position = buffer[position:] + more, 0
        return bool(more)

    def peek() -> str:
        nonlocal position
        while True:
            if space := _SPACE.match(buffer, position):
                position = space.end()
            if position < len(buffer) or not refill():
                return buffer[position : position + 1]

    peek()
    position += 1
    while peek() != "]":
        try:
            end = _SCANNER.raw_decode(buffer, position)[1]
        except RecursionError:
            raise row_error(path, number, _TOO_DEEP) from None
        except json.JSONDecodeError as error:
            if len(buffer) - position <= MAX_ROW_CHARACTERS and refill():
                continue
            cut_short = error.msg.startswith("Unterminated") or error.pos > len(buffer) - 10
            too_long = cut_short and len(buffer) - position > MAX_ROW_CHARACTERS
            raise row_error(path, number, TOO_LONG if too_long else _invalid(error)) from None
        yield buffer[position:end]
        position = end
        if peek() not in (",", "]"):
            raise row_error(path, number, "no ',' or ']' follows it. Is the file cut short?")
        position += peek() == ","
        number += 1
    position += 1
    if peek():
        raise row_error(path, number, "more text follows the end of the list. Keep one list.")
