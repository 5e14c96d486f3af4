import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, fisher_exact

from absahub.analysis.findings import findings
from absahub.analysis.study import rating_impact, shares_by

NO_PERIODS = pd.DataFrame(columns=["theme"])


def simulate(rng, size=1200):
    """Two themes that go together, as in an angry review."""
    angry = rng.random(size) < 0.3
    flags = {theme: rng.random(size) < np.where(angry, 0.5, 0.05) for theme in ("food", "price")}
    groups = pd.Series(rng.choice(list("ABCDEF"), size), name="group")
    return pd.DataFrame(flags), groups, pd.Series(rng.integers(10, 22, size), name="period")


def found(flags, groups, periods=None):
    by_period = NO_PERIODS if periods is None else shares_by(periods, flags, flags)
    return findings(shares_by(groups, flags, flags).assign(column="shop"), by_period)


def test_shares_and_their_intervals():
    flags = pd.DataFrame({"food": [True, True, False, False, True], "price": [False] * 5})
    table = shares_by(pd.Series(["a", "a", "a", "b", None], name="group"), flags, ~flags)
    counts = table[["group", "theme", "reviews", "complaints", "praise"]].to_numpy().tolist()
    assert counts[:3] == [["a", "food", 3, 2, 1], ["a", "price", 3, 0, 3], ["b", "food", 1, 0, 1]]
    wilson = binomtest(2, 3).proportion_ci(method="wilson")
    assert list(table.loc[0, ["complaint_low", "complaint_high"]]) == pytest.approx(list(wilson))


def test_a_gap_is_fishers_test_corrected():
    flags = pd.DataFrame({"food": [True] * 20 + [False] * 10 + [True] * 5 + [False] * 45})
    (finding,) = found(flags, pd.Series(["A"] * 30 + ["B"] * 50, name="group")).itertuples()
    one_sided = fisher_exact([[20, 10], [5, 45]], alternative="greater").pvalue
    assert (finding.where, finding.other_share) == ("A", 0.1)
    assert finding.p == pytest.approx(one_sided * 2 * 2)  # two sides, and two groups


def test_shuffled_reviews_seldom_give_a_finding(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels calls it for each correction
    rng = np.random.default_rng(0)
    reports = sum(len(found(*simulate(rng, 400))) > 0 for _ in range(60))
    assert reports <= 2  # at one in a hundred, more would come 2% of the time


def test_planted_patterns_are_found_and_nothing_else():
    rng = np.random.default_rng(1)
    flags, groups, periods = simulate(rng)
    flags["food"] |= (groups == "C") & (rng.random(len(flags)) < 0.6)
    flags["price"] |= (periods >= 17) & (rng.random(len(flags)) < 0.4)
    lines = found(flags, groups, periods)[["kind", "theme", "where", "direction"]].to_numpy()
    expected = {("group", "food", "C", "more"), ("trend", "price", 17, "more")}
    assert set(map(tuple, lines)) == expected


def test_a_group_with_fewer_complaints_is_found():
    flags, groups, _ = simulate(np.random.default_rng(2))
    flags["food"] &= groups != "B"
    assert found(flags, groups)[["where", "direction"]].to_numpy().tolist() == [["B", "fewer"]]


def test_an_effect_is_not_credited_to_a_theme_that_only_goes_with_it():
    rng = np.random.default_rng(3)
    flags = simulate(rng, 4000)[0]
    flags = flags.assign(rare=flags.index < 3, one=flags.index % 9 == 0, twin=flags.index % 9 == 0)
    ratings = (4.5 - 2 * flags["food"] + rng.normal(0, 0.5, len(flags))).mask(flags.index > 3900)
    impact = rating_impact(ratings, flags).set_index("theme")
    for theme, truth in (("food", -2), ("price", 0)):
        assert (
            truth - 0.1 < impact.at[theme, "low"] < truth < impact.at[theme, "high"] < truth + 0.1
        )
    assert impact.loc[["rare", "one", "twin"], "effect"].isna().all()
