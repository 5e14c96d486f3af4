"""Which methods' times can be compared, and on which data sets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from absahub.ranking.measures import TIME
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.wording import listed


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
        return Timed(), [f"Times are not ranked: some are missing for {listed(untimed)}."]
    methods, datasets = {c.variant for c in cells}, {c.dataset for c in cells}

    def is_enough(block: Timed) -> bool:
        most = 2 * len(block.methods) > len(methods) and 2 * len(block.datasets) > len(datasets)
        # A user's few runs are the reason for ranking them with a large table.
        sources = {source for cell in cells if block.holds(cell) for source in cell.sources}
        return most and all(sources.issuperset(cell.sources) for cell in cells)

    def worth(block: Timed) -> tuple[object, ...]:
        size = len(block.methods) * len(block.datasets)
        return block.methods == methods, size, len(block.methods), sorted(block.datasets)

    differs = f"their hardware differs ({'; '.join(hardware)})"
    blocks = [block for name in hardware for block in _blocks(cells, name) if is_enough(block)]
    if not blocks:
        return Timed(), [f"Times are not ranked: {differs}."]
    best = max(blocks, key=worth)
    outside = {"on": datasets - best.datasets, "of": methods - best.methods}
    which = ", and ".join(f"{word} {listed(sorted(x))}" for word, x in outside.items() if x)
    comma = "," * all(outside.values())
    return best, [f"Times {which}{comma} are not ranked: {differs}."] if which else []


def _blocks(cells: Sequence[Cell], hardware: str) -> Iterator[Timed]:
    """On the data sets that it timed for some one method, and on those that it timed for all."""
    timed: dict[str, frozenset[str]] = defaultdict(frozenset)
    for cell in cells:
        timed[cell.variant] |= {cell.dataset} if cell.hardware == (hardware,) else set()
    for datasets in {*timed.values(), frozenset.intersection(*timed.values())}:
        yield Timed(frozenset(name for name, own in timed.items() if datasets <= own), datasets)
