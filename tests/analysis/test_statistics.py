from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, fisher_exact, permutation_test

from absahub.analysis.findings import findings, smallest_gaps
from absahub.analysis.study import REVIEW_THEMES, Study, rating_impact
from absahub.stats.subsets import heterogeneity_p, subset_p


def simulate(rng, size=1200):
    """Two themes that go together, as in an angry review."""
    angry = rng.random(size) < 0.3
    flags = {theme: rng.random(size) < np.where(angry, 0.5, 0.05) for theme in ("food", "price")}
    groups = pd.Series(rng.choice(list("ABCDEF"), size), name="group")
    return pd.DataFrame(flags), groups, pd.Series(rng.integers(10, 22, size), name="period")


def found(flags, groups=None, periods=None, ratings=None, languages="en"):
    def column(values):
        return pd.Series(np.nan if values is None else values, flags.index)

    shops = pd.DataFrame({} if groups is None else {"shop": groups}, flags.index)
    flags = flags.assign(any=flags.any(axis=1))
    return findings(flags, column(ratings), shops, column(periods), column(languages))


def lines(table, *more):
    return set(table[["kind", "theme", "where", "direction", *more]].itertuples(index=False))


def test_shares_and_their_intervals():
    lines = [(n, "food", -1 if n in (0, 1, 4) else 1) for n in range(5)]
    themes = pd.DataFrame([*lines, *((n, "price", 1) for n in range(5))], columns=REVIEW_THEMES[:3])
    reviews = pd.DataFrame(index=range(5))
    study = Study(reviews, reviews, pd.DataFrame(), themes, ["food", "price"])
    table = study.shares(pd.Series(["a", "a", "a", "b", None], name="group")).drop(2)
    counts = table[["group", "theme", "reviews", "complaints", "praise"]].to_numpy().tolist()
    assert counts[:3] == [["a", "food", 3, 2, 1], ["a", "price", 3, 0, 3], ["b", "food", 1, 0, 1]]
    wilson = binomtest(2, 3).proportion_ci(method="wilson")
    assert list(table.loc[0, ["complaint_low", "complaint_high"]]) == pytest.approx(list(wilson))


def test_a_gap_is_fishers_test_corrected():
    flags = pd.DataFrame({"food": [True] * 20 + [False] * 10 + [True] * 5 + [False] * 45})
    table = found(flags, ["A"] * 30 + ["B"] * 50)
    one_sided = fisher_exact([[20, 10], [5, 45]], alternative="greater").pvalue
    assert lines(table, "other_share") == {("group", t, "A", "more", 0.1) for t in ("food", "any")}
    assert list(table["p"]) == pytest.approx([one_sided * 8] * 2)  # two sides, groups and families


def test_the_stratified_test_against_every_draw():
    values = np.array([1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0], bool)
    draws = product(combinations(values[:8], 4), combinations(values[8:], 2))
    expected = 2 * np.mean([sum(one) + sum(other) >= 5 for one, other in draws])
    strata = np.repeat([0, 1], [8, 7])
    assert subset_p(values, strata, np.array([[4, 1]]), np.array([[4, 2]])) == pytest.approx(
        expected
    )


def test_the_test_of_means_is_not_fooled_by_skewed_ratings():
    rng = np.random.default_rng(0)
    ratings = np.repeat([5.0, 4, 1], [170, 20, 10])
    sums = np.array([rng.choice(ratings, 8, replace=False).sum() for _ in range(20_000)])
    p = subset_p(ratings, np.zeros(200, int), sums[:, None], np.full((len(sums), 1), 8))
    assert 0.0005 < (p < 0.01).mean() < 0.01  # a normal curve gives over 0.01


def test_heterogeneity_against_scipy():
    rng = np.random.default_rng(0)
    samples = rng.normal([[0], [0.3], [0.5]], 1, (3, 20))
    spread = lambda *own, axis: np.var([s.mean(axis) for s in own], axis=0)  # noqa: E731
    expected = permutation_test(samples, spread, alternative="greater", rng=rng).pvalue
    arguments = samples.ravel(), np.repeat([0, 1, 2], 20), np.zeros(60, int)
    assert heterogeneity_p(*arguments, level=10 * expected) < 10 * expected
    assert heterogeneity_p(*arguments, level=expected / 10) == 1


