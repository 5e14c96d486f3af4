"""Two systems on the same test sentences: exact McNemar and a paired bootstrap."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from absahub.errors import AbsahubError
from absahub.ranking.measures import TIME, TITLES, heading, number
from absahub.ranking.sources.predictions import Predictions, class_indices, read_predictions
from absahub.ranking.sources.scores import Counts
from absahub.ranking.statistics.bootstrap import (
    interval,
    resample,
    two_sided_p,
)
from absahub.ranking.statistics.cells import RESAMPLES, Cell, build_cells, find_variant, mean
from absahub.ranking.statistics.outcome import FORMAT_VERSION
from absahub.ranking.statistics.procedure import check_options
from absahub.ranking.statistics.significance import mcnemar
from absahub.ranking.statistics.wording import notes, p_is, p_value
from absahub.ranking.text_table import Entry, Table
from absahub.tasks import DEFAULT_TASK
from absahub.tasks.counting import LabelCounting

logger = logging.getLogger(__name__)

_MOST_CLASSES = 50


@dataclass(frozen=True)
class Difference:
    """A minus B on one metric and test set. The bootstrap needs the predictions of both."""

    a: float
    b: float
    difference: float
    interval: tuple[float, float] | None = None
    p: float | None = None


@dataclass(frozen=True)
class McNemar:
    only_a: int  # aspects that only A gets right
    only_b: int
    p: float


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    alpha: float
    resamples: int
    sentences: int
    metrics: Mapping[str, Difference]
    mcnemar: McNemar | None  # only where each example has one label
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in `absahub compare --json`."""
        return {"format_version": FORMAT_VERSION, **asdict(self), "verdict": self.verdict()}

    def verdict(self) -> list[str]:
        sentences = []
        for name, metric in self.metrics.items():
            test, p = "paired bootstrap", metric.p
            if name == "accuracy" and self.mcnemar:
                test, p = "exact McNemar", self.mcnemar.p
            assert p is not None
            points, evidence = number(name, abs(metric.difference)), f"{test}, {p_is(p)}"
            if p < self.alpha:
                leader = self.a if metric.difference > 0 else self.b
                finding = f"{leader} is significantly better, by {points} points"
            else:
                finding = f"the difference of {points} points is not significant"
            sentences.append(f"On {TITLES[name]}, {finding} ({evidence}).")
        return [*sentences, "These tests cover the choice of test sentences, not that of the seed."]

    def tables(self) -> list[Table]:
        header = ["Metric", "A", "B", "A − B", f"{100 * (1 - self.alpha):g}% interval", "p"]
        rows = [
            [Entry(heading(name)), *difference_row(name, d)] for name, d in self.metrics.items()
        ]
        caption = f"A is {self.a} and B is {self.b}."
        title = f"Paired bootstrap (%), {self.resamples:,} draws of {self.sentences:,} sentences"
        tables = [Table(title, header, rows, caption)]
        if test := self.mcnemar:
            row = [Entry(str(test.only_a)), Entry(str(test.only_b)), Entry(p_value(test.p))]
            header = ["Only A is right", "Only B is right", "p"]
            tables.append(Table("Exact McNemar test", header, [row], text_columns=()))
        return tables


def difference_row(metric: str, found: Difference) -> list[Entry]:
    """A, B, their difference, its interval and p."""
    return [
        Entry(number(metric, found.a)),
        Entry(number(metric, found.b)),
        Entry(number(metric, found.difference, signed=True)),
        Entry(" to ".join(number(metric, bound, signed=True) for bound in found.interval or ())),
        Entry("" if found.p is None else p_value(found.p)),
    ]


def compare(
    a: str | Path,
    b: str | Path,
    *,
    gold: str | Path | None = None,
    alpha: float = 0.05,
    resamples: int = 10_000,
    encoding: str | None = None,
) -> Comparison:
    """Compare two runs or files of labels. Two plain files need `gold`, or such a column."""
    check_options(alpha)
    if not 2 / alpha <= resamples <= 10_000_000:
        raise AbsahubError(
            f"--resamples is {resamples}. At alpha {alpha:g}, give {2 / alpha:,.0f} to 10,000,000."
        )
    sides = [read_predictions(a, encoding), read_predictions(b, encoding)]
    _check_same_test_set(*sides)
    runs = [side.run for side in sides if side.run]
    test = None
    counts = [run.counts for run in runs if run.counts]
    if all(isinstance(run.counting, LabelCounting) for run in counts):
        counts, test = _label_counts(
            sides, None if gold is None else read_predictions(gold, encoding)
        )
    if len(counts[0].by_sentence) != len(counts[1].by_sentence):
        raise AbsahubError(f"{a} and {b} differ in their number of sentences. Run both again.")
    cells = [
        replace(build_cells([replace(side.run, counts=None)])[0], variant=side.name)
        for side in sides
        if side.run
    ]
    return Comparison(
        a=sides[0].name,
        b=sides[1].name,
        alpha=alpha,
        resamples=resamples,
        sentences=len(counts[0].by_sentence),
        metrics=_differences([counts[0]], [counts[1]], alpha, resamples),
        mcnemar=test,
        notes=notes(cells),
    )


