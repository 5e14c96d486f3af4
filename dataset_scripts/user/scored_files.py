"""The gold and predicted files of `absahub score`."""

from pathlib import Path
from typing import NamedTuple

from absahub.dataset_scripts.conversion import as_opinions
from absahub.dataset_scripts.entries import Entry, to_sentence
from absahub.dataset_scripts.examples import to_example
from absahub.dataset_scripts.readers.semeval_json import read_semeval_json
from absahub.dataset_scripts.user.formats import JSON_SUFFIXES, find_format, is_semeval_json
from absahub.dataset_scripts.user.labels import unify_labels
from absahub.dataset_scripts.user.locating import locate_all
from absahub.dataset_scripts.user.reading import read_file
from absahub.dataset_scripts.user.streaming import open_rows
from absahub.errors import AbsahubError
from absahub.records import Sentence
from absahub.tables import open_table
from absahub.tables.columns import cell_text


class Instance(NamedTuple):
    id: str
    unit: str
    label: str


def read_opinions(path: Path, encoding: str | None) -> tuple[list[Sentence], bool]:
    """The sentences, and whether their ids are the file's own. Aspects come as opinions."""
    has_ids = False
    if find_format(path, encoding) == "table":
        if path.suffix.lower() not in (*JSON_SUFFIXES, ".parquet", ".pq"):
            return read_semeval_json(path, encoding=encoding), True
        table = open_table(path, encoding=encoding)
        if is_semeval_json(table) or not {"text", "opinions"} <= set(table.columns):
            return read_semeval_json(path, encoding=encoding), True
        has_ids = table.find_column("id") is not None
    entries = locate_all(read_file(path, {}, encoding)[0])
    unify_labels(entries, [])
    return [_with_opinions(entry) for entry in entries], has_ids


def _with_opinions(entry: Entry) -> Sentence:
    if entry.opinions is None:
        example = as_opinions(to_example(entry))
        entry.opinions, entry.unlabelled = example.opinions, example.unlabelled
    return to_sentence(entry)


def read_instances(path: Path, encoding: str | None) -> list[Instance]:
    """Of an ARTS file, but for those whose offsets miss their term."""
    entries = [
        entry for entry in locate_all(read_file(path, {}, encoding)[0]) if not entry.unusable
    ]
    if not entries:
        raise AbsahubError(f"{path} has no instance whose offsets select its term. Mend them.")
    return [Instance(e.id, e.unit or e.id, _folded(e.mentions[0].label)) for e in entries]


def read_labels(path: Path, encoding: str | None) -> dict[str, str]:
    """By id, from an ARTS file or from a table such as `absahub predict` writes."""
    rows = open_rows(path, encoding=encoding)
    id, label = rows.table.find_column("id"), rows.roles.get("label")
    if id is None or label is None:
        raise AbsahubError(
            f"{path} has the columns {', '.join(rows.columns)}. Predictions for ARTS need id and "
            "label, as `absahub predict` writes them with a classifier."
        )
    return {cell_text(r.values[id]): _folded(r.values[label]) for r in rows.table.strict()}


def _folded(label: object) -> str:
    return cell_text(label).strip().casefold()
