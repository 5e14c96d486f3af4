"""Which format a user's file is in."""

import json
import re
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.readers.three_line import PLACEHOLDER
from absahub.tables import TABLE_SUFFIXES, Table, open_text
from absahub.tables.text_files import existing_file

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_TABBED = (".txt", ".tsv", ".tab")
_HEAD_LINES = 100  # the first may have no opinion
_LINE_FORMATS = {
    "asqp": re.compile(r"""####\s*\[\s*[\[(]\s*['"]"""),
    "aste": re.compile(r"####\s*\[\s*[\[(]\s*[\[(]"),
    "acos": re.compile(r"""\t"?-?\d+,-?\d+ [^\t]{1,200} -?\d+,-?\d+"""),
}
_HASHED = re.compile(r"[^#].*####")


def find_format(path: Path, encoding: str | None = None) -> str:
    """A key of `READERS`, or "table". By the file's name and, if need be, by how it begins."""
    suffix = existing_file(path).suffix.lower()
    if suffix == ".xml":
        return "semeval-xml"
    if suffix in TABLE_SUFFIXES and suffix not in (*_TABBED, *JSON_SUFFIXES):
        return "table"
    if suffix in (".xls", ".ods", ".zip", ".gz", ".arrow"):
        return "table"  # whose reader says what to save it as
    with open_text(path, encoding=encoding) as file:
        head = file.read(1 << 20).lstrip()
    if suffix in JSON_SUFFIXES:
        return _json_format(head)
    lines = [line for line in head.split("\n", _HEAD_LINES)[:_HEAD_LINES] if line.strip()] or [""]
    for name, pattern in _LINE_FORMATS.items():
        if any(map(pattern.search, lines)):
            return name
    if suffix in (".tsv", ".tab"):
        return "table"
    if all(map(_HASHED.match, lines)):  # with no opinions, or with broken ones
        return "aste"
    if PLACEHOLDER in lines[0] or suffix in (".raw", ".seg"):
        return "three-line"
    return "semeval-xml" if lines[0].startswith("<") and suffix != ".txt" else "table"


def is_semeval_json(table: Table) -> bool:
    is_json = table.path.suffix.lower() in JSON_SUFFIXES
    return is_json and {"sent_id", "opinions"} <= set(table.columns)


def _json_format(head: str) -> str:
    if {"sentence", "term"} <= _object_after(r'\{\s*"[^"]*"\s*:\s*', head).keys():
        return "arts"
    first = _object_after(r"\[?\s*", head)
    if {"raw_words", "quadruples"} <= first.keys():
        return "memd"
    is_tsa = "text" in first and isinstance(first.get("targets"), list)
    return "tsa" if is_tsa and re.search(r'"location"\s*:\s*\{', head) else "table"


def _object_after(opening: str, head: str) -> dict[str, Any]:
    if not (start := re.match(opening, head)):
        return {}
    try:
        found = json.JSONDecoder(strict=False).raw_decode(head, start.end())[0]
    except (ValueError, RecursionError):  # the table reader says what is wrong
        return {}
    return found if isinstance(found, dict) else {}
