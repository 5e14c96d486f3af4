"""The one reader of prediction files, for `score`, `evaluate --predictions` and `compare`."""

import logging
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

from absahub.dataset_scripts.entries import Entry, fold_text, to_sentence
from absahub.dataset_scripts.examples import as_opinions, check_entry
from absahub.dataset_scripts.readers.semeval_json import read_semeval_json
from absahub.dataset_scripts.user.files import JSON_SUFFIXES, find_format, is_semeval_json
from absahub.dataset_scripts.user.labels import unify_labels
from absahub.dataset_scripts.user.locating import locate_all
from absahub.dataset_scripts.user.reading import read_file
from absahub.dataset_scripts.user.streaming import open_rows
from absahub.errors import AbsahubError
from absahub.records import Sentence
from absahub.tables import Table, open_table, open_text
from absahub.tables.columns import cell_text
from absahub.text.words import text_key

logger = logging.getLogger(__name__)

# What each example is about: a list for each of "text", "aspect" and "category" that is known.
Subjects = Mapping[str, Sequence[str]]


_MIN_SIMILARITY = 0.6  # of a text that another tool has respelt, as with -LRB- or $T$
_PREDICTED = ("prediction", "predictions", "predicted", "predicted_label", "pred", "y_pred")
_GOLD = ("gold", "gold_label", "reference", "true_label", "y_true", "input_label")
_EITHER = ("label", "labels", "polarity", "sentiment")
_SENTENCE = ("sentence_id", "text", "sentence")
_SUBJECTS = {
    "text": ("text", "sentence", "review"),
    "aspect": ("aspect", "aspect_term", "term"),
    "category": ("category", "aspect_category"),
}
_NESTED_SUFFIXES = (*JSON_SUFFIXES, ".parquet", ".pq")


@dataclass(frozen=True)
class Labels:
    """A system's label for each test aspect, in order, and what else its file says of those."""

    name: str
    predicted: list[str]
    gold: list[str] | None = None
    sentences: list[int] | None = None  # the sentence that each aspect is in
    ids: list[str] | None = None
    subjects: Subjects = field(default_factory=dict)


def holds_opinions(path: Path, encoding: str | None) -> bool:
    nested = path.suffix.lower() in _NESTED_SUFFIXES
    return nested and "opinions" in open_table(path, encoding=encoding).columns


def read_opinions(path: Path, encoding: str | None) -> tuple[list[Sentence], bool]:
    """The sentences, and whether their ids are the file's own. Aspects come as opinions."""
    has_ids = False
    if find_format(path, encoding) == "table":
        table = open_table(path, encoding=encoding) if holds_opinions(path, encoding) else None
        if table is None or is_semeval_json(table) or "text" not in table.columns:
            return read_semeval_json(path, encoding=encoding), True
        has_ids = table.find_column("id") is not None
    entries = locate_all(read_file(path, {}, encoding)[0])
    unify_labels(entries, [])
    return [_with_opinions(entry) for entry in entries], has_ids


def _with_opinions(entry: Entry) -> Sentence:
    if entry.opinions is None:
        example = as_opinions(check_entry(entry))
        entry.opinions, entry.unlabelled = example.opinions, example.unlabelled
    return to_sentence(entry)


def read_labels(
    path: Path, name: str, encoding: str | None, *, allow_blank: bool = False
) -> Labels:
    """From a table, an ARTS file, or a text file with one label on each line."""

    def label(value: object, row: int) -> str:
        if not (key := label_key(value)) and not allow_blank:
            raise AbsahubError(f"{path}, row {row}: the label is missing. Every example needs one.")
        return key

    known = (*_PREDICTED, *_GOLD, *_EITHER)
    table: Table | None
    if path.suffix.lower() == ".json" and find_format(path, encoding) == "arts":
        table = open_rows(path, encoding=encoding).table
    else:
        table = open_table(path, expect=known, encoding=encoding) if path.suffix else None
    if table is None or (len(table.columns) == 1 and not table.find_column(*known)):
        with open_text(path, encoding=encoding) as file:  # no header, so every line is a label
            lines = enumerate(file.read().rstrip().split("\n"), 1)
            return Labels(name, [label(line, number) for number, line in lines])
    predicted, either, gold = (table.find_column(*names) for names in (_PREDICTED, _EITHER, _GOLD))
    if predicted:
        gold = gold or either
    elif not (predicted := either or (None if table.columns[1:] else gold)):
        raise AbsahubError(
            f"{path} has the columns {', '.join(map(repr, table.columns[:12]))}, but no "
            "'prediction' or 'label'. Rename one, or give a file with one label on each line."
        )
    rows = list(table.strict())

    def texts(*names: str) -> list[str] | None:
        column = table.find_column(*names)
        return [cell_text(row.values[column]) for row in rows] if column else None

    groups = enumerate(groupby(texts(*_SENTENCE) or (), key=fold_text))
    subjects = {role: texts(*names) or [] for role, names in _SUBJECTS.items()}
    return Labels(
        name,
        predicted=[label(row.values[predicted], row.number) for row in rows],
        gold=[label(row.values[gold], row.number) for row in rows] if gold else None,
        sentences=[index for index, (_, group) in groups for _ in group] or None,
        ids=texts("id"),
        # A column without a letter holds ids.
        subjects={
            k: cells for k, cells in subjects.items() if any(map(str.isalpha, "".join(cells)))
        },
    )


