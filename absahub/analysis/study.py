"""From themed mentions to every table that the reports show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from absahub.analysis.entities import unescape
from absahub.analysis.statistics.findings import findings
from absahub.analysis.statistics.impact import rating_impact
from absahub.analysis.statistics.periods import periods_of
from absahub.analysis.statistics.shares import shares_by
from absahub.analysis.themes.assigning import OTHER
from absahub.analysis.themes.phrases import topic

ANY = "any theme"  # in the tables of groups and periods, the reviews with a complaint of any kind
_TELLING_LENGTH = 40, 200  # characters; "Great food!" is seldom worth quoting
_COMMON_WORDS = 5


@dataclass
class Study:
    """`reviews` and `groups` hold the reviews that count, and `mentions` theirs."""

    reviews: pd.DataFrame
    groups: pd.DataFrame
    mentions: pd.DataFrame
    given_themes: list[str]

    def _flags(self, sign: int) -> pd.DataFrame:
        own = self.mentions[self.mentions["sign"] == sign]
        having = own.groupby("theme")["review"].unique()
        names = dict.fromkeys([*self.given_themes, OTHER])
        flags = {name: self.reviews.index.isin(having.get(name, [])) for name in names}
        return pd.DataFrame(flags, self.reviews.index)

    @cached_property
    def complaints(self) -> pd.DataFrame:
        return self._flags(-1)

    @cached_property
    def praise(self) -> pd.DataFrame:
        return self._flags(1)

    @cached_property
    def themes(self) -> list[str]:
        """By their complaints, with "other" last."""
        counts = self.complaints.sum().drop(OTHER).sort_values(ascending=False, kind="stable")
        return [*counts.index, OTHER]

    def shares(self, key: pd.Series | None = None, *, any_theme: bool = False) -> pd.DataFrame:
        """For each value of `key`, or for all the reviews."""
        sides = [flags[self.themes] for flags in (self.complaints, self.praise)]
        if any_theme:
            sides = [flags.any(axis=1).to_frame(ANY) for flags in sides]
        if key is None:
            return shares_by(pd.Series(0, self.reviews.index, name="all"), *sides).drop(
                columns="all"
            )
        return shares_by(key, *sides)

    @cached_property
    def quotable(self) -> pd.DataFrame:
        """The mentions, the best to quote first: sure, on their theme, and of some length."""
        mentions = self.mentions
        telling = mentions["context"].map(len).between(*_TELLING_LENGTH)
        mixed = mentions.groupby(["review", "first"])["sign"].transform("nunique") > 1
        merit = mentions["score"] + mentions["likeness"] + 0.5 * telling - 0.25 * mixed
        merit += 0.5 * mentions["expression"].map(topic).astype(bool)  # "cold" says more than "bad"
        if "rating" in self.reviews:  # praise in a one-star review is often a misreading
            standing = self.reviews["rating"].rank(pct=True).fillna(0.5) - 0.5
            merit += 0.5 * mentions["sign"] * mentions["review"].map(standing)
        return mentions.loc[merit.sort_values(ascending=False, kind="stable").index]

    def best_complaints(self, column: str | None = None) -> pd.DataFrame:
        """The one to quote for each theme, or for each theme in each group of a column."""
        own = self.quotable[self.quotable["sign"] < 0]
        own = own.assign(group=own["review"].map(self.groups[column]) if column else "")
        best = own.drop_duplicates(["group", "theme"])
        return best.assign(quote=best["context"].map(unescape))

    @cached_property
    def by_theme(self) -> pd.DataFrame:
        table = self.shares()
        own = self.mentions[self.mentions["sign"] < 0].drop_duplicates(["review", "subject"])
        counts = own[own["subject"] != ""].groupby("theme")["subject"]
        words = {theme: "; ".join(s.value_counts().index[:_COMMON_WORDS]) for theme, s in counts}
        quotes = self.best_complaints().set_index("theme")["quote"]
        return table.assign(words=table["theme"].map(words), quote=table["theme"].map(quotes))

    @cached_property
    def by_group(self) -> pd.DataFrame:
        tables = []
        for column, groups in self.groups.items():
            table = self.shares(groups.rename("group"))
            table.insert(0, "column", column)
            quotes = self.best_complaints(column)[["group", "theme", "quote"]]
            tables.append(table.merge(quotes.astype(str), "left", ["group", "theme"]))
        empty = pd.DataFrame(columns=["column", "group", "theme"])
        return pd.concat(tables, ignore_index=True) if tables else empty

    @cached_property
    def periods(self) -> tuple[pd.Series, str] | None:
        dated = "date" in self.reviews and self.reviews["date"].notna().any()
        return periods_of(self.reviews["date"]) if dated else None

    @cached_property
    def trends(self) -> pd.DataFrame:
        empty = pd.DataFrame(columns=["period", "theme"])
        return self.shares(self.periods[0]) if self.periods else empty

    @cached_property
    def findings(self) -> pd.DataFrame:
        return findings(*(table[table["theme"] != OTHER] for table in (self.by_group, self.trends)))

    @cached_property
    def impact(self) -> pd.DataFrame:
        ratings = self.reviews.get("rating", pd.Series(np.nan, self.reviews.index))
        return rating_impact(ratings, self.complaints[self.themes])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that were asked for, by the names of their files."""
        asked = {
            "summary-by-theme": self.by_theme,
            "findings": self.findings,
            "themes-by-group": self.by_group if len(self.groups.columns) else None,
            "trends": self.trends if self.periods else None,
            "rating-impact": self.impact if "rating" in self.reviews else None,
        }
        return {name: table for name, table in asked.items() if table is not None}
