"""Two systems on the same test sentences: each as one run or as several seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from absahub.dataset_scripts.user.predictions import aligned_indices, label_key
from absahub.errors import AbsahubError
from absahub.ranking.measures import TIME, TITLES, heading, number
from absahub.ranking.sources.scores import SentenceCounts
from absahub.ranking.sources.systems import System, check_same_test_set, read_system, with_texts
from absahub.ranking.statistics.cells import Cell, build_cells, find_variant, mixes_scales
from absahub.ranking.statistics.differences import Difference, differences
from absahub.ranking.statistics.procedure import check_options
from absahub.ranking.statistics.wording import count_of, join_names, notes, p_is, p_value
from absahub.reporting.tables import TextCell, TextTable
from absahub.stats.significance import mcnemar
from absahub.store.formats import RANKING
from absahub.tasks.counting import LabelCounting

_MOST_CLASSES = 50
_RESAMPLES = 10_000  # as `compare` draws by default, so that both give the same p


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
        return {"format_version": RANKING.version, **asdict(self), "verdict": self.verdict()}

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

    def tables(self) -> list[TextTable]:
        header = ["Metric", "A", "B", "A − B", f"{100 * (1 - self.alpha):g}% interval", "p"]
        rows = [
            [TextCell(heading(name)), *difference_row(name, d)] for name, d in self.metrics.items()
        ]
        caption = f"A is {self.a} and B is {self.b}."
        draws = f"{self.resamples:,} draws of {self.sentences:,} sentences"
        title = f"Paired bootstrap (%), {draws}"
        if self.seeds != (1, 1):
            title = f"Means over seeds (%), with {draws}"
            caption += " A has {} and B has {}.".format(*(count_of(n, "run") for n in self.seeds))
        tables = [TextTable(title, header, rows, caption)]
        if test := self.mcnemar:
            row = [
                TextCell(str(test.only_a)),
                TextCell(str(test.only_b)),
                TextCell(p_value(test.p)),
            ]
            header = ["Only A is right", "Only B is right", "p"]
            tables.append(TextTable("Exact McNemar test", header, [row], text_columns=()))
        return tables


def difference_row(metric: str, found: Difference) -> list[TextCell]:
    """A, B, their difference, its interval and p."""
    return [
        TextCell(number(metric, found.a)),
        TextCell(number(metric, found.b)),
        TextCell(number(metric, found.difference, signed=True)),
        TextCell(" to ".join(number(metric, bound, signed=True) for bound in found.interval or ())),
        TextCell("" if found.p is None else p_value(found.p)),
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
    sides = [read_system(source, encoding) for source in (a, b)]
    cells = [_one_cell(side) if side.runs else None for side in sides]
    check_same_test_set(*sides)
    test, counts = None, [cell.counts for cell in cells if cell]
    if sides[0].labels:
        plain, test = _label_counts(sides, None if gold is None else read_system(gold, encoding))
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
        metrics=dict(differences(first, second, alpha, resamples)),
        mcnemar=test if len(first) == len(second) == 1 else None,
        notes=notes([cell for cell in cells if cell]),
        seeds=(len(first), len(second)),
    )


def _one_cell(system: System) -> Cell:
    """The runs of one source, which may differ only in their seeds."""
    tasks = sorted({run.task for run in system.runs})
    cells = [cell for task in tasks for cell in build_cells(system.runs, task, intervals=False)]
    if len(cells) > 1:
        found = join_names([f"{cell.variant} on {cell.dataset}" for cell in cells], 3)
        raise AbsahubError(
            f"{system.several_runs()} A folder of one method's seeds will also do, but these "
            f"differ in more than their seeds: {found}. `absahub rank` takes them all."
        )
    return replace(cells[0], variant=system.name)


def _label_counts(
    sides: Sequence[System], gold_file: System | None
) -> tuple[list[SentenceCounts], McNemar]:
    files = [side.labels for side in sides if side.labels]
    if gold_file and (given := gold_file.labels):
        files.append(replace(given, gold=given.gold or given.predicted))
    run = next((side for side in (*sides, gold_file) if side and side.result), None)
    reference = run.labels if run else next((file for file in files if file.gold), None)
    if not (reference and reference.gold):
        raise AbsahubError(
            f"Neither {sides[0].name} nor {sides[1].name} has the right labels. "
            "Give them with --gold FILE, or in a column named 'gold'."
        )
    right, with_text = reference.gold, [file for file in files if file.subjects]
    if run and run.result:
        classes = list(map(label_key, run.result.labels))
        for file in with_text:
            reference = with_texts(reference, run.result, file)
    elif len(classes := sorted(set(right))) > _MOST_CLASSES:
        raise AbsahubError(f"{reference.name} has {len(classes)} labels. Is it the right file?")
    if with_text and not reference.subjects and len(with_text[0].predicted) == len(right):
        reference = replace(with_text[0], gold=right, sentences=reference.sentences)
    predicted = [aligned_indices(file, reference, classes) for file in files][:2]
    gold = [classes.index(label) for label in right]
    sentences = next((f.sentences for f in (reference, *files) if f.sentences), range(len(gold)))
    right_a, right_b = np.equal(predicted, gold)
    only_a, only_b = int((right_a & ~right_b).sum()), int((right_b & ~right_a).sum())
    counting = LabelCounting()
    counts = [
        SentenceCounts(counting, counting.of_labels(sentences, gold, labels, len(classes)))
        for labels in predicted
    ]
    return counts, McNemar(only_a, only_b, mcnemar(only_a, only_b))


def compare_cells(
    cells: Sequence[Cell], a: str, b: str, *, alpha: float = 0.05
) -> dict[str, dict[str, Difference]]:
    """Two methods on each dataset that they share: by dataset, then by metric.

    The difference is between the means over seeds. For a test across the datasets, rank the two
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
            compared[dataset] |= differences(x.counts, y.counts, alpha, _RESAMPLES)
    return compared
