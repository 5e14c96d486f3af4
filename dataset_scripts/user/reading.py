"""Reading a user's own training data."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.examples import Source, check_entry
from absahub.dataset_scripts.readers import READERS
from absahub.dataset_scripts.readers.aspects import read_three_line
from absahub.dataset_scripts.readers.check_sheet import is_check_sheet, read_checked_entries
from absahub.dataset_scripts.readers.semeval_json import read_semeval_entries
from absahub.dataset_scripts.readers.semeval_xml import read_semeval_categories, read_semeval_xml
from absahub.dataset_scripts.readers.themes import list_column, list_entries
from absahub.dataset_scripts.user.files import (
    SPLIT_NAMES,
    find_format,
    is_semeval_json,
    split_files,
)
from absahub.dataset_scripts.user.labels import unify_labels, warn_of_stray_labels
from absahub.dataset_scripts.user.locating import locate_all
from absahub.dataset_scripts.user.quoted_records import quoted_column, quoted_entries
from absahub.dataset_scripts.user.table_entries import (
    nested_column,
    stored_label_names,
    table_entries,
)
from absahub.errors import AbsahubError
from absahub.tables import open_table
from absahub.tables.columns import expected_headers, find_roles, require
from absahub.text.opinion_graphs import ROLES

logger = logging.getLogger(__name__)


def read_user_data(
    name: str | os.PathLike[str], columns: Mapping[str, str], encoding: str | None = None
) -> Source:
    files = split_files(name)
    entries: dict[str, list[Entry]] = defaultdict(list)
    stored: list[str] = []
    for split, paths in files.items():
        read = [read_file(path, columns, encoding) for path in paths]
        stored += [label for _, labels, _ in read for label in labels if label not in stored]
        rows = (entry for file_entries, _, _ in read for entry in file_entries)
        entries[split] = locate_all(_by_sentence(rows) if read[0][2] else rows)
    if list(files) == ["train"]:
        entries = _by_split_column(entries["train"])

    everything = [entry for split in entries.values() for entry in split]
    structured = {entry.opinions is not None for entry in everything}
    if len(structured) != 1:
        cause = "mixes files of aspects with files of opinions" if structured else "has no rows"
        raise AbsahubError(f"{name} {cause}. Give labelled examples of one task.")
    labels = unify_labels(everything, stored)
    warn_of_stray_labels(everything)
    if labels:
        logger.info("%s: the labels are %s.", name, ", ".join(labels))
    if labels and all(label.isdigit() for label in labels):
        logger.warning(
            "%s: the labels are the numbers %s, and predictions will call them so. For names, "
            "write names in the file, or save a ClassLabel as Parquet, which keeps them.",
            name,
            ", ".join(labels[:10]),
        )
    tasks = (_opinion_task(everything),) if structured.pop() else ("aspect", "tagging")
    if any(entry.unit for entry in everything):  # ARTS marks one of a sentence's aspects
        tasks = ("aspect",)
    if any(mention.category for entry in everything for mention in entry.mentions):
        logger.info("%s has categories in place of aspect terms.", name)
        tasks = ("aspect", "themes")
    return Source(
        {split: list(map(check_entry, entries[split])) for split in entries},
        labels,
        tasks,
        [path for paths in files.values() for path in paths],
    )


def read_file(
    path: Path, columns: Mapping[str, str], encoding: str | None = None
) -> tuple[Iterable[Entry], list[str], bool]:
    """The entries, any label names stored with them, and whether each is only one aspect."""
    match find_format(path, encoding):
        case "semeval-xml":
            return _read_xml(path, encoding), [], False
        case "three-line":
            return read_three_line(path, encoding), [], True
        case format if format != "table":
            return _as_marked(list(READERS[format](path, encoding))), [], False
    table = open_table(path, expect=expected_headers(columns), encoding=encoding)
    if is_semeval_json(table):
        return read_semeval_entries(path, encoding), [], False
    if is_check_sheet(table):
        return read_checked_entries(table), [], True
    if column := quoted_column(table, columns):
        return _as_marked(list(quoted_entries(table, column, columns))), [], False
    roles = find_roles(table, columns)
    if "aspect" not in roles and (lists := list_column(table, columns.get("label"))):
        return list_entries(table, roles["text"], lists), [], False
    flat = not any(nested_column(table, roles, name) for name in ("aspects", "opinions"))
    if flat:
        require(
            table, roles, *(["label"] if {"end", "category"} & set(roles) else ["aspect", "label"])
        )
    return table_entries(table, roles), stored_label_names(table, roles), flat


def _opinion_task(entries: list[Entry]) -> str:
    opinions = [opinion for entry in entries for opinion in entry.quoted or entry.opinions or ()]
    if any(opinion.get("category") for opinion in opinions):
        return "quad" if any(o["target"] or o["expression"] for o in opinions) else "themes"
    return "triplet" if any(entry.unlabelled for entry in entries) else "structured"


def _as_marked(entries: list[Entry]) -> list[Entry]:
    """A file may mark implicit opinions although the corpora of its format do not."""
    opinions = [opinion for entry in entries for opinion in entry.opinions or ()]
    marked = {f"implicit_{role}" for role in ROLES if not all(o[role] for o in opinions)}
    for entry in entries:
        entry.unlabelled = entry.unlabelled and [k for k in entry.unlabelled if k not in marked]
    return entries


def _read_xml(path: Path, encoding: str | None) -> list[Entry]:
    """Its terms or, where it has none, its categories."""
    entries = list(read_semeval_xml(path, encoding))
    if any(entry.problem or any(mention.term for mention in entry.mentions) for entry in entries):
        return entries
    return list(read_semeval_categories(path, encoding))


def _by_sentence(rows: Iterable[Entry]) -> Iterable[Entry]:
    """Gather the rows that share a text, wherever they stand."""
    sentences: dict[tuple[str, str | None], Entry] = {}
    for row in rows:
        if row.problem:
            yield row
        elif (first := sentences.setdefault((row.text, _own_split(row)), row)) is not row:
            first.mentions += row.mentions
    yield from sentences.values()


def _own_split(entry: Entry) -> str | None:
    return SPLIT_NAMES.get((entry.split or "").strip().lower())


def _by_split_column(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Honour a column named `split`, if it names splits."""
    if not any(map(_own_split, entries)):
        return {"train": entries}
    splits = defaultdict(list)
    for entry in entries:
        if not (split := _own_split(entry)):
            raise AbsahubError(
                f"{entry.where}: the split is {entry.split!r}. Write train, validation or test."
            )
        splits[split].append(entry)
    return splits