def label_key(value: object) -> str:
    """One spelling for 1 and 1.0, and for positive and "Positive."."""
    label = " ".join(unicodedata.normalize("NFKC", "" if value is None else str(value)).split())
    return label.strip('"').casefold().removesuffix(".0").removesuffix(".")


def gold_labels(name: str, sentences: Sequence[Sentence], classes: Sequence[str]) -> Labels:
    """A test set, as the reference that a file is checked against."""
    gold = [label_key(classes[aspect["label"]]) for s in sentences for aspect in s["aspects"]]
    return Labels(name, gold, gold, subjects=subjects_of(sentences))


def subjects_of(sentences: Sequence[Sentence]) -> Subjects:
    """For each aspect."""
    rows = [(s["text"], aspect) for s in sentences for aspect in s["aspects"]]
    texts = {"text": [text for text, _ in rows]}
    if any(aspect.get("category") for _, aspect in rows):
        return texts | {"category": [aspect["category"] for _, aspect in rows]}
    return texts | {"aspect": [text[aspect["start"] : aspect["end"]] for text, aspect in rows]}


def are_unlike(a: str, b: str) -> bool:
    """Whether they cannot be spellings of one text. An empty cell contradicts nothing."""
    a, b = text_key(a)[:500], text_key(b)[:500]
    return bool(a and b) and SequenceMatcher(None, a, b, autojunk=False).ratio() < _MIN_SIMILARITY


def aligned_indices(file: Labels, reference: Labels, classes: Sequence[str]) -> list[int]:
    """The file's predictions as indices into `classes`, if its rows are the reference's."""
    remedy = "Give a label for each test aspect, in the test set's order."
    if len(file.predicted) != len(reference.predicted):
        raise AbsahubError(
            f"{file.name} has {len(file.predicted):,} labels, but {reference.name} has "
            f"{len(reference.predicted):,} aspects, so they are of different data. {remedy}"
        )

    def refuse(role: str, number: int, theirs: str, ours: str) -> AbsahubError:
        return AbsahubError(
            f"{file.name}: example {number} has the {role} {theirs[:60]!r}, but that of "
            f"{reference.name} has {ours[:60]!r}. {remedy}"
        )

    roles = [role for role in reference.subjects if role in file.subjects]
    for role in roles:
        known = set(map(text_key, reference.subjects[role]))
        pairs = zip(file.subjects[role], reference.subjects[role], strict=True)
        for number, (theirs, ours) in enumerate(pairs, 1):
            key, wanted = text_key(theirs), text_key(ours)
            if key and wanted and key != wanted and (key in known or are_unlike(theirs, ours)):
                raise refuse(role, number, theirs, ours)
    if file.gold and reference.gold:
        sides = (_class_indices(side.gold or (), classes, side.name) for side in (file, reference))
        for number, (a, b) in enumerate(zip(*sides, strict=True), 1):
            if a != b:
                raise refuse("gold label", number, classes[a], classes[b])
    elif not roles:
        logger.warning(
            f"{file.name} has no texts and no gold labels, so its order is taken on trust."
        )
    return _class_indices(file.predicted, classes, file.name)


def _class_indices(labels: Sequence[str], classes: Sequence[str], name: str) -> list[int]:
    """Labels may be the classes' names or, all of them, their positions."""
    indices = {label: index for index, label in enumerate(classes)}
    positions = {str(index): index for index in range(len(classes))}
    if set(labels) <= positions.keys() and not indices.keys() & positions.keys():
        meanings = ", ".join(f"{index} as {label}" for label, index in indices.items())
        logger.warning("%s has numbers for labels. Reading %s.", name, meanings)
        indices = positions
    if unknown := [label for label in labels if label not in indices]:
        raise AbsahubError(
            f"{name} has the label {unknown[0][:40]!r}, which this test set lacks. "
            f"Use only: {', '.join(classes[:20])}. `absahub evaluate` can be told what it "
            "means, with --label THEIRS=OURS."
        )
    return [indices[label] for label in labels]
