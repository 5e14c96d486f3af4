"""Which cells can be ranked together, and what a reader must hear about those left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from absahub.errors import AbsahubError
from absahub.ranking.measures import SECONDARY, TIME, TITLES, number
from absahub.ranking.sources.scores import PAPER
from absahub.ranking.statistics.cells import SCALE_NOTE, Cell, mixes_scales
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.wording import count_of, join_names
from absahub.tasks import get_task

_MOST_LEADERS = 3


def rankable_block(
    cells: Sequence[Cell], complete_only: bool, keep: str | None
) -> tuple[list[Cell], list[str], list[tuple[str, str]], list[str]]:
    """A table with no gap, the scores that it can be ranked on, the gaps, and warnings."""
    cells = sorted(cells, key=lambda cell: (cell.variant, cell.dataset))
    known = get_task(cells[0].task).measure_names
    holders = {name: {cell.variant for cell in cells if name in cell.means} for name in known}
    scored = set().union(*holders.values())
    if not scored:
        raise AbsahubError(f"None of these results has {' or '.join(known)}. Check the sources.")
    names = [name for name in known if holders[name] == scored]
    names = names or [max(known, key=lambda name: len(holders[name]))]
    warnings = [
        f"{join_names(sorted(scored - holders[name]))}: no {TITLES[name]}, so it is not ranked."
        for name in known
        if holders[name] and name not in (*names, *SECONDARY)
    ]
    if missing := missing_cells(cells, names):
        lacking = " ".join([*misnamed_datasets(cells), gaps(missing)])
        if not complete_only:
            raise AbsahubError(
                f"{lacking} Add what is missing, choose --methods and --datasets, "
                "or rank the complete part with --complete-only."
            )
        whole, cells = cells, complete_part(cells, names, keep)
        if not cells or (keep and keep not in {cell.variant for cell in cells}):
            raise AbsahubError(f"{lacking} No complete part is left. Add what is missing.")
        warnings.append(f"{lacking} {left_out(whole, cells)}")
    return cells, names, missing, warnings


def missing_cells(cells: Sequence[Cell], metrics: Collection[str]) -> list[tuple[str, str]]:
    """The variants and datasets that lack any of the metrics."""
    whole = {(c.variant, c.dataset) for c in cells if all(name in c.means for name in metrics)}
    variants, datasets = sorted({c.variant for c in cells}), sorted({c.dataset for c in cells})
    return [(v, d) for v in variants for d in datasets if (v, d) not in whole]


def complete_part(cells: Sequence[Cell], metrics: Collection[str], keep: str | None) -> list[Cell]:
    """A large block with no gap. Only the gaps choose it, never the scores.

    Before size come: holding `keep`, holding two methods, and holding some of every source, since
    a user's few runs are the reason for ranking them with a large table.
    """
    usable = [cell for cell in cells if all(name in cell.means for name in metrics)]
    covered = defaultdict(set)
    sources: dict[str, set[str]] = defaultdict(set)
    for cell in usable:
        covered[cell.variant].add(cell.dataset)
        sources[cell.variant].update(cell.sources)
    rows = sorted(map(frozenset, covered.values()), key=lambda row: (-len(row), sorted(row)))
    popularity = Counter(dataset for row in rows for dataset in row)
    columns = sorted(popularity, key=lambda dataset: (-popularity[dataset], dataset))
    choices = {
        *(a & b for a in set(rows) for b in set(rows)),
        *accumulate(rows, frozenset.intersection),
        *(frozenset(columns[: size + 1]) for size in range(len(columns))),
    }

    def preference(datasets: frozenset[str]) -> tuple[object, ...]:
        held = [variant for variant, row in covered.items() if datasets <= row]
        reach, size = len({s for v in held for s in sources[v]}), len(held) * len(datasets)
        shape = (len(held) > 1, reach, len(datasets) > 1, size, len(datasets))
        return keep in held, *shape, sorted(datasets)

    best = max(filter(None, choices), key=preference, default=frozenset())
    return [cell for cell in usable if cell.dataset in best and best <= covered[cell.variant]]


def gaps(missing: Sequence[tuple[str, str]]) -> str:
    """Name the missing cells, with the methods that lack the same datasets together."""
    lacks, methods = defaultdict(list), defaultdict(list)
    for method, dataset in missing:
        lacks[method].append(dataset)
    for method, datasets in lacks.items():
        methods[join_names(datasets, 12)].append(method)
    parts = [f"{join_names(names)} on {datasets}" for datasets, names in methods.items()]
    more = "; and more" * (len(parts) > 20)
    verb = "is" if len(missing) == 1 else "are"
    return f"{count_of(len(missing), 'cell')} {verb} missing: {'; '.join(parts[:20])}{more}."


def left_out(whole: Sequence[Cell], part: Sequence[Cell]) -> str:
    methods = sorted({cell.variant for cell in whole} - {cell.variant for cell in part})
    datasets = sorted({cell.dataset for cell in whole} - {cell.dataset for cell in part})
    return f"The complete part is ranked, without {join_names([*methods, *datasets], 40)}."


def on_one_scale(
    cells: list[Cell], names: list[str]
) -> tuple[list[Cell], list[str], list[tuple[str, str]], list[str]]:
    """The cells and scores that stay, the column that is skipped among them, and a warning."""
    datasets = {cell.dataset for cell in cells}
    mixed = [(n, d) for n in names for d in datasets if mixes_scales(cells, n, d)]
    if not mixed:
        return cells, names, [], []
    ((name, dataset),) = mixed
    if len(datasets) == 1:
        if names == [name]:
            raise AbsahubError(f"{SCALE_NOTE} Nothing else is left. Add accuracy.")
        return cells, [other for other in names if other != name], [], [SCALE_NOTE]
    if len(datasets) == 2 or names == [name]:  # every score is then ranked on the same datasets
        warning = f"{SCALE_NOTE} The ranking is without {dataset}."
        return [cell for cell in cells if cell.dataset != dataset], names, [], [warning]
    return cells, names, mixed, [SCALE_NOTE]


class Timed(NamedTuple):
    """A block of cells that one kind of machine timed whole."""

    methods: frozenset[str] = frozenset()
    datasets: frozenset[str] = frozenset()

    def holds(self, cell: Cell) -> bool:
        return cell.variant in self.methods and cell.dataset in self.datasets


def timed_block(cells: Sequence[Cell]) -> tuple[Timed, list[str]]:
    """The block whose times are ranked, and warnings about the rest. `cells` has no gap."""
    hardware = sorted({name for cell in cells for name in cell.hardware})
    if not hardware:
        return Timed(), []
    if untimed := sorted({cell.variant for cell in cells if TIME not in cell.means}):
        return Timed(), [f"Times are not ranked: some are missing for {join_names(untimed)}."]
    methods, datasets = {c.variant for c in cells}, {c.dataset for c in cells}

    def is_enough(block: Timed) -> bool:
        most = 2 * len(block.methods) > len(methods) and 2 * len(block.datasets) > len(datasets)
        # A user's few runs are the reason for ranking them with a large table.
        sources = {source for cell in cells if block.holds(cell) for source in cell.sources}
        return most and all(sources.issuperset(cell.sources) for cell in cells)

    def preference(block: Timed) -> tuple[object, ...]:
        size = len(block.methods) * len(block.datasets)
        return block.methods == methods, size, len(block.methods), sorted(block.datasets)

    differs = f"their hardware differs ({'; '.join(hardware)})"
    blocks = [block for name in hardware for block in _blocks(cells, name) if is_enough(block)]
    if not blocks:
        return Timed(), [f"Times are not ranked: {differs}."]
    best = max(blocks, key=preference)
    outside = {"on": datasets - best.datasets, "of": methods - best.methods}
    which = ", and ".join(f"{word} {join_names(sorted(x))}" for word, x in outside.items() if x)
    comma = "," * all(outside.values())
    return best, [f"Times {which}{comma} are not ranked: {differs}."] if which else []


def _blocks(cells: Sequence[Cell], hardware: str) -> Iterator[Timed]:
    """On the datasets that it timed for some one method, and on those that it timed for all."""
    timed: dict[str, frozenset[str]] = defaultdict(frozenset)
    for cell in cells:
        timed[cell.variant] |= {cell.dataset} if cell.hardware == (hardware,) else set()
    for datasets in {*timed.values(), frozenset.intersection(*timed.values())}:
        yield Timed(frozenset(name for name, own in timed.items() if datasets <= own), datasets)


def unranked_leaders(whole: Sequence[Cell], ranking: Ranking) -> list[str]:
    """A sentence on each method that was left out, though it beats all the ranked ones."""
    metric = ranking.scores[0]
    best = {
        dataset: max(c.means[metric] for c in ranking.cells if c.dataset == dataset)
        for dataset in ranking.columns(metric)
    }
    rows = defaultdict(list)
    for cell in sorted(whole, key=lambda cell: (cell.variant, cell.dataset)):
        if cell.variant in ranking.methods or cell.dataset not in best or metric not in cell.means:
            continue
        if not mixes_scales([cell, *ranking.cells], metric, cell.dataset):
            rows[cell.variant].append(cell)

    def lead(name: str) -> float:
        return min(cell.means[metric] - best[cell.dataset] for cell in rows[name])

    def sentence(name: str) -> str:
        scores = [
            f"{number(metric, c.means[metric])} to {number(metric, best[c.dataset])} on {c.dataset}"
            for c in rows[name]
        ]
        return (
            f"{name} ran on too few datasets to be ranked, but on {TITLES[metric]} it leads "
            f"every ranked method wherever they meet: {join_names(scores)}."
        )

    leaders = sorted((name for name in rows if lead(name) > 0), key=lead, reverse=True)
    return [sentence(name) for name in leaders[:_MOST_LEADERS]]


def unknown_datasets(cells: Sequence[Cell]) -> dict[str, str | None]:
    """The datasets that only one user's table has, each with the others' nearest name."""
    sources: dict[str, set[str]] = defaultdict(set)
    own: dict[str, set[str]] = defaultdict(set)
    for cell in cells:
        sources[cell.dataset].update(cell.sources)
        for source in cell.sources:
            own[source].add(cell.dataset)
    unknown = {
        cell.dataset: cell.sources[0]
        for cell in cells
        if len(sources[cell.dataset]) == 1 < len(own)
        and not (cell.test_fingerprint or PAPER in cell.sources)
    }
    return {name: _nearest(name, sources.keys() - own[unknown[name]]) for name in sorted(unknown)}


def misnamed_datasets(cells: Sequence[Cell]) -> list[str]:
    return [
        f"No other source has the dataset {name!r}. Did you mean {nearest!r}?"
        for name, nearest in unknown_datasets(cells).items()
        if nearest
    ]


def _nearest(name: str, known: Collection[str]) -> str | None:
    """Years must agree: "14res" and "Restaurants 2014" are near rest14, and rest15 is not."""

    def similarity(other: str) -> float:
        years = [{digits[-2:] for digits in re.findall(r"\d+", text)} for text in (name, other)]
        a, b = (re.sub(r"[\W\d_]", "", text.casefold()) for text in (name, other))
        if not (a and b) or (all(years) and not years[0] & years[1]):
            return 0
        return max(SequenceMatcher(None, a, b).ratio(), 0.8 * (len(b) > 2 and b in a))

    nearest = max(sorted(known), key=similarity, default=None)
    return nearest if nearest and similarity(nearest) >= 0.7 else None
