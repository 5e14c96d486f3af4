"""What changed: the latest reviews against the ones before them.

Every theme and cause gets Fisher's exact test, and Benjamini and Hochberg's correction covers them
all together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from absahub.analysis.causes import Cause
from absahub.analysis.findings import FEWEST_REVIEWS
from absahub.analysis.history import Update
from absahub.analysis.inputs.dates import full_periods
from absahub.analysis.study import Study
from absahub.analysis.themes.files import ANY, OTHER
from absahub.stats.subsets import subset_p

LEVEL = 0.05
NEW, RISING, FALLING, STEADY = "new", "rising", "falling", "steady"
_COLUMNS = ["kind", "theme", "cause", "before", "after", "reviews_before", "reviews_after", "p"]


@dataclass(frozen=True)
class Comparison:
    """`lines` has the columns of changes.csv, with `trend`, and `number` for a cause's place."""

    period: str | None  # in which the latest reviews begin; None if they are the added ones
    is_latest: pd.Series  # of each review that can be placed
    lines: pd.DataFrame

    @property
    def cause_trends(self) -> list[str]:
        return list(self.lines["trend"][self.lines["number"] >= 0])


def compare_latest(study: Study, causes: Sequence[Cause]) -> Comparison | None:
    """By their dates, or else by the export that they came with. None if either side is too few."""
    period, is_latest = None, study.reviews["is_added"]
    if study.periods:
        periods = study.periods[0].dropna()
        # A period that has only just begun is taken together with the one before it.
        period = full_periods(periods.value_counts()).max()
        is_latest = periods >= period
    if min(sizes := [(~is_latest).sum(), is_latest.sum()]) < FEWEST_REVIEWS:
        return None
    key = is_latest.astype(int).reindex(study.reviews.index).rename("side")
    shares = pd.concat([study.shares(key, any_theme=True), study.shares(key)])
    shares = shares.pivot(index="theme", columns="side", values="complaint_share")
    flags = {ANY: study.complaints.any(axis=1), **study.complaints[study.themes]}
    flags.pop(OTHER)
    strata = pd.factorize(study.reviews["language"][is_latest.index])[0]

    def tested(values: np.ndarray) -> tuple[int, int, float]:
        latest = is_latest.to_numpy()
        sums, totals = (np.bincount(strata, own)[None] for own in (values & latest, latest))
        p = subset_p(values, strata, sums, totals, LEVEL)[0]
        return int((values & ~latest).sum()), int(sums.sum()), p

    lines = [
        ("theme", theme, None, *shares.loc[theme], *tested(own[is_latest.index].to_numpy()), -1)
        for theme, own in flags.items()
    ]
    for number, cause in enumerate(causes):
        before, after, p = tested(is_latest.index.isin(cause.reviews))
        about = "request" if cause.is_request else "cause", cause.theme, cause.name
        lines.append((*about, before / sizes[0], after / sizes[1], before, after, p, number))
    table = pd.DataFrame(lines, columns=[*_COLUMNS, "number"])
    table["p"] = false_discovery_control(table["p"].fillna(1))
    is_new = (table["reviews_before"] == 0) & (table["number"] >= 0)
    sides = [table["p"] >= LEVEL, is_new, table["after"] > table["before"]]
    table["trend"] = np.select(sides, [STEADY, NEW, RISING], FALLING)
    return Comparison(period, is_latest, table)


def change_table(
    comparison: Comparison | None, update: Update | None, proposed: Sequence[tuple[str, list[int]]]
) -> pd.DataFrame:
    """changes.csv. Of the causes it has only those that moved."""
    lines: list[dict[str, object]] = []
    if update:
        after = update.before + update.added - update.removed
        lines.append({"kind": "reviews", "before": update.before, "after": after})
        lines += [{"kind": k, "after": getattr(update, k)} for k in ("added", "edited", "removed")]
    if comparison:
        own = comparison.lines.query("kind == 'theme' or trend != @STEADY").sort_values(
            "p", kind="stable"
        )
        own = own.assign(kind=own["trend"] + " " + own["kind"], since=comparison.period)
        lines += own.to_dict("records")
    lines += [
        {"kind": "proposed theme", "theme": name, "after": len(own)} for name, own in proposed
    ]
    return pd.DataFrame(lines, columns=[*_COLUMNS, "since"], dtype=object)
