"""From each review's themes to every table that the reports show.

The unit is always a review, since its opinions are not independent. `complaints` and `praise` have
a row for each review and a column for each theme, of booleans.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from absahub.analysis.findings import FEWEST_REVIEWS, findings
from absahub.analysis.inputs.dates import periods_of
from absahub.analysis.themes.files import ANY, OTHER
from absahub.analysis.themes.phrases import strip_judgement
from absahub.analysis.themes.shares import Corrections
from absahub.stats.prediction_powered import Corrected
from absahub.stats.proportions import wilson_interval
from absahub.stats.regression import linear_effects

# A row for each review, theme and sign (-1 or 1). `first` and `last` bound the evidence in the
# review's joined text, and `context` is its words.
REVIEW_THEMES = ["review", "theme", "sign", "score", "first", "last", "context"]
_QUOTE_LENGTH = 40, 200  # characters; "Great food!" is seldom worth quoting
_COMMON_WORDS = 5


@dataclass
class Study:
    """`reviews` and `groups` hold the reviews that count, and the other two tables theirs.

    Everything is counted from `review_themes`, whose rows need no mention behind them.
    """

    reviews: pd.DataFrame
    groups: pd.DataFrame
    mentions: pd.DataFrame
    review_themes: pd.DataFrame
    given_themes: list[str]
    corrections: Corrections = field(default_factory=dict)  # without one, a count is taken as true

    @property
    def is_empty(self) -> bool:
        return self.mentions.empty and self.review_themes.empty

    @cached_property
    def requests(self) -> pd.DataFrame:
        return self.mentions[self.mentions["request"]]

    def _flags(self, sign: int) -> pd.DataFrame:
        own = self.review_themes[self.review_themes["sign"] == sign]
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
        names = [name for name in self.complaints if name != OTHER]
        return [*sorted(names, key=lambda name: -self.weights(name, -1).sum()), OTHER]

    def _counted(self, theme: str, sign: int) -> pd.Series:
        flags = self.complaints if sign < 0 else self.praise
        return flags.any(axis=1) if theme == ANY else flags[theme]

    def _corrected(self, theme: str, sign: int) -> Corrected:
        return self.corrections.get((theme, sign)) or Corrected(self._counted(theme, sign), 0)

    def weights(self, theme: str, sign: int) -> pd.Series:
        """Their mean over any reviews is the share there, corrected for the model's mistakes."""
        return pd.Series(self._corrected(theme, sign).weights, self.reviews.index, float)

    def shares(self, key: pd.Series | None = None, *, any_theme: bool = False) -> pd.DataFrame:
        """For each value of `key`, or for all the reviews."""
        whole = pd.Series(0, self.reviews.index, name="all")
        by, themes = whole if key is None else key, [ANY] if any_theme else self.themes
        sizes = by.groupby(by).size()
        table = pd.DataFrame(
            {
                by.name: np.repeat(sizes.index, len(themes)),
                "theme": np.tile(themes, len(sizes)),
                "reviews": np.repeat(sizes.to_numpy(), len(themes)),
            }
        )
        for count, name, sign in (("complaints", "complaint", -1), ("praise", "praise", 1)):
            flags, weights = (
                pd.concat([of(theme, sign) for theme in themes], axis=1).groupby(by)
                for of in (self._counted, self.weights)
            )
            table[count] = flags.sum().to_numpy(int).ravel()
            table[f"{name}_share"] = share = weights.mean().to_numpy(float).ravel()
            errors = np.tile([self._corrected(theme, sign).error for theme in themes], len(sizes))
            size = 1 / (1 / table["reviews"] + errors)
            table[f"{name}_low"], table[f"{name}_high"] = wilson_interval(share * size, size)
        return table.drop(columns="all") if key is None else table

    @cached_property
    def opinions(self) -> pd.DataFrame:
        """The mentions in each row's evidence that have its sign. `line` is that row's index."""
        mentions = self.mentions[self.mentions["marks"].map(bool).astype(bool)]
        spans = [(min(m[0] for m in own), max(m[1] for m in own)) for own in mentions["marks"]]
        mentions = mentions[["review", "sign", "aspect", "marks"]].join(
            pd.DataFrame(spans, mentions.index, ["start", "end"])
        )
        lines = self.review_themes[["review", "theme", "sign", "first", "last"]]
        pairs = lines.rename_axis("line").reset_index().merge(mentions, on=["review", "sign"])
        return pairs[(pairs["start"] < pairs["last"]) & (pairs["end"] > pairs["first"])]

    @cached_property
    def ranked_quotes(self) -> pd.DataFrame:
        """`review_themes`, the best to quote first: sure, of some length, and on one thing."""
        lines = self.review_themes
        good_length = lines["context"].map(len).between(*_QUOTE_LENGTH)
        shared = lines.groupby(["review", "first"])["sign"].transform("size") > 1
        has_opinion = lines.index.isin(self.opinions["line"])
        quality = lines["score"].fillna(0.5) + 0.5 * good_length + 0.25 * has_opinion
        quality -= 0.25 * shared
        if "rating" in self.reviews:  # praise in a one-star review is often a misreading
            percentile = self.reviews["rating"].rank(pct=True).fillna(0.5) - 0.5
            quality += 0.5 * lines["sign"] * lines["review"].map(percentile)
        return lines.loc[quality.sort_values(ascending=False, kind="stable").index]

    def best_complaints(self, column: str | None = None) -> pd.DataFrame:
        """The one to quote for each theme, or for each theme in each group of a column."""
        own = self.ranked_quotes[self.ranked_quotes["sign"] < 0]
        own = own.assign(group=own["review"].map(self.groups[column]) if column else "")
        best = own.drop_duplicates(["group", "theme"])
        return best.assign(quote=best["context"])

    @cached_property
    def by_theme(self) -> pd.DataFrame:
        table = self.shares()
        own = self.opinions[self.opinions["sign"] < 0].drop_duplicates(["line", "aspect"])
        counts = own[own["aspect"].map(strip_judgement) != ""].groupby("theme")["aspect"]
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
        complaints = self.complaints.drop(columns=OTHER)
        complaints[ANY] = self.complaints.any(axis=1)
        periods = self.periods[0] if self.periods else pd.Series(np.nan, self.reviews.index)
        table = findings(complaints, self._ratings, self.groups, periods, self.reviews["language"])
        # The tests are of the counts, but the figures must be those of the other tables.
        for line in table[table["complaint_share"].notna()].itertuples():
            key = (periods if line.kind == "trend" else self.groups[line.column]).dropna()
            is_lasting = line.kind == "trend" and pd.isna(line.until)
            is_there = key >= line.where if is_lasting else key == line.where
            shares = self.weights(line.theme, -1).groupby(is_there).mean()
            table.loc[line.Index, ["other_share", "complaint_share"]] = shares.to_numpy()
        return table

    @property
    def _ratings(self) -> pd.Series:
        return self.reviews.get("rating", pd.Series(np.nan, self.reviews.index))

    @cached_property
    def impact(self) -> pd.DataFrame:
        """`cost` is the effect times the share that complain: what it takes from the average."""
        table = rating_impact(self._ratings, self.complaints[self.themes])
        shares = {
            name: self.weights(name, -1)[self._ratings.notna()].mean() for name in self.themes
        }
        table["cost"] = table["effect"] * table["theme"].map(shares)
        return table.sort_values("cost", kind="stable", ignore_index=True)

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


def rating_impact(ratings: pd.Series, complaints: pd.DataFrame) -> pd.DataFrame:
    """The stars that go with a complaint about each theme, from one regression on them all.

    A theme has no figures if few complain of it, or if it cannot be told from others.
    """
    rated = complaints[ratings.notna()]
    counts = rated.sum()
    used = counts.index[counts.between(FEWEST_REVIEWS, len(rated) - FEWEST_REVIEWS)]
    table = pd.DataFrame(np.nan, counts.index.rename("theme"), ["effect", "low", "high"])
    if 0 < len(used) < len(rated) - FEWEST_REVIEWS:
        table.loc[used] = linear_effects(ratings.dropna().to_numpy(), rated[used].to_numpy())
    return table.assign(complaints=counts).reset_index()
