import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from absahub.errors import AbsahubError
from absahub.ranking import build_cells, compare, load_scores
from absahub.ranking.statistics.comparison import compare_cells

GOLD = ["negative", "neutral", "positive"] * 20


def test_two_runs(cli, run):
    a, b = run("a", "x", 40, each=1, vectors="glove"), run("b", "x", 30, each=1)
    content = json.loads(cli("compare", a, b / "result.json", "--json")[1])
    assert content["mcnemar"] == {"only_a": 10, "only_b": 0, "p": approx(2 / 2**10)}
    accuracy = content["metrics"]["accuracy"]
    assert accuracy["difference"] == approx(1 / 6)
    assert accuracy["interval"] == approx(stats.binom(60, 1 / 6).ppf([0.025, 0.975]) / 60, abs=0.02)
    out = cli("compare", b, a)[1]
    assert f"On accuracy, {a} is significantly better, by 16.67 points" in out
    assert "Vectors: glove" in out


def test_the_bootstrap_p_is_the_chance_of_drawing_no_gain(run):
    result = compare(run("a", "x", 34), run("b", "x", 30))  # two sentences of 30 differ
    assert result.metrics["accuracy"].p == approx(2 * (28 / 30) ** 30, abs=0.02)


def test_a_run_against_itself(run):
    result = compare(run("a", "x"), run("a", "x"))
    assert result.mcnemar.p == result.metrics["macro_f1"].p == 1
    assert result.metrics["macro_f1"].interval == (0, 0)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("labels.txt", GOLD),
        ("labels", ["0", "1", "2"] * 20),
        ("labels.csv", ["Prediction", *map(str.upper, GOLD)]),
        ("labels.csv", ["label;prediction", *(f"{label};{label}" for label in GOLD)]),
        ("labels.jsonl", [json.dumps({"label": label, "score": 1}) for label in GOLD]),
    ],
)
def test_plain_files(run, table, name, lines):
    result = compare(table(*lines, name=name), run("a", "x", 45), resamples=100)
    assert (result.mcnemar.only_a, result.mcnemar.only_b, result.sentences) == (15, 0, 30)


def test_two_plain_files_need_gold_labels(table):
    a, b = table("yes", "no", "no", name="a.txt"), table("no", "yes", "no", name="b.txt")
    with pytest.raises(AbsahubError, match="--gold"):
        compare(a, b)
    accuracy = compare(a, b, gold=table("yes", "no", "yes", name="gold.txt")).metrics["accuracy"]
    assert (accuracy.a, accuracy.b) == approx((2 / 3, 0))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (GOLD[1:], "59 labels.*different data"),
        (
            ["gold,prediction", *(f"{label},{label}" for label in GOLD[::-1])],
            "example 1 has the gold label",
        ),
        (["conflict", *GOLD[1:]], "'conflict', which this test set lacks"),
        (["-1", "0", "1"] * 20, "'-1', which this test set lacks"),
        ([*GOLD[:5], "", *GOLD[6:]], "row 6: the label is missing"),
        (["id,guess", "1,positive"], "no 'prediction' or 'label'"),
    ],
)
def test_plain_files_that_do_not_fit(run, table, lines, message):
    with pytest.raises(AbsahubError, match=message):
        compare(run("a", "x"), table(*lines))


def test_runs_that_do_not_fit(run, graph_run, tmp_path):
    a = run("a", "x")
    for b, message in [
        (run("b", "x", test_fingerprint="other"), "scored on different data"),
        (graph_run("sfa", "x", [(1, 1, 1, 1)]), "same task"),
        (tmp_path, "holds 3 runs"),
    ]:
        with pytest.raises(AbsahubError, match=message):
            compare(a, b)


def test_structured_runs_against_a_plain_loop(graph_run):
    generator = np.random.default_rng(1)
    a, b = (
        np.array([(hits, 3, hits / 2, 2) for hits in generator.integers(0, most, 40)])
        for most in (4, 3)
    )
    result = compare(graph_run("a", "eu", a.tolist()), graph_run("b", "eu", b.tolist()))

    def f1(counts):
        credit, predicted, recalled, gold = counts.sum(0)
        return 2 / (predicted / credit + gold / recalled)

    draws = [f1(a[rows]) - f1(b[rows]) for rows in generator.integers(0, 40, (3000, 40))]
    assert (result.mcnemar, result.metrics["sf1"].difference) == (None, approx(f1(a) - f1(b)))
    assert result.metrics["sf1"].interval == approx(np.quantile(draws, [0.025, 0.975]), abs=0.015)


def test_two_methods_on_each_dataset(run, tmp_path):
    run("a", "rest14", 42), run("a", "rest14", 48, seed=2), run("a", "own")
    run("b", "rest14", 30)
    cells = build_cells(load_scores([tmp_path, "paper"]))
    ((dataset, metrics),) = compare_cells(cells, "a", "b").items()
    low, high = metrics["accuracy"].interval
    assert (dataset, low < metrics["accuracy"].difference == 0.25 < high) == ("rest14", True)
    published = compare_cells(cells, "a", "lstm")["rest14"]
    assert (published["accuracy"].difference, published["accuracy"].p) == (0.067, None)
    assert "seconds_per_epoch" not in published


def test_rows_whose_texts_differ_only_in_spacing_are_one_sentence(table):
    file = table("text,gold,prediction", "Good tea,a,a", "Good\xa0tea ,b,a", "Bad cake,b,b")
    assert compare(file, file, resamples=100).sentences == 2
