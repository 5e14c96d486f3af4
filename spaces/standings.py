"""A ranking on one metric as a page: the verdict, the table and its downloads."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from absahub.errors import AbsahubError
from absahub.ranking import Cell, Ranking, rank_cells
from absahub.ranking.measures import TIME, TITLES, number
from absahub.ranking.report.tables import scores_table
from absahub.ranking.sources.scores import PAPER
from absahub.ranking.statistics.cells import SCALE_NOTE, mixes_scales
from absahub.ranking.statistics.wording import PAPER_NOTE, headline, join_names, too_few
from absahub.reporting.tables import TextCell, TextTable
from absahub.spaces.downloads import Published, downloads
from absahub.spaces.widgets import render


def rank_on(cells: Sequence[Cell], metric: str) -> Ranking:
    """A ranking that has `metric`, if need be without the methods that keep it from being one."""
    ranking = rank_cells(cells, complete_only=True)
    if metric in ranking.metrics:
        return ranking
    fit = [cell for cell in cells if metric in cell.means]
    cause = "it is missing"
    if metric == TIME and fit:
        machines = Counter(cell.hardware for cell in fit if PAPER not in cell.sources)
        machine = max(machines, key=machines.__getitem__, default=fit[0].hardware)
        fit = [cell for cell in fit if cell.hardware == machine]
        cause = f"not timed on {' and '.join(machine)}"
    part = rank_cells(fit, complete_only=True) if fit else ranking
    if metric not in part.metrics:
        raise AbsahubError(
            f"These results cannot be ranked on {TITLES[metric]}. {' '.join(part.warnings)} "
            "Choose another metric."
        )
    if absent := sorted({cell.variant for cell in cells} - {cell.variant for cell in fit}):
        scope = (
            f"To rank {TITLES[metric]}, all that follows is without {join_names(absent)}: {cause}."
        )
        return replace(part, verdict=[scope, *part.verdict])
    return part


def ranking_html(
    cells: Sequence[Cell],
    ranking: Ranking,
    metric: str,
    *,
    paper: Sequence[Cell] = (),
    marked: Collection[str] = (),
) -> str:
    """`ranking` is of `cells`. The `paper`'s figures go under ours, and `marked` rows stand out."""
    table = scores_table(ranking, metric)
    if len(ranking.methods) == 1:  # its rank says nothing
        table = replace(table, header=table.header[:-1], rows=[row[:-1] for row in table.rows])
    off_scale = {d for d in ranking.datasets if mixes_scales([*cells, *paper], metric, d)}
    published = {
        (cell.method, cell.dataset): number(metric, cell.means[metric])
        for cell in paper
        if cell.dataset not in off_scale
    }
    if paper:
        caveat = "Its splits, encoders, word vectors and hardware may differ from ours."
        table = replace(table, caption=f"{table.caption} {PAPER_NOTE} {caveat}")
    files = downloads(ranking, metric, table, published)
    table = _with_papers(table, ranking, metric, published) if paper else table
    unranked = _unranked_table(cells, ranking, metric)
    return render(
        "ranking",
        outcome=_outcome(ranking, bool(unranked)),
        headline=headline(ranking, metric),
        verdict=ranking.verdict,
        warnings=ranking.warnings + [SCALE_NOTE] * bool(paper and off_scale),
        notes=ranking.notes,
        table=table,
        marked=[index for index, name in enumerate(ranking.rows(metric)) if name in marked],
        downloads=files,
        unranked=unranked,
    )


def _outcome(ranking: Ranking, some_unranked: bool) -> str:
    if len(ranking.methods) == 1:
        return f"Scores of {ranking.methods[0]}"
    if ranking.winner:
        return f"Winner{' of the ranked methods' * some_unranked}: {ranking.winner}"
    return "Too few corpora for a winner" if too_few(len(ranking.datasets)) else "No winner"


def _with_papers(
    table: TextTable, ranking: Ranking, metric: str, published: Published
) -> TextTable:
    """Each published figure under ours, in place of its interval."""
    rows = []
    for (name, *entries), cells in zip(table.rows, ranking.rows(metric).values(), strict=True):
        figures = [published.get((cell.method, cell.dataset)) for cell in cells]
        paired = [
            replace(entry, detail=f"paper {figure}" if figure else "")
            for entry, figure in zip(entries, figures, strict=False)
        ]
        rows.append([name, *paired, *entries[len(cells) :]])
    return replace(table, rows=rows, detail_caption="")


def _unranked_table(cells: Sequence[Cell], ranking: Ranking, metric: str) -> TextTable | None:
    """The methods that lack some of the ranked corpora, under the best ranked score on each."""
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for cell in cells:
        shown = metric in cell.means and cell.dataset in ranking.columns(metric)
        if shown and not mixes_scales([cell, *ranking.cells], metric, cell.dataset):
            scores[cell.variant][cell.dataset] = cell.means[metric]
    others = {name: row for name, row in scores.items() if name not in ranking.methods}
    if metric == TIME or not others:
        return None
    columns = sorted({dataset for row in others.values() for dataset in row})
    best = {d: max(scores[name][d] for name in ranking.methods) for d in columns}
    rows = [
        [
            TextCell(name),
            *(
                TextCell(number(metric, row[d]), row[d] > best[d]) if d in row else TextCell("–")
                for d in columns
            ),
        ]
        for name, row in [*others.items(), ("The best ranked score", best)]
    ]
    caption = "These lack some of the corpora. A score in bold is above all the ranked ones."
    return TextTable("Not ranked", ["Method", *columns], rows, caption)
