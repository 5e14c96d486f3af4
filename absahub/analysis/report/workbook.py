"""The tables as a workbook, with charts that are the spreadsheet's own."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from absahub.analysis.report.content import Report, trend_panels
from absahub.analysis.report.links import plain
from absahub.analysis.report.news import describe_changes
from absahub.analysis.report.wording import counted, headlines, theme_name
from absahub.reporting.charts import BLUE, ORANGE

MAX_LINES = 50_000
_TITLES = {
    "summary-by-theme": "Themes",
    "changes": "Changes",
    "causes": "Causes",
    "requests": "Requests",
    "findings": "Findings",
    "themes-by-group": "Groups",
    "trends": "Trends",
    "rating-impact": "Rating",
    "accuracy": "Accuracy",
}
_SHARE, _FIGURE = "0.0%", "0.00"
# The heading and the number format of each column whose name does not serve as it is.
_COLUMNS = {
    "complaints": ("Reviews that complain", None),
    "complaint_share": ("Share that complain", _SHARE),
    "complaint_low": ("Share that complain, at least", _SHARE),
    "complaint_high": ("Share that complain, at most", _SHARE),
    "praise": ("Reviews that praise", None),
    "praise_share": ("Share that praise", _SHARE),
    "praise_low": ("Share that praise, at least", _SHARE),
    "praise_high": ("Share that praise, at most", _SHARE),
    "words": ("Commonest words", None),
    "share": ("Share of all reviews", _SHARE),
    "before": ("Share before", _SHARE),
    "after": ("Share now", _SHARE),
    "reviews_after": ("Reviews now", None),
    "column": ("Compared by", None),
    "where": ("Group or period", None),
    "p": ("Corrected p-value", "0.0000"),
    "other_share": ("Share in the other reviews", _SHARE),
    "rating": ("Rating", "0.0#"),
    "other_rating": ("Rating in the other reviews", _FIGURE),
    "effect": ("Rating with a complaint", "+0.00;-0.00"),
    "low": ("At least", "+0.00;-0.00"),
    "high": ("At most", "+0.00;-0.00"),
    "cost": ("Off the average rating", "+0.00;-0.00"),
    "precision": ("Precision", _SHARE),
    "recall": ("Recall", _SHARE),
    "checked": ("Checked reviews", None),
    "found": ("Answers of the model", None),
    "labelled": ("Answers of the person", None),
    "score": ("Model's score", _FIGURE),
    "date": ("Date", "yyyy-mm-dd"),
}
_LONGEST_CELL = 32_767
_LINES = 6  # in the chart of trends
_WIDTHS = {"review": 90, "quote": 80, "sentence": 80, "cause": 50, "request": 50, "words": 45}
_WIDTHS |= dict.fromkeys(("theme", "group", "where", "target", "expression"), 28)
_WIDTHS |= dict.fromkeys(("complains_about", "praises", "causes"), 34) | {"kind": 15}


def write_workbook(report: Report, tables: Mapping[str, pd.DataFrame], file: Path) -> None:
    with Workbook(file) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so a rerun gives the same bytes
        front, row = _front(book, report)
        sheets = {
            title: tables[name].drop(columns="rows", errors="ignore")
            for name, title in _TITLES.items()
            if name in tables and (len(tables[name]) or title == "Themes")
        }
        if "Changes" in sheets:  # the numbers of reviews are on the front sheet
            sheets["Changes"] = sheets["Changes"].dropna(subset="p")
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
        sheets["Reviews"] = _reviews(report)
        sheets["Mentions"] = report.mention_lines[:MAX_LINES]
        for title, table in sheets.items():
            _sheet(book, title, table, list(report.study.groups))
        for number, chart in enumerate(_charts(book, report, sheets)):
            chart.set_size({"width": 900, "height": 480})
            front.insert_chart(row + 25 * number, 0, chart)


def _front(book: Workbook, report: Report) -> tuple[Any, int]:
    """The sheet, and its first free row."""
    sheet = book.add_worksheet("Summary")
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_column(0, 0, 128, book.add_format({"text_wrap": True, "valign": "top"}))
    title = f"{counted(len(report.study.reviews), 'review')} in {report.source}"
    sheet.write_string(0, 0, title, book.add_format({"bold": True, "font_size": 16}))
    cut = [f"Reviews and Mentions stop after {MAX_LINES:,} lines. The CSV files are whole."]
    cut *= max(len(report.mention_lines), len(report.study.reviews)) > MAX_LINES
    notes = filter(None, [report.languages, report.interval_note, *report.notes, *cut])
    news = describe_changes(report)
    lines = [*news, *[""] * bool(news), *headlines(report), "", *notes]
    for row, line in enumerate(lines, 2):
        sheet.write_string(row, 0, plain(line))
    return sheet, len(lines) + 3


def _reviews(report: Report) -> pd.DataFrame:
    """Each whole, with its themes and causes."""
    study = report.study
    table = study.reviews[:MAX_LINES].filter(["row", "date", "rating", "text"])
    table = table.rename(columns={"text": "review"})
    for name, sign in (("complains_about", -1), ("praises", 1)):
        own = study.review_themes[study.review_themes["sign"] == sign]
        table[name] = _joined(zip(own["review"], own["theme"], strict=True))
    table["causes"] = _joined((n, cause.name) for cause in report.causes for n in cause.reviews)
    groups = study.groups[:MAX_LINES]
    return pd.concat([table[["row"]], groups, table.drop(columns="row")], axis=1)


def _joined(pairs: Iterable[tuple[int, str]]) -> pd.Series:
    names = defaultdict(list)
    for review, name in pairs:
        names[review].append(name)
    return pd.Series({review: "; ".join(own) for review, own in names.items()}, dtype=object)


def _sheet(book: Workbook, title: str, table: pd.DataFrame, users: Collection[str]) -> None:
    """`users` are the user's own columns, whose names stay as they are."""
    sheet, look = book.add_worksheet(title), {"valign": "top", "text_wrap": True}
    bold, text = book.add_format(look | {"bold": True, "bottom": 1}), book.add_format(look)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for x, (column, cells) in enumerate(table.items()):
        heading, number = _COLUMNS.get(column, (column.replace("_", " ").capitalize(), None))
        if title == "Shares by period" and x:
            heading, number = column, _SHARE
        elif column in users and title in ("Reviews", "Mentions"):
            heading = column
        style = book.add_format({"num_format": number or "General", "valign": "top"})
        sheet.set_column(x, x, _WIDTHS.get(column, 24 if column in users else 14))
        sheet.write_string(0, x, heading, bold)
        for y, cell in enumerate(cells.astype(object).where(cells.notna(), None), 1):
            if isinstance(cell, str):  # `write` would take "=1+1" for a formula
                sheet.write_string(y, x, cell[:_LONGEST_CELL], text)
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
