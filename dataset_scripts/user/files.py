"""Where a user's dataset is (a file, a folder or a Hub repository), and each file's format."""

import json
import logging
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.corpora.declared import CORPORA
from absahub.dataset_scripts.readers.aspects import PLACEHOLDER
from absahub.errors import AbsahubError, unknown_name
from absahub.store.remote import is_hub_id
from absahub.tables import DATA_SUFFIXES, TABLE_SUFFIXES, Table, open_text
from absahub.tables.text_files import existing_file

logger = logging.getLogger(__name__)

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SHARD = re.compile(r"-\d+-of-\d+")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_TABBED = (".txt", ".tsv", ".tab")
_HEAD_LINES = 100  # the first may have no opinion
_LINE_FORMATS = {
    "oats": re.compile(r"""####\s*\[\s*[\[(]\s*(['"])[^'"]*\1\s*,\s*(['"])\w+\2\s*[\])]"""),
    "asqp": re.compile(r"""####\s*\[\s*[\[(]\s*['"]"""),
    "aste": re.compile(r"####\s*\[\s*[\[(]\s*[\[(]"),
    "acos": re.compile(r"""\t"?-?\d+,-?\d+ [^\t]{1,200} -?\d+,-?\d+"""),
}
_HASHED = re.compile(r"[^#].*####")


def split_files(name: str | os.PathLike[str]) -> dict[str, list[Path]]:
    """The files of each split. A lone file counts as train."""
    if is_hub_id(name):
        return _folder_files(_download(str(name)), str(name))
    path = Path(name).expanduser()
    if not name or (not os.path.lexists(path) and path.name == name and not path.suffix):
        error = unknown_name("dataset", str(name), CORPORA)
        raise AbsahubError(f"{error} Or give a file, a folder or a Hub id (owner/name).")
    return _folder_files(path, str(path)) if path.is_dir() else {"train": [path]}


def _folder_files(folder: Path, name: str) -> dict[str, list[Path]]:
    files = [
        file
        for place in (folder, folder / "data")
        for file in sorted(place.glob("*"))
        if file.is_file() and file.suffix.lower() in DATA_SUFFIXES and file.name[0] not in ".~"
    ]
    splits: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        words = re.findall(r"[a-z]+", file.stem.lower())
        if len(named := {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}) == 1:
            splits[named.pop()].append(file)
    if not splits:
        if len(files) == 1:
            return {"train": files}
        found = sorted(path.name for path in folder.glob("[!.]*"))
        raise AbsahubError(
            f"{name} has no files named for train, validation and test, such as train.csv; it "
            f"holds {', '.join(found[:10]) or 'nothing'}. Name them so, or give one file or folder."
        )
    for split, shards in splits.items():
        if len({_SHARD.sub("", str(shard.relative_to(folder))) for shard in shards}) > 1:
            raise AbsahubError(
                f"{name}: {shards[0].name} and {shards[-1].name} could both be the {split} split. "
                "Keep one in the folder."
            )
    if unread := [file.name for file in files if all(file not in s for s in splits.values())]:
        logger.warning("%s: not named for one split, so not read: %s.", name, ", ".join(unread))
    return dict(splits)


def _download(name: str) -> Path:
    """The repository's data files. The Hub's cache is by commit, so it cannot go stale."""
    from huggingface_hub import snapshot_download

    owner, repo, *folder = name.split("/")
    patterns = ["/".join([*folder, f"*{suffix}"]) for suffix in DATA_SUFFIXES]
    try:
        snapshot = snapshot_download(
            f"{owner}/{repo}", repo_type="dataset", allow_patterns=patterns
        )
    except Exception as error:  # the Hub's and its HTTP library's errors share no other base
        cause = str(error).strip().partition("\n")[0]
        raise AbsahubError(
            f"{name!r} is not a file or folder here, and could not be fetched as a Hub dataset "
            f"({cause}). Check the name and the connection; for a private one, run `hf auth login`."
        ) from error
    return Path(snapshot, *folder)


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
