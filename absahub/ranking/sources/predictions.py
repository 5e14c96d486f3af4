"""Predictions to compare: a stored run's, or a plain file of labels from another tool."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, groupby, pairwise
from pathlib import Path

from absahub.dataset_scripts import CORPORA, label_names, load_test_set
from absahub.errors import AbsahubError
from absahub.ranking.sources.loading import (
    is_result_file,
    locate_shipped,
    result_files,
    shipped_name,
)
from absahub.ranking.sources.order import Subjects, are_unlike, check_order, subjects_of
from absahub.ranking.sources.scores import Score, one_line, score_of_run
from absahub.store.remote import fetch_results, is_on_hub
from absahub.store.results import RESULT_FILE, read_result
from absahub.tables import open_table, open_text
from absahub.tasks.counting import LabelCounting

logger = logging.getLogger(__name__)

_PREDICTED = ("prediction", "predictions", "predicted", "predicted_label", "pred", "y_pred")
_GOLD = ("gold", "gold_label", "reference", "true_label", "y_true", "input_label")
_EITHER = ("label", "labels", "polarity", "sentiment")
_SENTENCE = ("sentence_id", "text", "sentence")
_SUBJECTS = {
    "text": ("text", "sentence", "review"),
    "aspect": ("aspect", "aspect_term", "term"),
    "category": ("category", "aspect_category"),
}


@dataclass(frozen=True)
class Predictions:
    """The lists have an item for each test aspect, in order. Other tasks have only `run`."""

    name: str
    predicted: list[str]
    gold: list[str] | None = None
    sentences: list[int] | None = None
    classes: list[str] | None = None
    run: Score | None = None
    subjects: Subjects = field(default_factory=dict)  # a result holds no text, so has none


def read_predictions(source: str | Path, encoding: str | None = None) -> Predictions:
    return _read(one_file(source), source, encoding)


def read_runs(source: str | Path, encoding: str | None = None) -> list[Predictions]:
    """One run or file of labels, or every run under a folder."""
    return [_read(file, source, encoding) for file in _files(source)[1]]


def one_file(source: str | Path) -> Path:
    """The result, or file of labels, that `source` stands for."""
    _, files = _files(source)
    if len(files) > 1:
        raise AbsahubError(several_runs(source))
    return files[0]


def several_runs(source: str | Path) -> str:
    path, files = _files(source)
    one = Path(source, files[0].parent.relative_to(path))
    return f"{source} holds {len(files)} runs. Give one, such as {one}."


def _files(source: str | Path) -> tuple[Path, list[Path]]:
    if shipped_name(source):
        path = locate_shipped(str(source))
    else:
        path = fetch_results(str(source)) if is_on_hub(source) else Path(source).expanduser()
    if not path.exists():
        raise AbsahubError(f"There is no {str(source)!r}. Give a run's folder or a file of labels.")
    if not path.is_dir():
        return path, [path]
    return path, [path / RESULT_FILE] if (path / RESULT_FILE).exists() else result_files(path)


def _read(path: Path, source: str | Path, encoding: str | None) -> Predictions:
    if is_result_file(path):
        return _read_run(path, one_line(source), shipped_name(source))
    return read_labels(path, one_line(source), encoding)


def _read_run(path: Path, name: str, shipped: str | None) -> Predictions:
    result = read_result(path)
    score = score_of_run(result, shipped or name, str(path))
    if score.counts is None:
        raise AbsahubError(f"{path} holds no scored predictions. Run `absahub evaluate` again.")
    if not isinstance(score.counts.counting, LabelCounting) or not result.references:
        return Predictions(name, [], run=score)
    classes = list(map(label_key, result.labels))
    return Predictions(
        name,
        predicted=[classes[label] for labels in result.predictions for label in labels],
        gold=[classes[label] for labels in result.references for label in labels],
        sentences=[index for index, labels in enumerate(result.references) for _ in labels],
        classes=classes,
        run=score,
    )


def read_labels(path: Path, name: str, encoding: str | None) -> Predictions:
    known = (*_PREDICTED, *_GOLD, *_EITHER)
    table = open_table(path, expect=known, encoding=encoding) if path.suffix else None
    if table is None or (len(table.columns) == 1 and not table.find_column(*known)):
        with open_text(path, encoding=encoding) as file:  # no header, so every line is a label
            lines = enumerate(file.read().rstrip().split("\n"), 1)
            return Predictions(name, [_label(line, path, number) for number, line in lines])
    gold = table.find_column(*_GOLD)
    if predicted := table.find_column(*_PREDICTED):
        gold = gold or table.find_column(*_EITHER)
    elif not (
        predicted := table.find_column(*_EITHER) or (gold if not table.columns[1:] else None)
    ):
        raise AbsahubError(
            f"{path} has the columns {', '.join(map(repr, table.columns[:12]))}, but no "
            "'prediction' or 'label'. Rename one, or give a file with one label on each line."
        )
    rows = list(table.strict())
    sentences = None
    if sentence := table.find_column(*_SENTENCE):
        stretches = groupby(rows, key=lambda row: row.values[sentence])
        sentences = [index for index, (_, stretch) in enumerate(stretches) for _ in stretch]

    def labels(column: str) -> list[str]:
        return [_label(row.values[column], path, row.number) for row in rows]

    subjects = {}
    for role, names in _SUBJECTS.items():
        if column := table.find_column(*names):
            cells = ["" if (cell := row.values[column]) is None else str(cell) for row in rows]
            if any(map(str.isalpha, "".join(cells))):  # or else they are ids
                subjects[role] = cells
    gold_labels = labels(gold) if gold else None
    return Predictions(name, labels(predicted), gold_labels, sentences, subjects=subjects)


def label_key(value: object) -> str:
    """One spelling for 1 and 1.0, and for positive and "Positive."."""
    label = one_line("" if value is None else value).strip('"').casefold()
    return unicodedata.normalize("NFKC", label).removesuffix(".0").removesuffix(".")


def _label(value: object, path: Path, row: int) -> str:
    if not (label := label_key(value)):
        raise AbsahubError(f"{path}, row {row}: the label is missing. Every example needs one.")
    return label


def class_indices(labels: Sequence[str], classes: Sequence[str], name: str) -> list[int]:
    """Labels may be the classes' names or, all of them, their positions."""
    indices = {label: index for index, label in enumerate(classes)}
    positions = {str(index): index for index in range(len(classes))}
    if set(labels) <= positions.keys() and not indices.keys() & positions.keys():
        meanings = ", ".join(f"{index} as {label}" for label, index in indices.items())
        logger.warning("%s has numbers for labels. Reading %s.", name, meanings)
        indices = positions
    if strays := [label for label in labels if label not in indices]:
        raise AbsahubError(
            f"{name} has the label {strays[0][:40]!r}, which this test set lacks. "
            f"Use only: {', '.join(classes[:20])}."
        )
    return [indices[label] for label in labels]


