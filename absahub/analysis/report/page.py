"""The analysis as one page that needs no other file. Only reading whole reviews runs code."""

import base64
import hashlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from absahub.analysis.causes import Cause
from absahub.analysis.inputs.dates import period_days
from absahub.analysis.report import wording
from absahub.analysis.report.content import Report, group_grid, trend_panels
from absahub.analysis.report.links import COMPLAINT, link_parts, selection
from absahub.analysis.report.news import describe_changes
from absahub.analysis.report.reader_data import reader_data, sheet_themes
from absahub.analysis.study import Study
from absahub.reporting.templates import load_templates

MAX_GROUPS = 500
_TEMPLATES = Path(__file__).parent / "templates"
_GROUP_QUOTES = 2


class _CauseLine(NamedTuple):
    number: int
    cause: Cause
    trend: str
    share: float


def to_html(report: Report) -> str:
    study = report.study
    script = "".join(
        (_TEMPLATES / f"{name}.js").read_text("utf-8") for name in ("reader", "checker")
    )
    templates = load_templates(_TEMPLATES)
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.globals["selection"] = selection
    templates.filters |= {
        "number": "{:,}".format,
        "counted": wording.counted,
        "percent": wording.percent,
        "link_parts": link_parts,
        "period": lambda period: (
            wording.period_name(period, study.periods[1]) if study.periods else ""
        ),
        "rows": lambda table: list(table.itertuples()),
    }
    causes = [
        _CauseLine(number, cause, trend, len(cause.clauses) / len(study.reviews))
        for number, (cause, trend) in enumerate(
            zip(report.causes, report.cause_trends, strict=True)
        )
    ]
    ratings = study.reviews.get("rating", pd.Series(dtype=float)).dropna().unique()
    return templates.get_template("report.html.jinja").render(
        report=report,
        study=study,
        headlines=wording.headlines(report),
        news=describe_changes(report),
        causes=[line for line in causes if not line.cause.is_request],
        requests=[line for line in causes if line.cause.is_request],
        quotes=_theme_quotes(study),
        groups=[_group_section(report, column) for column in study.groups],
        panels=[_panel(report, name, table) for name, table in trend_panels(report).items()],
        changes=[
            (f, wording.describe_change(report, f)) for f in report.found("trend").itertuples()
        ],
        no_change=study.periods and wording.describe_no_finding(report),
        ratings=sorted({round(float(rating), 1) for rating in ratings}),
        sheet_themes=[] if report.label_sheet is None else sheet_themes(report.label_sheet),
        data=reader_data(report),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _runs(text: str, kinds: list[Any]) -> Iterator[tuple[Any, str]]:
    """The text in runs of characters of one kind."""
    start = 0
    for kind, run in groupby(kinds):
        end = start + len(list(run))
        yield kind, text[start:end]
        start = end


def _quote(study: Study, mention: Any) -> dict[str, Any]:
    kinds = [""] * len(mention.context)
    for marks in study.opinions["marks"][study.opinions["line"] == mention.Index]:
        for start, end, is_target in marks:
            for place in range(max(start, mention.first), min(end, mention.last)):
                kinds[place - mention.first] = "mention" if is_target else "expression"
    text = study.reviews.at[mention.review, "text"]
    is_cut = mention.context[-1:].isalnum() and text[mention.last : mention.last + 1] == " "
    return {
        "runs": [*_runs(mention.context, kinds), *[("", " …")] * is_cut],
        "row": study.reviews.at[mention.review, "row"],
        "groups": list(study.groups.loc[mention.review]),
    }


def _theme_quotes(study: Study) -> dict[tuple[str, int], list[dict[str, Any]]]:
    """Two complaints and one piece of praise, each about a different thing."""
    distinct = study.ranked_quotes.drop_duplicates(["theme", "sign", "context"])
    return {
        (theme, sign): [_quote(study, m) for m in own[: 1 + (sign < 0)].itertuples()]
        for (theme, sign), own in distinct.groupby(["theme", "sign"])
    }


def _group_section(report: Report, column: str) -> dict[str, Any]:
    study, found = report.study, report.found("group")
    found = found[found["column"] == column]
    whole, shares = group_grid(report, column)
    shown = whole.index.isin([*whole["reviews"].nlargest(MAX_GROUPS).index, *found["where"]])
    best = {(m.group, m.theme): m for m in study.best_complaints(column).itertuples()}

    def quotes(group: str, themes: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((t, _quote(study, best[group, t])) for t in themes if (group, t) in best)

    return {
        "column": column,
        "names": sorted(whole.index, key=str.casefold),
        "findings": [
            (f, wording.describe_gap(report, f), dict(quotes(f.where, [f.theme])))
            for f in found.itertuples()
        ],
        "no_finding": wording.describe_no_finding(report, column),
        "marked": report.gaps(column),
        "darkest": max(np.quantile(shares, 0.99), 0.05) if shares.size else 1,
        "lines": [
            (
                line,
                shares.loc[line.Index],
                quotes(line.Index, shares.loc[line.Index].nlargest(_GROUP_QUOTES).index),
            )
            for line in whole[shown].itertuples()
        ],
    }


def _panel(report: Report, name: str, table: pd.DataFrame) -> dict[str, Any]:
    """A trend in a box of 100 by 100, whose top is a round percentage. Its line has gaps."""
    assert report.study.periods
    top = min(np.ceil(max(table["complaint_share"].max() * 1.25, 0.01) * 20) / 20, 1)
    width, unit = 100 / len(table), report.study.periods[1]
    table = table.assign(x=width * (np.arange(len(table)) + 0.5))

    def points(own: pd.DataFrame, column: str) -> list[str]:
        heights = 100 - 100 * (own[column] / top).clip(upper=1)
        return [f"{a:.1f},{b:.1f}" for a, b in zip(own["x"], heights, strict=True)]

    def period(line: Any) -> tuple[Any, str]:
        since, until = (day.date() for day in period_days(line.period, unit))
        return line, selection(theme=name, side=COMPLAINT, since=since, until=until)

    is_gap, change = table["complaint_share"].isna(), report.changes().get(name)
    stretches = [own for _, own in table[~is_gap].groupby(is_gap.cumsum())]
    return {
        "theme": name,
        "name": wording.theme_name(name),
        "top": top,
        "width": width,
        "lines": [" ".join(points(own, "complaint_share")) for own in stretches],
        "bands": [
            " ".join(points(own, "complaint_high") + points(own, "complaint_low")[::-1])
            for own in stretches
        ],
        "dots": points(table[~is_gap], "complaint_share"),
        "periods": list(map(period, table[~is_gap].itertuples())),
        "ends": (table["period"].iloc[0], table["period"].iloc[-1]),
        "change": change,
        "change_x": change and round(width * ((table["period"] < change.where).sum() + 0.5), 1),
    }
