"""The table that is ranked: one cell for each variant and dataset, averaged over its seeds."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from absahub.errors import AbsahubError, unknown_name
from absahub.metrics.classification import Array
from absahub.ranking.measures import TIME
from absahub.ranking.sources.scores import PAPER, Score, SentenceCounts, Split
from absahub.ranking.sources.variants import Setup, setups, variant_names
from absahub.stats.bootstrap import interval, mean, resampled_sums
from absahub.tasks import get_task, task_names

RESAMPLES = 2000
SCALE_NOTE = (
    "Macro-F1 on sentihood is left out. The paper's is on another scale: it looks averaged over "
    "three classes, of which that corpus has two, so it cannot pass 66.67."
)


@dataclass(frozen=True)
class Cell:
    task: str
    method: str
    variant: str  # the method's id, with what tells it from other variants if there are any
    dataset: str
    seeds: int
    means: Mapping[str, float]  # by metric
    spreads: Mapping[str, float]  # the sample standard deviation, given two seeds or more
    sources: tuple[str, ...]
    hardware: tuple[str, ...]  # of the times
    components: Mapping[str, str]  # the encoder, vectors and parser that ran
    test_fingerprint: str | None
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # 95%, of the mean
    counts: tuple[SentenceCounts, ...] = field(default=(), compare=False, repr=False)  # by seed
    # All that was loaded with it, ranked or not, which no report may replace.
    files_read: frozenset[Path] = field(default=frozenset(), compare=False, repr=False)
    setup: Setup = field(default_factory=Setup)  # which `dataset` is the name of
    split: Split = "test"
    runs: tuple[Score, ...] = field(default=(), compare=False, repr=False)  # one for each seed


def build_cells(
    scores: Sequence[Score], task: str | None = None, *, intervals: bool = True
) -> list[Cell]:
    """The cells of one task: by default the first present, in the order of `list_tasks`."""
    present = [name for name in task_names() if any(score.task == name for score in scores)]
    if task is not None and task not in task_names():
        raise unknown_name("task", task, task_names())
    if not present or (task and task not in present):
        remedy = f" Choose --task from: {', '.join(present)}." if present else ""
        raise AbsahubError(f"The sources hold no results of the {task or 'any'} task.{remedy}")
    files_read = frozenset(score.file for score in scores if score.file)
    scores = [score for score in scores if score.task == (task or present[0])]
    found = setups(scores)
    datasets = [setup.name for setup in found]
    by_name = dict(zip(datasets, found, strict=True))
    groups = defaultdict(list)
    for variant, dataset, score in zip(
        variant_names(scores, datasets), datasets, scores, strict=True
    ):
        groups[variant, dataset].append(score)
    cells = [
        replace(_cell(*key, groups[key]), files_read=files_read, setup=by_name[key[1]])
        for key in sorted(groups)
    ]
    return _with_intervals(cells) if intervals else cells


def _cell(variant: str, dataset: str, scores: Sequence[Score]) -> Cell:
    by_seed: dict[str | None, Score] = {}
    for score in sorted(scores, key=lambda score: (str(score.seed), score.place)):
        by_seed[score.seed] = _merge(by_seed.get(score.seed, score), score)
    runs = list(by_seed.values())
    if len({len(run.counts.by_sentence) for run in runs if run.counts}) > 1:
        raise AbsahubError(
            f"The runs of {variant} on {dataset} differ in their number of test sentences, so one "
            f"is damaged. Check {', '.join(run.place for run in runs)}."
        )
    # Two machines' times have no useful mean, so the lowest seed's machine alone counts.
    hardware = min(runs, key=lambda run: (len(str(run.seed)), str(run.seed))).hardware
    measured = dict.fromkeys(get_task(runs[0].task).measure_names, runs)
    measured[TIME] = [run for run in runs if run.hardware == hardware]
    values = {
        name: [run.values[name] for run in own]
        for name, own in measured.items()
        if all(name in run.values for run in own)
    }
    kinds = dict.fromkeys(kind for run in runs for kind in run.components)
    counts = tuple(run.counts for run in runs if run.counts)
    return Cell(
        task=runs[0].task,
        method=runs[0].method,
        variant=variant,
        dataset=dataset,
        seeds=len(runs),
        means={name: mean(found) for name, found in values.items()},
        spreads={name: statistics.stdev(found) for name, found in values.items() if found[1:]},
        sources=tuple(sorted({score.source for score in scores})),
        hardware=(hardware,) if TIME in values else (),
        components={
            kind: " and ".join(sorted({r.components[kind] for r in runs if kind in r.components}))
            for kind in kinds
        },
        test_fingerprint=runs[0].test_fingerprint,
        counts=counts if len(counts) == len(runs) else (),
        split=runs[0].split,
        runs=tuple(runs),
    )


def _merge(a: Score, b: Score) -> Score:
    """Two records of one seed count once, as when a checkpoint was trained and scored again."""
    if any(abs(a.values[name] - b.values[name]) > 1e-12 for name in a.values.keys() & b.values):
        raise AbsahubError(
            f"{a.method} on {a.dataset} has duplicate results with the same settings and seed, "
            f"but different values: {a.place} and {b.place}. "
            "Remove one, or give the two as separate sources."
        )
    return replace(a if TIME in a.values else b, values={**a.values, **b.values})


def _with_intervals(cells: Sequence[Cell]) -> list[Cell]:
    test_sets, done = defaultdict(list), list(cells)
    for index, cell in enumerate(cells):
        if cell.counts:
            test_sets[cell.dataset, len(cell.counts[0].by_sentence)].append(index)
    for indices in test_sets.values():
        draws = resample([cells[index].counts for index in indices], RESAMPLES)
        for index, by_metric in zip(indices, draws, strict=True):
            intervals = {name: interval(values, 0.05) for name, values in by_metric.items()}
            done[index] = replace(cells[index], intervals=intervals)
    return done


def select(
    cells: Sequence[Cell],
    *,
    methods: Collection[str] | None = None,
    datasets: Collection[str] | None = None,
) -> list[Cell]:
    """The cells of these datasets and methods. A method's id stands for all its variants."""
    for kind, wanted, known in [
        ("method", methods, {name for cell in cells for name in (cell.method, cell.variant)}),
        ("dataset", datasets, {cell.dataset for cell in cells}),
    ]:
        if unknown := [name for name in wanted or () if name not in known]:
            raise unknown_name(kind, unknown[0], known)
    return [
        cell
        for cell in cells
        if (methods is None or cell.method in methods or cell.variant in methods)
        and (datasets is None or cell.dataset in datasets)
    ]


