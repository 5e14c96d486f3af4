"""The table on the screen as files. The page puts their rows in the order that a visitor sorts."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass, replace

from absahub.ranking import Ranking
from absahub.ranking.measures import number
from absahub.ranking.report.exports import to_csv
from absahub.ranking.statistics.wording import caveat
from absahub.reporting.tables import TextCell, TextTable, latex_document
from absahub.tables import spreadsheet_safe

Published = Mapping[tuple[str, str], str]  # the paper's figure, by method and dataset


@dataclass(frozen=True)
class Download:
    label: str
    name: str
    media_type: str
    text: str
    row_lines: list[int]  # where each of the table's rows is, if the file follows its order


def downloads(
    ranking: Ranking, metric: str, table: TextTable, published: Published
) -> list[Download]:
    """`table` is the one that is shown. The paper's figures get columns of their own."""
    columns, rows = ranking.columns(metric), ranking.rows(metric)
    shown, plain = [], []
    for entries, (name, cells) in zip(table.rows, rows.items(), strict=True):
        papers = [published.get((c.method, c.dataset), "") for c in cells if published]
        shown.append([*entries, *map(TextCell, papers)])
        scores = [number(metric, cell.means[metric]) for cell in cells]
        summary = [entry.text for entry in entries[1 + len(cells) :]]
        remarks = " ".join(dict.fromkeys(filter(None, map(caveat, cells))))
        plain.append([name, *scores, *summary, *papers, table.title, remarks])
    header = [*table.header, *(f"{name} (paper)" for name in columns if published)]

    lines = [[*header, "Metric", "Note"], *plain]
    if not any(row[-1] for row in plain):
        lines = [line[:-1] for line in lines]
    sheet = io.StringIO()
    csv.writer(sheet, lineterminator="\n").writerows(map(spreadsheet_safe, row) for row in lines)
    latex = latex_document([replace(table, header=header, rows=shown)], ranking.notes)
    return [
        Download("CSV", f"{metric}.csv", "text/csv", sheet.getvalue(), [*range(1, len(rows) + 1)]),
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
