"""The tables of `--test-on` and `--shots`: a transfer matrix, and learning curves."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from absahub.ranking.measures import heading, number
from absahub.ranking.report.tables import score_text, seeds_caption
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.outcome import Ranking
from absahub.reporting.tables import TextCell, TextTable

Grid = Mapping[str, Mapping[str, Mapping[str, Cell]]]  # by group, then method, then column


def _in_order(ranking: Ranking) -> list[Cell]:
    place = {method: index for index, method in enumerate(ranking.methods)}
    return sorted(ranking.cells, key=lambda cell: (cell.setup.order, place[cell.variant]))


def _grid(entries: Iterable[tuple[str, str, Cell]]) -> Grid:
    grid: dict[str, dict[str, dict[str, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for group, column, cell in entries:
        grid[group][cell.variant][column] = cell
    return grid


def transfer_grid(ranking: Ranking) -> Grid:
    """By training data, method and test set. Empty if nothing was tested on other data."""
    sources = {cell.setup.source for cell in ranking.cells if cell.setup.is_transfer}
    return _grid(
        (cell.setup._replace(target=cell.setup.source).name, cell.setup.target, cell)
        for cell in _in_order(ranking)
        if cell.setup.source in sources
    )


def curve_grid(ranking: Ranking) -> Grid:
    """By dataset, method and number of sentences. Empty if nothing was trained on a sample."""
    sampled = {cell.setup._replace(shots=None) for cell in ranking.cells if cell.setup.shots}
    return _grid(
        (whole.name, str(cell.setup.shots or "all"), cell)
        for cell in _in_order(ranking)
        if (whole := cell.setup._replace(shots=None)) in sampled
    )


def columns_of(grid: Grid) -> list[str]:
    """Numbers in rising order, and then names."""
    names = {name for group in grid.values() for row in group.values() for name in row}
    return sorted(names, key=lambda name: (0, len(name), name) if name.isdigit() else (1, 0, name))


def setup_tables(ranking: Ranking) -> list[TextTable]:
    kinds = [
        (transfer_grid(ranking), "Transfer", "Trained on", "A column is a test set."),
        (curve_grid(ranking), "Learning curve", "Dataset", "A column is a number of sentences."),
    ]
    return [
        _setup_table(ranking, metric, grid, *words)
        for grid, *words in kinds
        if grid
        for metric in ranking.scores
    ]


def _setup_table(
    ranking: Ranking, metric: str, grid: Grid, title: str, groups: str, meaning: str
) -> TextTable:
    columns, rows = columns_of(grid), []
    uneven = len({cell.seeds for cell in ranking.cells}) > 1

    def entry(group: str, method: str, column: str) -> TextCell:
        if not (cell := grid[group][method].get(column)):
            return TextCell("–")
        rivals = [row[column].means[metric] for row in grid[group].values()]
        best = len(rivals) > 1 and number(metric, max(rivals)) == number(metric, cell.means[metric])
        return TextCell(score_text(cell, metric, uneven), best)

    for group, methods in grid.items():
        for method in methods:
            rows.append(
                [TextCell(group), TextCell(method), *(entry(group, method, c) for c in columns)]
            )
    shown = [cell for group in grid.values() for row in group.values() for cell in row.values()]
    bold = "The best method is in bold." * (len(ranking.methods) > 1)
    caption = " ".join(filter(None, [meaning, seeds_caption(shown, metric), bold]))
    header = [groups, "Method", *columns]
    return TextTable(f"{title}: {heading(metric)} (%)", header, rows, caption, (0, 1))