def find_variant(cells: Sequence[Cell], name: str) -> str:
    """The one variant that goes by `name`, in full or by its method's id."""
    variants = {cell.variant for cell in cells}
    found = {name} & variants or {cell.variant for cell in cells if cell.method == name}
    if not found:
        raise unknown_name("method", name, variants)
    if len(found) > 1:
        choices = ", ".join(map(repr, sorted(found)))
        raise AbsahubError(f"{name!r} has {len(found)} variants here. Name one of: {choices}.")
    return found.pop()


def resample(groups: Sequence[Sequence[SentenceCounts]], resamples: int) -> list[dict[str, Array]]:
    """Each group's mean metrics on bootstrap samples of whole sentences, the same for all runs."""
    runs = [counts for group in groups for counts in group]
    table = np.hstack([counts.by_sentence.reshape(len(counts.by_sentence), -1) for counts in runs])
    edges = np.cumsum([counts.by_sentence[0].size for counts in runs])[:-1]
    by_run = (
        counts.counting.metrics(totals.reshape(resamples, *counts.by_sentence.shape[1:]))
        for counts, totals in zip(
            runs, np.hsplit(resampled_sums(table, resamples), edges), strict=True
        )
    )
    by_group = ([next(by_run) for _ in group] for group in groups)
    return [{name: np.mean([m[name] for m in ms], 0) for name in ms[0]} for ms in by_group]


def mixes_scales(cells: Iterable[Cell], metric: str, dataset: str) -> bool:
    """Whether that column holds both the paper's figures and others."""
    if (metric, dataset.casefold()) != ("macro_f1", "sentihood"):
        return False
    return (
        len({PAPER in c.sources for c in cells if c.dataset == dataset and metric in c.means}) > 1
    )
