"""A ranking on one metric as a page: a sentence, the table, its downloads and the caveats."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from absahub.errors import AbsahubError
from absahub.ranking import Cell, Ranking, rank_cells
from absahub.ranking.measures import TIME, TITLES, number
from absahub.ranking.report.exports import to_csv
from absahub.ranking.report.tables import SUMMARY_COLUMNS, places_of, scores_table, unranked_table
from absahub.ranking.sources.scores import PAPER
from absahub.ranking.statistics.cells import SCALE_NOTE, mixes_scales
from absahub.ranking.statistics.wording import PAPER_NOTE, caveat, headline, join_names
from absahub.reporting.tables import TextCell, TextTable, latex_document
from absahub.spaces.widgets import render
from absahub.tables import spreadsheet_safe

Published = Mapping[tuple[str, str], str]  # the paper's figure, by method and dataset


@dataclass(frozen=True)
class Download:
    label: str
    name: str
    media_type: str
    text: str
    row_lines: list[int]  # where each of the table's rows is, if the file follows its order


def rank_on(cells: Sequence[Cell], metric: str) -> Ranking:
    """A ranking of all that can be ranked on `metric`, whatever other scores are missing."""
    if metric == TIME:
        return _rank_on_time(cells)
    fit = [cell for cell in cells if metric in cell.means]
    if not fit:
        raise AbsahubError(f"None of these results has {TITLES[metric]}. Choose another metric.")
    shared = {TIME} | set.intersection(*(set(cell.means) for cell in fit))
    fit = [replace(c, means={k: v for k, v in c.means.items() if k in shared}) for c in fit]
    ranking = rank_cells(fit, complete_only=True)
    if metric not in ranking.metrics:
        raise AbsahubError(f"{' '.join(ranking.warnings)} Choose another metric.")
    if absent := sorted({cell.variant for cell in cells} - {cell.variant for cell in fit}):
        warning = f"There is no {TITLES[metric]} for {join_names(absent)}."
        return replace(ranking, warnings=[warning, *ranking.warnings])
    return ranking


def _rank_on_time(cells: Sequence[Cell]) -> Ranking:
    """The verdict on scores is left out, since it does not hold for the timed cells alone."""
    ranking = rank_cells(cells, complete_only=True)
    if TIME not in ranking.metrics:
        timed = [cell for cell in cells if TIME in cell.means]
        machines = Counter(cell.hardware for cell in timed if PAPER not in cell.sources)
        machine = max(machines, key=machines.__getitem__, default=None)
        if same := [cell for cell in timed if machine in (None, cell.hardware)]:
            ranking = rank_cells(same, complete_only=True)
    if TIME not in ranking.metrics:
        raise AbsahubError("These results have no comparable times. Choose another metric.")
    methods = sorted({cell.variant for cell in cells} - set(ranking.metrics[TIME].means))
    datasets = sorted({cell.dataset for cell in cells} - set(ranking.timed_datasets))
    warning = (
        "Times are compared only where one kind of machine ran every method on every dataset. "
        f"That leaves out {join_names(methods + datasets, 12)}."
        if methods or datasets
        else None
    )
    return replace(ranking, verdict=[], warnings=[warning] if warning else [])


def ranking_html(
    ranking: Ranking,
    metric: str,
    methods: Mapping[str, Any],
    *,
    paper: Sequence[Cell] = (),
    own: Collection[str] = (),
    link: str | None = None,
    aside: str = "",
) -> str:
    """The `paper`'s figures go under ours, and a visitor's `own` methods stand out."""
    table, rows = scores_table(ranking, metric), ranking.rows(metric)
    off_scale = {d for d in ranking.datasets if mixes_scales([*ranking.cells, *paper], metric, d)}
    published = {
        (cell.method, cell.dataset): number(metric, cell.means[metric])
        for cell in paper
        if cell.dataset not in off_scale
    }
    if paper:
        caveat = "Its splits, encoders, word vectors and hardware may differ from ours."
        table = replace(table, caption=f"{table.caption} {PAPER_NOTE} {caveat}")
    cells = defaultdict(list)
    for cell in (*ranking.cells, *ranking.unranked):
        if cell.method in methods and cell.variant not in own:
            cells[cell.variant].append(cell)
    return render(
        "ranking",
        lead=_places(ranking, metric, own) if own else _lead(ranking, metric),
        ranking=ranking,
        warnings=ranking.warnings + [SCALE_NOTE] * bool(paper and off_scale),
        table=_with_published(table, rows, published) if paper else table,
        unranked=unranked_table(ranking, metric),
        marked=[index for index, name in enumerate(rows) if name in own],
        downloads=_downloads(ranking, metric, table, published),
        link=link,
        aside=aside,
        panels={name: _panel(found, methods[found[0].method]) for name, found in cells.items()},
    )


def _lead(ranking: Ranking, metric: str) -> str:
    """The one sentence above the table."""
    ranked = ranking.metrics[metric]
    best, scope = join_names(ranked.best), headline(ranking, metric)
    if len(ranked.means) == 1:
        return f"{best} is the only method with {'times' if metric == TIME else 'scores'} to rank."
    verb, others = (
        "share" if ranked.best[1:] else "has",
        len(ranked.tied_with_best) - len(ranked.best),
    )
    tie = f"; the tests cannot tell {others} other{'s' * (others > 1)} from the best" * (others > 0)
    return f"Of {scope}, {best} {verb} the best mean rank on {TITLES[metric]}{tie}."


def _places(ranking: Ranking, metric: str, own: Collection[str]) -> str:
    places = places_of(ranking, metric)
    told = [f"{name} is in place {place}" for name, place in places.items() if name in own]
    return f"Of {headline(ranking, metric)}, {join_names(told, len(told))} on {TITLES[metric]}."


def _panel(cells: Sequence[Cell], method: Mapping[str, Any]) -> dict[str, Any]:
    """What a method's name leads to: its description, its settings and its checkpoints."""
    runs = [(cell.dataset, run) for cell in cells for run in cell.runs]
    settings: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for dataset, run in runs:
        for name, value in (run.settings or {}).items():
            if value is not None:
                settings[name][str(value)].add(dataset)
    checkpoints = {run.checkpoint: dataset for dataset, run in runs if run.checkpoint}
    return {"method": method, "settings": settings, "checkpoints": checkpoints}