def check_same_order(files: Sequence[Predictions]) -> None:
    """Refuse a file whose texts contradict another's, or a run's. All are of one length."""
    worded = [file for file in files if file.subjects]
    for first, second in combinations(worded, 2):
        check_order(second.name, second.subjects, first.name, first.subjects)
    run = next((file for file in files if file.run), None)
    if run is None or not worded:
        return
    expected = _test_subjects(run)
    for file in worded:
        if expected:
            check_order(file.name, file.subjects, run.name, expected)
        else:
            _check_sentences(file, run)


def _test_subjects(side: Predictions) -> Subjects | None:
    """From the corpus that the run names, if its labels show it to be the run's test set."""
    assert side.run
    if side.run.dataset not in CORPORA:
        return None
    try:
        test = load_test_set(side.run.dataset, side.run.task)
    except AbsahubError as error:
        logger.info(f"The texts of {side.run.dataset} could not be read: {error}")
        return None
    sentences, classes = test.to_list(), label_names(test)
    gold = [label_key(classes[aspect["label"]]) for s in sentences for aspect in s["aspects"]]
    return subjects_of(sentences) if gold == side.gold else None


def _check_sentences(file: Predictions, run: Predictions) -> None:
    """Without its texts, a run still tells which aspects share one."""
    rows = zip(run.sentences or (), file.subjects.get("text", ()), strict=False)
    for number, ((sentence, text), (following, next_text)) in enumerate(pairwise(rows), 1):
        if sentence == following and are_unlike(text, next_text):
            raise AbsahubError(
                f"{file.name}: examples {number} and {number + 1} have different texts, but in "
                f"{run.name} they are of one sentence. Give the examples in the test set's order."
            )
    logger.info(
        f"The test texts of {run.name} are not at hand, so those of {file.name} were checked only "
        "in part. `absahub evaluate --predictions` checks them all."
    )
