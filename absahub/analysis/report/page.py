"""The analysis as one page that needs no other file. Only reading whole reviews runs code."""

import base64
import hashlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from absahub.analysis.report import wording
from absahub.analysis.report.content import Report, group_grid, trend_panels
from absahub.analysis.study import Study
from absahub.reporting.templates import load_templates

MAX_REVIEWS = 15_000  # held in the page, so that a phone can open it
MAX_GROUPS = 500
_TEMPLATES = Path(__file__).parent / "templates"
_GROUP_QUOTES = 2


def to_html(report: Report) -> str:
    study, script = report.study, (_TEMPLATES / "reader.js").read_text("utf-8")
    templates = load_templates(_TEMPLATES)
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters |= {
        "number": "{:,}".format,
        "counted": wording.counted,
        "percent": wording.percent,
        "period": lambda period: (
            wording.period_name(period, study.periods[1]) if study.periods else ""
        ),
        "rows": lambda table: list(table.itertuples()),
    }
    return templates.get_template("report.html.jinja").render(
        report=report,
        study=study,
        headlines=wording.headlines(report),
        quotes=_theme_quotes(study),
        groups=[_group_section(report, column) for column in study.groups],
        panels=[_panel(report, name, table) for name, table in trend_panels(report).items()],
        changes=[
            (f, wording.describe_change(report, f)) for f in report.found("trend").itertuples()
        ],
        no_change=study.periods and wording.describe_no_finding(report),
        data=_reader_data(study),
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
        "count": len(whole),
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
    """A trend in a box of 100 by 100, whose top is a round percentage."""
    top = min(np.ceil(max(table["complaint_share"].max() * 1.25, 0.01) * 20) / 20, 1)
    first, length = table["day"].iloc[0], table["day"].iloc[-1] - table["day"].iloc[0]

    def x(days: Any) -> Any:
        return 100 * ((days - first) / max(length, pd.Timedelta(days=1)))

    def points(column: str) -> list[str]:
        heights = 100 - 100 * (table[column] / top).clip(upper=1)
        return [f"{a:.1f},{b:.1f}" for a, b in zip(x(table["day"]), heights, strict=True)]

    change = report.changes().get(name)
    return {
        "name": wording.theme_name(name),
        "top": top,
        "line": " ".join(points("complaint_share")),
        "band": " ".join(points("complaint_high") + points("complaint_low")[::-1]),
        "ends": (table["period"].iloc[0], table["period"].iloc[-1]),
        "change": change,
        "change_x": change and round(x(pd.Period(change.where).start_time), 1),
    }


def _held_reviews(study: Study) -> pd.Index:
    """Where not all fit, each theme of each group has its best ones before any has more."""
    mentions = study.ranked_quotes
    keys = [[], *([mentions["review"].map(groups)] for _, groups in study.groups.items())]
    places = [mentions.groupby(["theme", "sign", *key]).cumcount() for key in keys]
    order = pd.concat(places, axis=1).min(axis=1).sort_values(kind="stable").index
    return pd.Index(mentions["review"][order].unique()[:MAX_REVIEWS])


def _reader_data(study: Study) -> dict[str, Any]:
    """For reader.js. A run of a review is its text, and the opinions that mark it."""
    held, theme_number = _held_reviews(study), {name: n for n, name in enumerate(study.themes)}
    ranked = study.ranked_quotes.assign(place=range(len(study.ranked_quotes)))
    by_review: dict[int, list[Any]] = {review: [] for review in held}
    for mention in ranked[ranked["review"].isin(held)].itertuples():
        by_review[mention.review].append(mention)
    reviews, groups = [], study.groups.loc[held].to_numpy().tolist()
    for review, own_groups in zip(study.reviews.loc[held].itertuples(), groups, strict=True):
        own = by_review[review.Index]
        kinds: list[tuple[int, ...]] = [()] * len(review.text)
        for number, mention in enumerate(own):
            start, end = mention.first, mention.last
            kinds[start:end] = [(*kind, number) for kind in kinds[start:end]]
        day, rating = getattr(review, "date", None), getattr(review, "rating", np.nan)
        reviews.append(
            [
                review.row,
                own_groups,
                None if pd.isna(day) else f"{day:%Y-%m-%d}",
                None if pd.isna(rating) else round(rating, 1),
                [(theme_number[m.theme], m.sign, m.place) for m in own],
                [(text, *kind) for kind, text in _runs(review.text, kinds)],
            ]
        )
    is_whole = len(held) == study.review_themes["review"].nunique()
    return {"themes": study.themes, "reviews": reviews, "whole": is_whole}
