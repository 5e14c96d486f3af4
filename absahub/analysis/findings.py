"""The gaps between groups, and the changes over time, that are more than chance.

Any complaint, the rating and each theme's complaints are tested. A finding must also hold within
languages, since models differ in what they find in each. Reviews with no pattern give any finding
in at most one run of a hundred: the families of tests share that level equally, and Holm's
correction covers each family.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from absahub.analysis.themes.files import ANY
from absahub.stats.subsets import heterogeneity_p, subset_p

LEVEL = 0.01
FEWEST_REVIEWS = 5
ALL_GROUPS = "(all)"  # the `where` of a finding that the groups differ, though none stands out
COLUMNS = [
    *("kind", "theme", "where", "p", "column", "direction"),
    *("reviews", "complaints", "complaint_share", "other_share"),
    *("measure", "rating", "other_rating", "until"),
]
_STANDARD_ERRORS = 3.5  # roughly what a gap needs, after the correction


class _Measure(NamedTuple):
    name: str
    theme: str
    badness: pd.Series  # of each review that has a value


def findings(
    complaints: pd.DataFrame,
    ratings: pd.Series,
    groups: pd.DataFrame,
    periods: pd.Series,
    languages: pd.Series,
) -> pd.DataFrame:
    """`complaints` has a column for each theme and for `ANY`. The surest finding comes first."""
    measures = [_Measure("complaints", theme, flags) for theme, flags in complaints.items()]
    measures += [_Measure("rating", ANY, -ratings.dropna())] * int(ratings.nunique() > 1)
    if not (
        tests := [table for table in _tests(measures, groups, periods, languages) if len(table)]
    ):
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat(tests, ignore_index=True)
    many_groups = [column for column, key in groups.items() if key.nunique() > 2]
    families = table.groupby(["kind", table["theme"] == ANY])["p"]
    count = families.ngroups + bool(many_groups)
    table["p"] = count * families.transform(lambda p: multipletests(p, method="holm")[1])
    table = table[table["p"] < LEVEL]

    overall = [(m, column) for m in measures if m.theme == ANY for column in many_groups]
    found = set(table[["measure", "theme", "column"]].itertuples(index=False))
    varying = [
        _variation(measure, groups[column], languages, correction=count * len(overall))
        for measure, column in overall
        if (measure.name, ANY, column) not in found
    ]
    table = pd.concat([_in_own_units(table), pd.DataFrame(varying)]).reindex(columns=COLUMNS)
    table = table[table["p"] < LEVEL].astype({"reviews": int, "complaints": "Int64"})
    return table.sort_values("p", kind="stable", ignore_index=True)


def smallest_gaps(key: pd.Series, languages: pd.Series, *, since: bool = False) -> pd.Series:
    """For each value of `key`, about the least gap in the share that complain which would be found.

    With `since`, a value stands for itself and all that follow it.
    """
    sizes = pd.crosstab(key, languages)
    parts = sizes[::-1].cumsum() if since else sizes
    weight = (parts * (1 - parts / sizes.sum())).sum(axis=1)
    return _STANDARD_ERRORS * 0.5 / np.sqrt(weight.clip(lower=1))


def _tests(
    measures: list[_Measure], groups: pd.DataFrame, periods: pd.Series, languages: pd.Series
) -> Iterator[pd.DataFrame]:
    for name, theme, badness in measures:
        about = {"measure": name, "theme": theme}
        for column, key in groups.items():
            yield _gaps(badness, key, languages).assign(kind="group", column=column, **about)
        if periods.notna().any():
            yield _change(badness, periods, languages).assign(kind="trend", column=None, **about)


def _against_the_rest(
    badness: pd.Series, key: pd.Series, languages: pd.Series, *, since: bool = False
) -> pd.DataFrame:
    """A test of each value of `key` or, with `since`, of each together with all that follow it."""
    badness = badness[key.notna()[badness.index]]
    part, names = pd.factorize(key[badness.index], sort=True)
    stratum, strata = pd.factorize(languages[badness.index])
    sums, sizes = np.zeros((2, len(names), len(strata)))
    np.add.at(sums, (part, stratum), badness.to_numpy(float))
    np.add.at(sizes, (part, stratum), 1)
    if since:
        sums, sizes = sums[::-1].cumsum(0)[::-1], sizes[::-1].cumsum(0)[::-1]
    tested = np.minimum(sizes.sum(1), len(badness) - sizes.sum(1)) >= FEWEST_REVIEWS
    sums, sizes = sums[tested], sizes[tested]
    table = pd.DataFrame({"where": names[tested], "sum": sums.sum(1), "reviews": sizes.sum(1)})
    table["mean"] = table["sum"] / table["reviews"]
    table["other_mean"] = (badness.sum() - table["sum"]) / (len(badness) - table["reviews"])
    table["is_worse"] = table["mean"] > table["other_mean"]
    table["p"] = subset_p(badness.to_numpy(), stratum, sums, sizes, LEVEL) if len(table) else 1.0
    return table.set_index("where", drop=False).rename_axis(None)


def _gaps(badness: pd.Series, key: pd.Series, languages: pd.Series) -> pd.DataFrame:
    table = _against_the_rest(badness, key, languages)
    is_clear = table["p"] * len(table) < LEVEL
    # One bad group would make every other look good, so these must stand out without it too.
    bad, good = (table.index[is_clear & (table["is_worse"] == side)] for side in (True, False))
    if len(bad) and len(good):
        again = _against_the_rest(badness, key.mask(key.isin(bad)), languages)
        still = again["p"][~again["is_worse"]].reindex(good, fill_value=1)
        table.loc[good, "p"] = np.maximum(table["p"][good], still)
    return table


def _change(badness: pd.Series, periods: pd.Series, languages: pd.Series) -> pd.DataFrame:
    """The likeliest lasting change or odd period, paying for every one that was tried."""
    lasting = _against_the_rest(badness, periods, languages, since=True)
    passing = _against_the_rest(badness, periods, languages)
    # The first or the last period alone is a lasting change too.
    passing = passing[~passing["where"].isin([periods.dropna().min(), periods.dropna().max()])]
    table = pd.concat([lasting, passing.assign(until=passing["where"])], ignore_index=True)
    table["p"] = (table["p"] * len(table)).clip(upper=1)
    # p may be too small for a float, so the choice also goes by the gap in standard errors.
    total = periods.notna()[badness.index].sum()
    gap = (table["mean"] - table["other_mean"]) ** 2 * table["reviews"] * (total - table["reviews"])
    order = pd.DataFrame({"p": table["p"].clip(lower=1e-12), "gap": -gap}).sort_values(["p", "gap"])
    return table.loc[order.index[:1]]


def _variation(
    measure: _Measure, key: pd.Series, languages: pd.Series, correction: int
) -> dict[str, object]:
    """Many small groups may plainly differ, though no single one is sure to."""
    groups, strata = (pd.factorize(column[measure.badness.index])[0] for column in (key, languages))
    p = heterogeneity_p(measure.badness.to_numpy(float), groups, strata, LEVEL / correction)
    about = {"kind": "group", "theme": ANY, "where": ALL_GROUPS, "column": key.name}
    found = {"p": p * correction, "direction": "varies", "reviews": len(measure.badness)}
    return {**about, **found, "measure": measure.name}


def _in_own_units(table: pd.DataFrame) -> pd.DataFrame:
    is_rating, is_worse = table["measure"] == "rating", table["is_worse"].astype(bool)
    sides = [is_rating & is_worse, is_rating, is_worse]
    return table.assign(
        direction=np.select(sides, ["lower", "higher", "more"], "fewer"),
        complaints=table["sum"].mask(is_rating),
        complaint_share=table["mean"].mask(is_rating),
        other_share=table["other_mean"].mask(is_rating),
        rating=-table["mean"].where(is_rating),
        other_rating=-table["other_mean"].where(is_rating),
    )
