import json
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scikit_posthocs import posthoc_nemenyi_friedman
from scipy import stats

from absahub.ranking import build_cells, rank, rank_cells
from absahub.ranking.sources.scores import Score
from absahub.stats import significance

HEADER = "method,dataset,accuracy,time"


def test_friedman_and_nemenyi_agree_with_the_libraries():
    table = np.random.default_rng(0).normal(size=(6, 9)) + 0.6 * np.arange(6)[:, None]
    ranks = significance.mean_ranks(table)
    assert significance.friedman(ranks, 9, 0.05).chi2 == approx(stats.friedmanchisquare(*table)[0])
    distance = significance.critical_distance(6, 9, 0.05)
    groups = significance.groups_within(dict(enumerate(ranks)), distance)
    joined = [[any({a, b} <= set(group) for group in groups) for a in range(6)] for b in range(6)]
    assert len(groups) > 1
    assert joined == (posthoc_nemenyi_friedman(table.T) > 0.05).to_numpy().tolist()


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=2, max_size=5))
def test_wilcoxon_is_exact_with_ties_and_zeros(pairs):
    a, b = np.transpose(pairs)
    differences = (a - b)[a != b]
    ranks = stats.rankdata(abs(differences))
    sums = np.array([ranks @ signs for signs in product([1, -1], repeat=len(ranks))])
    expected = np.mean(abs(sums) >= abs(ranks @ np.sign(differences)))
    assert significance.wilcoxon(a / 10, b / 10, "signed-rank")[0] == approx(expected)

    ranks = stats.rankdata([*a, *b]) - (2 * len(a) + 1) / 2
    sums = np.array([sum(half) for half in combinations(ranks, len(a))])
    expected = np.mean(abs(sums) >= abs(ranks[: len(a)].sum()))
    assert significance.wilcoxon(a / 10, b / 10, "rank-sum")[0] == approx(expected)


def test_holm_and_mcnemar_by_hand():
    assert significance.holm([0.04, 0.01, 0.03, 0.6]) == approx([0.09, 0.04, 0.09, 0.6])
    assert significance.mcnemar(1, 7) == approx(2 * (1 + 8) / 2**8)
    assert significance.mcnemar(0, 0) == 1


def test_the_ranks_and_not_the_means_say_who_is_better(table):
    rows = [f"steady,d{i},{0.51 + i / 1000},1\nlucky,d{i},0.5,1" for i in range(12)]
    ranking = rank([table(HEADER, *rows, "steady,odd,0.1,1", "lucky,odd,0.9,2")])
    (decision,) = ranking.decisions
    assert (decision.a, decision.difference > 0, ranking.winner) == ("lucky", True, "steady")


def test_perfect_agreement_has_an_exact_p(cli, table):
    file = table("model,x,y,z", "a,0.9,0.8,0.7", "b,0.8,0.7,0.6", "c,0.1,0.2,0.3")
    metric = json.loads(cli("rank", file, "--json")[1])["metrics"]["accuracy"]
    assert (metric["chi2"], metric["f"], metric["p"]) == (6, None, approx(1 / 36))


def test_two_methods_on_two_datasets_cannot_be_significant(table):
    ranking = rank([table("model,x,y", "a,0.9,0.8", "b,0.8,0.7")])
    assert (ranking.metrics["accuracy"].friedman.p, ranking.winner) == (0.5, None)
    assert "Friedman's, Nemenyi's and Wilcoxon's tests cannot reach" in ranking.warnings[0]


def test_all_tied(table):
    ranking = rank([table(HEADER, *(f"{m},{d},0.5,1" for m in "abc" for d in "uvwxyz"))], top=1)
    metric = ranking.metrics["accuracy"]
    assert (metric.friedman.chi2, metric.friedman.p, ranking.winner) == (0, 1, None)
    assert metric.tied_with_best == ranking.candidates == ["a", "b", "c"]
    assert "all methods tie" in ranking.verdict[0]


def test_a_lone_candidate_is_not_said_to_be_significant(table):
    file = table(HEADER, *(f"a,{d},0.9,1\nb,{d},0.8,2" for d in "uvwxyz"))
    ranking = rank([file])
    assert ranking.winner == "a"
    assert "not on a test" in ranking.verdict[-1]
    # Five wins of five have the two-sided chance 2 / 32, which is over 0.05.
    few = rank([file], datasets=list("vwxyz"), against="a")
    assert (few.candidates, few.winner) == (["a"], None)
    assert all("5 datasets are too few" in sentence for sentence in few.verdict[-2:])


@pytest.mark.parametrize(
    ("rows", "reason"),
    [(["a,x,0.5,1", "b,x,0.625,2"], "one dataset"), (["a,x,0.5,1", "a,y,0.625,2"], "only method")],
)
def test_too_small_for_any_test(cli, table, rows, reason):
    status, out, _ = cli("rank", table(HEADER, *rows), "--against", "a")
    assert (status, "62.50" in out, reason in out) == (0, True, True)
    content = json.loads(cli("rank", table(HEADER, *rows), "--json")[1])
    assert content["winner"] is content["metrics"]["accuracy"]["p"] is None


@settings(max_examples=20)
@given(st.integers(2, 4), st.integers(1, 7), st.randoms(use_true_random=True))
def test_the_order_of_rows_does_not_matter(methods, datasets, random):
    scores = [
        Score("aspect", f"m{m}", f"d{d}", values, "table", "row", "cpu", seed)
        for m, d, seed in product(range(methods), range(datasets), "123")
        if seed == "1" or random.random() < 0.5
        if (m, d) == (0, 0) or random.random() < 0.9
        for values in [{"accuracy": random.randint(1, 4) / 10, "seconds_per_epoch": 1 + m % 2}]
    ]
    first = rank_cells(build_cells(scores), complete_only=True).to_dict()
    random.shuffle(scores)
    cells = build_cells(scores)
    random.shuffle(cells)
    assert json.dumps(rank_cells(cells, complete_only=True).to_dict()) == json.dumps(first)