def test_shuffled_reviews_seldom_give_a_finding():
    rng = np.random.default_rng(0)
    runs = (found(*simulate(rng, 400), rng.choice([1, 4, 5, 5, 5], 400)) for _ in range(20))
    assert sum(len(table) > 0 for table in runs) <= 1  # at one in a hundred, more is a 2% chance


def test_planted_patterns_are_found_and_nothing_else():
    rng = np.random.default_rng(1)
    flags, groups, periods = simulate(rng)
    flags["food"] |= (groups == "C") & (rng.random(len(flags)) < 0.6)
    flags["price"] |= (periods >= 17) & (rng.random(len(flags)) < 0.4)
    assert lines(found(flags, groups, periods)) == {
        *(("group", theme, "C", "more") for theme in ("food", "any")),
        *(("trend", theme, 17, "more") for theme in ("price", "any")),
    }


def test_one_bad_period_is_found():
    flags, _, periods = simulate(np.random.default_rng(5))
    flags["food"] |= (periods == 16) & (flags.index % 2 == 0)
    table = found(flags, periods=periods)
    assert lines(table, "until") == {("trend", t, 16, "more", 16) for t in ("food", "any")}


def test_a_group_with_fewer_complaints_is_found():
    flags, groups, _ = simulate(np.random.default_rng(2))
    flags["food"] &= groups != "B"
    assert lines(found(flags, groups).query("theme != 'any'")) == {("group", "food", "B", "fewer")}


def test_complaints_that_are_spread_over_many_themes_still_make_a_gap():
    flags = pd.DataFrame({f"theme {n}": np.isin(range(40), [2 * n, 2 * n + 1]) for n in range(7)})
    table = found(flags, np.repeat(["A", "B"], 20))
    assert lines(table, "complaint_share", "other_share") == {("group", "any", "A", "more", 0.7, 0)}


def test_ratings_are_compared_too():
    rng = np.random.default_rng(4)
    flags, groups, periods = simulate(rng)
    ratings = rng.integers(3, 6, len(flags)) - (groups == "D") - (periods < 14)
    table = found(flags, groups, periods, ratings.mask(flags.index % 9 == 0))
    assert lines(table, "measure") == {
        ("group", "any", "D", "lower", "rating"),
        ("trend", "any", 14, "higher", "rating"),
    }
    assert list(abs(table["rating"] - table["other_rating"])) == pytest.approx([1, 1], abs=0.15)


def test_small_groups_may_differ_though_none_stands_out():
    shops, place = np.repeat(range(40), 10), np.tile(range(10), 40)
    table = found(pd.DataFrame({"food": place < np.where(shops % 2, 2, 7)}), shops)
    assert lines(table) == {("group", "any", "(all)", "varies")}


def test_a_gap_must_hold_within_a_language():
    """In each shop and month, 60% complain in English, and 10% are found to in German."""
    shops, place = np.repeat(["A", "B"], 200), np.tile(range(200), 2)
    languages = np.where(place < np.where(shops == "A", 180, 20), "en", "de")
    flags = pd.DataFrame({"food": place % 10 < np.where(languages == "en", 6, 1)})
    assert {"group", "trend"} == set(found(flags, shops, shops)["kind"])
    assert found(flags, shops, shops, languages=languages).empty
    flags["food"] |= (shops == "A") & (place % 10 < 10)
    assert ("group", "food", "A", "more") in lines(found(flags, shops, languages=languages))


@pytest.mark.parametrize("size", [60, 600])
def test_the_smallest_gap_is_about_the_smallest_that_is_found(size):
    shops, place = pd.Series(np.repeat(["A", "B"], size)), np.tile(range(size), 2) / size
    gap = smallest_gaps(shops, pd.Series("en", shops.index))["A"]
    for factor in (0.7, 1.2):
        shares = 0.5 + np.where(shops == "A", factor, -factor) * gap / 2
        assert found(pd.DataFrame({"food": place < shares}), shops).empty == (factor < 1)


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
