"""The reviews that the page holds, for reader.js and checker.js."""

from collections import defaultdict
from typing import Any

import pandas as pd

from absahub.analysis.report.content import Report
from absahub.analysis.report.links import COMPLAINT, PRAISE, REQUEST
from absahub.analysis.themes.files import OWN_COLUMNS

MAX_REVIEWS = 15_000  # so that a phone can open the page
_SIDES = {-1: COMPLAINT, 0: REQUEST, 1: PRAISE}


def reader_data(report: Report) -> dict[str, Any]:
    study, clauses = report.study, _clauses(report)
    held, numbers = _held_reviews(report, clauses), {name: n for n, name in enumerate(study.themes)}
    by_review = defaultdict(list)
    for place, line in enumerate(clauses[clauses["review"].isin(held)].itertuples()):
        cause = line.cause if line.cause >= 0 else None
        own = numbers[line.theme], line.sign + 1, cause, place, line.first, line.last
        by_review[line.review].append(own)
    reviews, groups = [], study.groups.loc[held].to_numpy().tolist()
    for review, own_groups in zip(study.reviews.loc[held].itertuples(), groups, strict=True):
        day, rating = getattr(review, "date", None), getattr(review, "rating", float("nan"))
        about = (
            None if pd.isna(day) else f"{day:%Y-%m-%d}",
            None if pd.isna(rating) else round(rating, 1),
        )
        status = "added" if review.is_added else "edited" if review.is_edited else ""
        reviews.append(
            (review.row, own_groups, *about, status, review.text, by_review[review.Index])
        )
    return {
        "themes": study.themes,
        "sides": list(_SIDES.values()),
        "reviews": reviews,
        "whole": len(held) == len(study.reviews),
        "sheet": None if report.label_sheet is None else _sheet(report.label_sheet),
    }


def _clauses(report: Report) -> pd.DataFrame:
    """All that a figure may count, the best to read first. `cause` is -1 outside a cause's own."""
    parts = [report.study.ranked_quotes.assign(cause=-1), report.study.requests.assign(cause=-1)]
    parts += [
        cause.clauses.assign(theme=cause.theme, sign=0 if cause.is_request else -1, cause=number)
        for number, cause in enumerate(report.causes)
    ]
    columns = ["review", "theme", "sign", "cause", "first", "last"]
    return pd.concat([part[columns] for part in parts], ignore_index=True)


def _held_reviews(report: Report, clauses: pd.DataFrame) -> pd.Index:
    """The newest first. Where not all fit, each figure has its best ones before any has more."""
    study = report.study
    keys = [[], *([clauses["review"].map(groups)] for _, groups in study.groups.items())]
    places = [clauses.groupby(["theme", "sign", "cause", *key]).cumcount() for key in keys]
    order = pd.concat(places, axis=1).min(axis=1).sort_values(kind="stable").index
    held = pd.Index(clauses["review"][order]).append(study.reviews.index).unique()[:MAX_REVIEWS]
    held = held.sort_values()
    if "date" in study.reviews:
        return study.reviews["date"][held].sort_values(ascending=False, kind="stable").index
    return held


def sheet_themes(sheet: pd.DataFrame) -> list[str]:
    return [name for name in sheet if name not in OWN_COLUMNS]


def _sheet(sheet: pd.DataFrame) -> dict[str, Any]:
    columns = list(sheet)
    lines = sheet.astype(object).fillna("").map(str).to_numpy().tolist()
    return {
        "columns": columns,
        "lines": lines,
        "themes": list(map(columns.index, sheet_themes(sheet))),
    }
