"""Two systems on the same test sentences: each as one run or as several seeds."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from absahub.errors import AbsahubError
from absahub.ranking.measures import TIME, TITLES, heading, number
from absahub.ranking.sources.predictions import (
    Predictions,
    check_same_order,
    class_indices,
    read_predictions,
    read_runs,
    several_runs,
)
from absahub.ranking.sources.scores import Counts
from absahub.ranking.statistics.cells import RESAMPLES, Cell, build_cells, find_variant
from absahub.ranking.statistics.differences import Difference, differences
from absahub.ranking.statistics.outcome import FORMAT_VERSION
from absahub.ranking.statistics.procedure import check_options
from absahub.ranking.statistics.scales import mixes_scales
from absahub.ranking.statistics.wording import counted, listed, notes, p_is, p_value
from absahub.ranking.text_table import Entry, Table
from absahub.stats.significance import mcnemar
from absahub.tasks import DEFAULT_TASK
from absahub.tasks.counting import LabelCounting

logger = logging.getLogger(__name__)

_MOST_CLASSES = 50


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
    mcnemar: McNemar | None  # only where each example has one label, and each side is one run
    notes: list[str]
    seeds: tuple[int, int] = (1, 1)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in `absahub compare --json`."""
        return {"format_version": FORMAT_VERSION, **asdict(self), "verdict": self.verdict()}

    def verdict(self) -> list[str]:
        sentences = []
        for name, metric in self.metrics.items():
            test, p = self._test, metric.p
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
        return [*sentences, self._scope()]

    @property
    def _test(self) -> str:
        return "paired bootstrap" if self.seeds == (1, 1) else "t-test over seeds and sentences"

    def _scope(self) -> str:
        if self.seeds == (1, 1):
            return (
                "These tests cover the choice of test sentences, not that of the seed. "
                "To cover both, give two folders that each hold a method's seeds."
            )
        scope = "These tests cover the choice of both the test sentences and the seeds."
        if 1 in self.seeds:
            lone = (self.a, self.b)[self.seeds.index(1)]
            scope += f" {lone} has one run, which is taken to vary as much as the other's do."
        return scope + " With under three seeds a side, p is rough." * (min(self.seeds) < 3)

    def tables(self) -> list[Table]:
        header = ["Metric", "A", "B", "A − B", f"{100 * (1 - self.alpha):g}% interval", "p"]
        rows = [
            [Entry(heading(name)), *difference_row(name, d)] for name, d in self.metrics.items()
        ]
        caption = f"A is {self.a} and B is {self.b}."
        draws = f"{self.resamples:,} draws of {self.sentences:,} sentences"
        title = f"Paired bootstrap (%), {draws}"
        if self.seeds != (1, 1):
            title = f"Means over seeds (%), with {draws}"
            caption += " A has {} and B has {}.".format(*(counted(n, "run") for n in self.seeds))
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
    """Compare two runs, folders of one method's seeds, or files of labels.

    Two plain files need `gold`, or such a column.
    """
    check_options(alpha)
    if not 2 / alpha <= resamples <= 10_000_000:
        raise AbsahubError(
            f"--resamples is {resamples}. At alpha {alpha:g}, give {2 / alpha:,.0f} to 10,000,000."
        )
    groups = [read_runs(source, encoding) for source in (a, b)]
    cells = [
        _one_cell(source, group) if group[0].run else None
        for source, group in zip((a, b), groups, strict=True)
    ]
    sides = [group[0] for group in groups]
    check_same_test_set(*sides)
    test, counts = None, [cell.counts for cell in cells if cell]
    if all(isinstance(runs[0].counting, LabelCounting) for runs in counts):
        plain, test = _label_counts(
            sides, None if gold is None else read_predictions(gold, encoding)
        )
        counts = [cell.counts if cell else (one,) for cell, one in zip(cells, plain, strict=True)]
    first, second = counts
    if len(first[0].by_sentence) != len(second[0].by_sentence):
        raise AbsahubError(f"{a} and {b} differ in their number of sentences. Run both again.")
    return Comparison(
        a=sides[0].name,
        b=sides[1].name,
        alpha=alpha,
        resamples=resamples,
        sentences=len(first[0].by_sentence),
        metrics=differences(first, second, alpha, resamples),
        mcnemar=test if len(first) == len(second) == 1 else None,
        notes=notes([cell for cell in cells if cell]),
        seeds=(len(first), len(second)),
    )


def _one_cell(source: str | Path, group: Sequence[Predictions]) -> Cell:
    """The runs of one source, which may differ only in their seeds."""
    name, runs = group[0].name, [side.run for side in group if side.run]
    tasks = sorted({run.task for run in runs})
    cells = [cell for task in tasks for cell in build_cells(runs, task, intervals=False)]
    if len(cells) > 1:
        found = listed([f"{cell.variant} on {cell.dataset}" for cell in cells], 3)
        raise AbsahubError(
            f"{several_runs(source)} A folder of one method's seeds will also do, but these differ "
            f"in more than their seeds: {found}. `absahub rank` takes them all."
        )
    return replace(cells[0], variant=name)


def check_same_test_set(a: Predictions, b: Predictions) -> None:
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
    check_same_order(files)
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
        if not (file.subjects and (key.run or key.subjects)):
            logger.info("%s has no gold labels, so its order is taken on trust.", file.name)
    elif (differ := np.not_equal(class_indices(file.gold, classes, file.name), gold)).any():
        raise AbsahubError(
            f"{file.name} and {key.name} disagree on the gold label of example "
            f"{differ.argmax() + 1}, {remedy}"
        )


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
            if name in y.means
            and (name != TIME or x.hardware == y.hardware)
            and not mixes_scales([x, y], name, dataset)
        }
        if x.counts and y.counts:
            compared[dataset] |= differences(x.counts, y.counts, alpha, RESAMPLES)
    return compared
