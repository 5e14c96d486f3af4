"""Which format a user's file is in."""

from pathlib import Path
from typing import Literal

from absahub.dataset_scripts.readers.three_line import PLACEHOLDER
from absahub.tables import TABLE_SUFFIXES, Table, open_text
from absahub.tables.text_files import existing_file


def find_format(path: Path) -> Literal["semeval-xml", "three-line", "table"]:
    """By the file's name or, where that does not settle it, by its first line."""
    suffix = existing_file(path).suffix.lower()
    if suffix == ".xml":
        return "semeval-xml"
    if suffix in TABLE_SUFFIXES and suffix != ".txt":
        return "table"
    if suffix in (".xls", ".ods", ".zip", ".gz", ".arrow"):
        return "table"  # whose reader says what to save it as
    with open_text(path) as file:
        first_line = file.read(1 << 20).lstrip().partition("\n")[0]
    if PLACEHOLDER in first_line or suffix in (".raw", ".seg"):
        return "three-line"
    return "semeval-xml" if first_line.startswith("<") and suffix != ".txt" else "table"


def is_semeval_json(table: Table) -> bool:
    is_json = table.path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return is_json and {"sent_id", "opinions"} <= set(table.columns)
