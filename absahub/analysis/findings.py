"""The gaps between groups and the changes over time that are more than chance.

Each is an exact test of two sets of reviews. Holm's correction covers all of them together, so a
report on reviews with no pattern has any finding at most once in a hundred.
"""

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from absahub.stats.proportions import fisher_p

LEVEL = 0.01
FEWEST_REVIEWS = 5
COLUMNS = [
    *("kind", "theme", "where", "p", "column", "direction"),
    *("reviews", "complaints", "complaint_share", "other_share"),
]
_COUNTS = ["complaints", "reviews"]


def findings(by_group: pd.DataFrame, by_period: pd.DataFrame) -> pd.DataFrame:
    """Both tables are of `shares_by`, and may be empty. The surest finding comes first."""
    tests = [_gaps(t) for _, t in by_group.groupby(["column", "theme"], sort=False)]
    tests += [_change(t) for _, t in by_period.groupby("theme", sort=False)]
    if not (tests := [table for table in tests if len(table)]):
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat(tests, ignore_index=True)
    table["p"] = multipletests(table["p"], method="holm")[1]
    table["complaint_share"] = table["complaints"] / table["reviews"]
    table["direction"] = np.where(table["complaint_share"] > table["other_share"], "more", "fewer")
    found = table[table["p"] < LEVEL].sort_values("p", kind="stable")
    return found.reindex(columns=COLUMNS).reset_index(drop=True)


def _against_the_rest(parts: pd.DataFrame, whole: pd.Series) -> pd.DataFrame:
    """Fisher's test of each part, as twice the smaller tail."""
    rest = whole["reviews"] - parts["reviews"]
    parts = parts[(parts["reviews"] >= FEWEST_REVIEWS) & (rest >= FEWEST_REVIEWS)]
    count, size = parts["complaints"].to_numpy(), parts["reviews"].to_numpy()
    p = fisher_p(count, size, whole["complaints"], whole["reviews"])
    other_share = (whole["complaints"] - count) / (whole["reviews"] - size)
    return parts.assign(p=p, other_share=other_share)


def _gaps(groups: pd.DataFrame) -> pd.DataFrame:
    tested = _against_the_rest(groups, groups[_COUNTS].sum())
    more = tested["complaints"] / tested["reviews"] > tested["other_share"]
    # One bad group would make every other look good, so these must stand out without it too.
    bad = tested.index[more & (tested["p"] * len(tested) < LEVEL)]
    again = _against_the_rest(tested[~more], groups.drop(bad)[_COUNTS].sum())
    still = again["p"][again["complaints"] / again["reviews"] < again["other_share"]]
    tested["p"] = tested["p"].where(more, np.maximum(tested["p"], still.reindex(tested.index)))
    return tested.assign(kind="group", where=tested["group"], p=tested["p"].fillna(1))


def _change(periods: pd.DataFrame) -> pd.DataFrame:
    """The likeliest start of a change, paying for every start that was tried."""
    since = periods.assign(**periods[_COUNTS][::-1].cumsum())
    tested = _against_the_rest(since, periods[_COUNTS].sum())
    share, whole = tested["complaints"] / tested["reviews"], periods["reviews"].sum()
    # p may be too small for a float, so the start is chosen by the gap in standard errors.
    gap = (share - tested["other_share"]) ** 2 * tested["reviews"] * (whole - tested["reviews"])
    best = tested.loc[gap.nlargest(1).index]
    return best.assign(
        kind="trend", where=best["period"], p=(best["p"] * len(tested)).clip(upper=1)
    )