def _with_published(
    table: TextTable, rows: Mapping[str, Sequence[Cell]], published: Published
) -> TextTable:
    """Each published figure under ours, in place of its interval."""
    body, start = [], len(SUMMARY_COLUMNS)
    for row, cells in zip(table.rows, rows.values(), strict=True):
        figures = (published.get((cell.method, cell.dataset)) for cell in cells)
        pairs = zip(row[start:], figures, strict=True)
        body.append(row[:start] + [replace(c, detail=f"paper {x}" if x else "") for c, x in pairs])
    return replace(table, rows=body, detail_caption="")


def _downloads(
    ranking: Ranking, metric: str, table: TextTable, published: Published
) -> list[Download]:
    """The table as files, in which the paper's figures get columns of their own."""
    shown, plain = [], []
    for row, cells in zip(table.rows, ranking.rows(metric).values(), strict=True):
        papers = [published.get((c.method, c.dataset), "") for c in cells if published]
        shown.append([*row, *map(TextCell, papers)])
        summary = [cell.text for cell in row[: len(SUMMARY_COLUMNS)]]
        scores = [number(metric, cell.means[metric]) for cell in cells]
        remarks = " ".join(dict.fromkeys(filter(None, map(caveat, cells))))
        plain.append([*summary, *scores, *papers, table.title, remarks])
    header = [*table.header, *(f"{name} (paper)" for name in ranking.columns(metric) if published)]
    lines = [[*header, "Metric", "Note"], *plain]
    if not any(row[-1] for row in plain):
        lines = [line[:-1] for line in lines]
    sheet = io.StringIO()
    csv.writer(sheet, lineterminator="\n").writerows(map(spreadsheet_safe, row) for row in lines)
    latex = latex_document([replace(table, header=header, rows=shown)], ranking.notes)
    return [
        Download("CSV", f"{metric}.csv", "text/csv", sheet.getvalue(), [*range(1, len(lines))]),
        Download("LaTeX", f"{metric}.tex", "application/x-tex", latex, _body_lines(latex)),
        Download("All metrics", "scores.csv", "text/csv", to_csv(ranking), []),
    ]


def _body_lines(latex: str) -> list[int]:
    lines, inside = [], False
    for index, line in enumerate(latex.split("\n")):
        if line in (r"\midrule", r"\bottomrule"):
            inside = line == r"\midrule"
        elif inside:
            lines.append(index)
    return lines