def _check_same_test_set(a: Predictions, b: Predictions) -> None:
    tasks = [side.run.task if side.run else DEFAULT_TASK for side in (a, b)]
    if tasks[0] != tasks[1]:
        raise AbsahubError(
            f"{a.name} is of the {tasks[0]} task and {b.name} of the {tasks[1]} task. "
            f"Compare two of the same task; a plain file of labels is of the {DEFAULT_TASK} task."
        )
    if a.run and b.run and a.run.test_fingerprint != b.run.test_fingerprint:
        first, second = (f"{run.dataset}, test {run.test_fingerprint}" for run in (a.run, b.run))
        raise AbsahubError(
            f"{a.name} ({first}) and {b.name} ({second}) were scored on different data. "
            "Score both on one test set with `absahub evaluate`."
        )


def _label_counts(
    sides: Sequence[Predictions], gold_file: Predictions | None
) -> tuple[list[Counts], McNemar]:
    files = (
        [*sides, replace(gold_file, gold=gold_file.gold or gold_file.predicted)]
        if gold_file
        else [*sides]
    )
    files.sort(key=lambda file: (file.run is None, file.gold is None))
    key = files[0]
    if not key.gold:
        raise AbsahubError(
            f"Neither {sides[0].name} nor {sides[1].name} has the right labels. "
            "Give them with --gold FILE, or in a column named 'gold'."
        )
    classes = key.classes or sorted(set(key.gold))
    if not key.classes and len(classes) > _MOST_CLASSES:
        raise AbsahubError(f"{key.name} has {len(classes)} different labels. Is it the right file?")
    gold = class_indices(key.gold, classes, key.name)
    for file in files[1:]:
        _check_aligned(file, key, gold, classes)
    sentences = next((file.sentences for file in files if file.sentences), range(len(gold)))
    predicted = [class_indices(side.predicted, classes, side.name) for side in sides]
    right_a, right_b = np.equal(predicted, gold)
    only_a, only_b = int((right_a & ~right_b).sum()), int((right_b & ~right_a).sum())
    counting = LabelCounting()
    counts = [
        Counts(counting, counting.of_labels(sentences, gold, labels, len(classes)))
        for labels in predicted
    ]
    return counts, McNemar(only_a, only_b, mcnemar(only_a, only_b))


def _check_aligned(
    file: Predictions, key: Predictions, gold: list[int], classes: list[str]
) -> None:
    remedy = "so they are of different data. Give a label for each test aspect, in the same order."
    if len(file.predicted) != len(gold):
        raise AbsahubError(
            f"{file.name} has {len(file.predicted)} labels and {key.name} has {len(gold)}, {remedy}"
        )
    if file.gold is None:
        logger.info("%s has no gold labels, so its order is taken on trust.", file.name)
    elif (differ := np.not_equal(class_indices(file.gold, classes, file.name), gold)).any():
        raise AbsahubError(
            f"{file.name} and {key.name} disagree on the gold label of example "
            f"{differ.argmax() + 1}, {remedy}"
        )


def _differences(
    a: Sequence[Counts], b: Sequence[Counts], alpha: float, resamples: int
) -> dict[str, Difference]:
    draws_a, draws_b = resample([a, b], resamples)
    differences = {}
    for name in draws_a:
        first, second = (mean([counts.observed()[name] for counts in side]) for side in (a, b))
        draws = draws_a[name] - draws_b[name]
        bounds, p = interval(draws, alpha), two_sided_p(draws)
        differences[name] = Difference(first, second, round(first - second, 12), bounds, p)
    return differences


def compare_cells(
    cells: Sequence[Cell], a: str, b: str, *, alpha: float = 0.05
) -> dict[str, dict[str, Difference]]:
    """Two methods on each data set that they share: by data set, then by metric.

    The difference is between the means over seeds. For a test across the data sets, rank the two
    methods' cells with `against=a`.
    """
    first, second = (
        {cell.dataset: cell for cell in cells if cell.variant == variant}
        for variant in (find_variant(cells, a), find_variant(cells, b))
    )
    compared = {}
    for dataset in sorted(first.keys() & second.keys()):
        x, y = first[dataset], second[dataset]
        compared[dataset] = {
            name: Difference(value, y.means[name], round(value - y.means[name], 12))
            for name, value in x.means.items()
            if name in y.means and (name != TIME or x.hardware == y.hardware)
        }
        if x.counts and y.counts:
            compared[dataset] |= _differences(x.counts, y.counts, alpha, RESAMPLES)
    return compared
