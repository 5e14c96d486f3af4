"""What the page, the workbook and the pictures all show."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from absahub.analysis.causes import Cause, cause_table
from absahub.analysis.changes import Comparison, change_table, compare_latest
from absahub.analysis.history import Update
from absahub.analysis.inputs.dates import full_periods, period_days, period_labels
from absahub.analysis.study import Study
from absahub.analysis.themes.files import ANY, OTHER

_DIRECTIONS = ("more", "lower", "varies", "fewer", "higher")


@dataclass
class Report:
    study: Study
    source: str
    model: str
    accuracy: pd.DataFrame
    notes: list[str]
    has_examples: bool  # else the themes are only the main aspects
    languages: str | None  # a sentence on the reviews that are not in English
    update: Update | None = None  # since the previous export
    finds_requests: bool = False
    causes: list[Cause] = field(default_factory=list)  # with the requests
    proposed_themes: list[tuple[str, list[int]]] = field(default_factory=list)  # with reviews
    label_sheet: pd.DataFrame | None = None  # as in labels.csv
    interval_note: str | None = None  # a sentence on what the intervals allow for

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The themes by their complaints, without "other"."""
        return self.study.by_theme[self.study.by_theme["theme"] != OTHER]

    @cached_property
    def comparison(self) -> Comparison | None:
        return compare_latest(self.study, self.causes)

    @cached_property
    def cause_trends(self) -> list[str]:
        return self.comparison.cause_trends if self.comparison else [""] * len(self.causes)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Beside the study's, by the names of their files."""
        table = cause_table(self.study, self.causes, self.cause_trends)
        is_request = table.pop("is_request").astype(bool)
        return {
            "changes": change_table(self.comparison, self.update, self.proposed_themes),
            "causes": table[~is_request],
            "requests": table[is_request]
            .rename(columns={"cause": "request"})
            .reset_index(drop=True),
        }

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Those that could be estimated, the worst first."""
        impact = self.study.impact.dropna()
        return impact[impact["theme"] != OTHER].sort_values("effect", kind="stable")

    @property
    def unit(self) -> str:
        return "stars" if self.study.reviews["rating"].dropna().between(0, 5).all() else "points"

    def found(self, kind: str) -> pd.DataFrame:
        """Those about complaints come before those about ratings, and bad news before good."""
        found = self.study.findings[self.study.findings["kind"] == kind]
        places = [
            (f.measure == "rating", _DIRECTIONS.index(f.direction)) for f in found.itertuples()
        ]
        return found.iloc[sorted(range(len(found)), key=places.__getitem__)]

    def changes(self) -> dict[str, Any]:
        """The finding of each theme whose complaints changed over time."""
        return {f.theme: f for f in self.found("trend").itertuples() if f.measure == "complaints"}

    def gaps(self, column: str) -> dict[tuple[str, str], str]:
        """The direction for each group and theme whose complaints stand out."""
        found = self.found("group").query("column == @column and measure == 'complaints'")
        return {(f.where, f.theme): f.direction for f in found.itertuples()}

    @cached_property
    def mention_lines(self) -> pd.DataFrame:
        """The mentions that count, beside their review's row, groups, date and rating."""
        study = self.study
        words = {"target": "target", "expression": "expression", "sentence": "context"}
        lines = study.mentions[["review", "theme", "label", "request", "score"]].assign(
            **{name: study.mentions[column] for name, column in words.items()}
        )
        about = study.reviews.drop(columns=["text", "repeat_of", "is_added", "is_edited"])
        about = about.rename(columns={"language": "detected_language"})
        lines = (
            about.reindex(lines["review"]).set_axis(lines.index).join(lines.drop(columns="review"))
        )
        groups = study.groups.reindex(study.mentions["review"]).set_axis(lines.index)
        groups = groups.rename(columns=lambda name: f"input_{name}" if name in lines else name)
        return lines.join(groups).reset_index(drop=True)


def trend_panels(report: Report) -> dict[str, pd.DataFrame]:
    """All complaints together, then each theme's, with a row for each period and its first `day`.

    A period with few reviews, whose shares would be mostly noise, has no figures.
    """
    study = report.study
    if not study.periods:
        return {}
    periods, unit = study.periods
    sizes = periods.value_counts()
    full = full_periods(sizes) if len(full_periods(sizes)) > 1 else sizes.index
    first, last = (period_days(period, unit)[0] for period in (full.min(), full.max()))
    days = pd.period_range(first, last, freq=unit[0].upper()).start_time
    every = pd.DataFrame({"period": period_labels(days.to_series(), unit), "day": days})
    table = pd.concat([study.shares(periods, any_theme=True), study.trends])
    table = table[table["period"].isin(full)]
    names = [ANY, *report.ranked["theme"]]
    return {name: every.merge(table[table["theme"] == name], "left", "period") for name in names}


def group_grid(report: Report, column: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each group's share with any complaint, and its share for each theme. The worst come first."""
    study = report.study
    whole = study.shares(study.groups[column].rename("group"), any_theme=True)
    whole = whole.sort_values(["complaint_share", "reviews"], ascending=False).set_index("group")
    own = study.by_group[study.by_group["column"] == column]
    shares = own.pivot(index="group", columns="theme", values="complaint_share")
    return whole, shares.reindex(index=whole.index, columns=report.ranked["theme"])
