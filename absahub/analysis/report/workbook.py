"""The tables as a workbook, with charts that are the spreadsheet's own."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from absahub.analysis.report.content import Report, trend_panels
from absahub.analysis.report.wording import counted, headlines, theme_name
from absahub.reporting.charts import BLUE, ORANGE

MAX_MENTIONS = 50_000
_TITLES = {
    "summary-by-theme": "Themes",
    "findings": "Findings",
    "themes-by-group": "Groups",
    "trends": "Trends",
    "rating-impact": "Rating",
    "accuracy": "Accuracy",
}
_LONGEST_CELL = 32_767
_LINES = 6  # in the chart of trends
_WIDTHS = {"quote": 80, "sentence": 80, "words": 45, "expression": 30}
_WIDTHS |= dict.fromkeys(("theme", "group", "where", "target"), 26)


def write_workbook(report: Report, tables: Mapping[str, pd.DataFrame], file: Path) -> None:
    with Workbook(file) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so a rerun gives the same bytes
        front = _front(book, report)
        sheets = {_TITLES[name]: table for name, table in tables.items()}
        if len(report.effects):  # in the chart's order, with the themes that it leaves out last
            sheets["Rating"] = pd.concat(
                [report.effects, sheets["Rating"].drop(report.effects.index)]
            )
        if panels := trend_panels(report):
            shares = {
                theme_name(name): t.set_index("period")["complaint_share"]
                for name, t in panels.items()
            }
            sheets["Shares by period"] = pd.DataFrame(shares).reset_index(allow_duplicates=True)
        sheets["Mentions"] = report.mention_lines[:MAX_MENTIONS]
        for title, table in sheets.items():
            _sheet(book, title, table)
        row = 11 + len(report.notes)
        for number, chart in enumerate(_charts(book, report, sheets)):
            chart.set_size({"width": 900, "height": 480})
            front.insert_chart(row + 25 * number, 0, chart)


def _front(book: Workbook, report: Report) -> Any:
    sheet = book.add_worksheet("Summary")
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_column(0, 0, 128, book.add_format({"text_wrap": True, "valign": "top"}))
    title = f"{counted(len(report.study.reviews), 'review')} in {report.source}"
    sheet.write_string(0, 0, title, book.add_format({"bold": True, "font_size": 16}))
    cut = [f"Mentions has the first {MAX_MENTIONS:,}, and mentions.csv all."]
    cut *= len(report.mention_lines) > MAX_MENTIONS
    for row, line in enumerate(
        [*headlines(report), "", report.languages or "", *report.notes, *cut], 2
    ):
        sheet.write_string(row, 0, line)
    return sheet


def _number_format(title: str, column: str) -> str:
    is_share = column.endswith(("_share", "_low", "_high"))
    is_share |= title == "Accuracy" and column in ("accuracy", "low", "high")
    if is_share or title == "Shares by period":
        return "0.0%"
    formats = dict.fromkeys(("effect", "low", "high", "cost", "score", "other_rating"), "0.00")
    return (formats | {"date": "yyyy-mm-dd", "rating": "0.0#", "p": "0.0000"}).get(
        column, "General"
    )


def _sheet(book: Workbook, title: str, table: pd.DataFrame) -> None:
    sheet, heading = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
    for x, (column, cells) in enumerate(table.items()):
        style = book.add_format({"num_format": _number_format(title, column)})
        sheet.set_column(x, x, _WIDTHS.get(column, max(len(column) + 4, 12)))
        sheet.write_string(0, x, column, heading)
        for y, cell in enumerate(cells.astype(object).where(cells.notna(), None), 1):
            if isinstance(cell, str):  # `write` would take "=1+1" for a formula
                sheet.write_string(y, x, cell[:_LONGEST_CELL])
            elif cell is not None:
                sheet.write(y, x, cell, style)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), len(table.columns) - 1)


def _charts(book: Workbook, report: Report, sheets: Mapping[str, pd.DataFrame]) -> list[Any]:
    def chart(kind: str, heading: str, title: str, rows: int, series: Mapping[int, Any]) -> Any:
        made = book.add_chart({"type": kind})
        made.set_title({"name": heading, "name_font": {"size": 14}})
        made.set_legend({"position": "bottom", "none": len(series) == 1})
        if kind == "bar":
            made.set_y_axis({"reverse": True, "label_position": "low"})
        for x, colour in series.items():
            cells = {"categories": [title, 1, 0, rows, 0], "values": [title, 1, x, rows, x]}
            look = {"fill": {"color": colour}, "gap": 50} if colour else {}
            made.add_series({"name": [title, 0, x], **cells, **look})
        return made

    charts, place = [], sheets["Themes"].columns.get_loc
    if themes := len(report.ranked):
        sides = {place("complaint_share"): ORANGE, place("praise_share"): BLUE}
        charts.append(chart("bar", "Share of reviews", "Themes", themes, sides))
    if effects := len(report.effects):
        heading = f"The {report.unit} that go with a complaint"
        charts.append(chart("bar", heading, "Rating", effects, {1: ORANGE}))
    if themes and (table := sheets.get(title := "Shares by period")) is not None:
        lines = dict.fromkeys(range(2, len(table.columns))[:_LINES])
        charts.append(chart("line", "Share of reviews that complain", title, len(table), lines))
    return charts
