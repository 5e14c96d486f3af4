"""The published tables, against values that were recomputed from them independently."""

import io
import json
import subprocess
import sys

import pytest
from pytest import approx

from absahub.ranking import print_ranking, rank

TIME = "seconds_per_epoch"


def p_values(ranking):
    return {t.metric: t.p for t in ranking.pairwise if (t.a, t.b) == ("asgcn", "gat-bert")}


@pytest.mark.parametrize(
    ("name", "chi2", "f", "best", "mean_rank", "close"),
    [
        ("accuracy", 177.745238, 13.200571, "gat-bert", 1.6875, 17),
        ("macro_f1", 166.519048, 11.050652, "gat-bert", 1.6875, 18),
        (TIME, 220.394643, 29.895394, "context-avg", 1.25, 22),
    ],
)
def test_friedman_and_nemenyi(paper, name, chi2, f, best, mean_rank, close):
    metric = paper.metrics[name]
    assert (metric.friedman.chi2, metric.friedman.f) == approx((chi2, f), abs=1e-6)
    assert metric.friedman.critical_f == approx(1.479009, abs=1e-6)
    assert (metric.q, metric.critical_distance) == approx((3.823680, 19.590528), abs=1e-6)
    assert (metric.best, metric.mean_ranks[best]) == ([best], mean_rank)
    assert len(metric.tied_with_best) == close + 1


def test_pareto_fronts(paper):
    accuracy, f1 = paper.fronts["accuracy"], paper.fronts["macro_f1"]
    assert (accuracy.top, f1.top) == (["asgcn", "gat-bert"], ["asgcn", "astcn", "gat-bert"])
    assert accuracy.all == ["context-avg", "ae-context-avg", *accuracy.top]
    assert f1.all == ["context-avg", "ae-context-avg", "atae-lstm", *f1.top]


def test_the_paired_test_picks_gat_bert(paper):
    assert p_values(paper) == approx({"accuracy": 0.015625, "macro_f1": 2**-7, TIME: 2**-7})
    assert paper.winner == "gat-bert"


def test_the_unpaired_test_gives_the_papers_conclusion():
    ranking = rank(["paper"], test="rank-sum")
    expected = {"accuracy": 0.328205, "macro_f1": 0.082984, TIME: 0.000155}
    assert p_values(ranking) == approx(expected, abs=1e-6)
    assert ranking.winner == "asgcn"


def test_options_change_the_outcome():
    assert rank(["paper"], priority=["time", "accuracy"]).winner == "asgcn"
    assert rank(["paper"], top=1).candidates == ["gat-bert"]
    strict = rank(["paper"], alpha=0.005)
    assert strict.winner is None
    assert "Wilcoxon's needs 9 datasets" in strict.warnings[0]


def test_against_all_warns_that_holm_leaves_no_chance():
    ranking = rank(["paper"], against="gat-bert")
    assert not any(test.better for test in ranking.against)
    assert "34 Holm-corrected tests cannot reach significance" in ranking.warnings[0]
    assert "needs 11 datasets" in ranking.warnings[0]  # 34 / 2**10 < 0.05 < 34 / 2**9


def test_against_a_few():
    ranking = rank(["paper"], methods=["gat-bert", "bert-spc", "lstm"], against="gat-bert")
    spc, lstm = (test for test in ranking.against if test.metric == "accuracy")
    assert (spc.wins, spc.ties, spc.losses, spc.better) == (5, 1, 2, None)
    assert (lstm.wins, lstm.p_holm, lstm.better) == (8, 2**-6, "gat-bert")


def test_json_from_a_process_that_never_loads_a_model_library():
    script = """
import sys
from absahub.cli import app
app(["rank", "paper", "--json"], standalone_mode=False)
assert not {"torch", "transformers", "datasets", "matplotlib"} & set(sys.modules)
"""
    content = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert (content["winner"], content["pareto"]) == ("gat-bert", ["asgcn", "astcn", "gat-bert"])
    assert {"chi2", "f", "p", "critical_distance", "mean_ranks"} <= set(content["metrics"][TIME])
    assert {"a", "b", "metric", "p"} <= set(content["pairwise"][0])
    assert len(content["cells"]) == 280
    cell = {"method": "ae-context-avg", "variant": "ae-context-avg", "dataset": "lap14"}
    assert (cell | {"accuracy": 0.6379, TIME: 0.987}).items() <= content["cells"][0].items()


def test_terminal_summary_on_an_ascii_pipe(paper, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    print_ranking(paper)
    assert b"gat-bert wins" in sys.stdout.buffer.getvalue()


def test_terminal_summary_cuts_nothing_in_a_narrow_window(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    status, out, _ = cli("rank", "paper")
    row = "uncased 73.74 1.69 1 75.00 82.08 73.30 78.69 72.29 73.36 59.80 75.39"
    assert status == 0
    assert row in " ".join(out.split())
    assert "166.52" in out
    assert "gat-bert wins" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--alpha", "5"], "--alpha is 5"),
        (["--top", "0"], "--top is 0"),
        (["--against", "gatbert"], "Did you mean 'gat-bert'"),
        (["--datasets", "rest14,rest41"], "Unknown dataset 'rest41'"),
        (["--priority", "sf1"], "the metrics ranked here are"),
        (["--task", "structured"], "Choose --task from: aspect"),
        (["nowhere"], "no file or folder 'nowhere'"),
    ],
)
def test_mistakes(cli, options, message):
    status, out, err = cli("rank", "paper", *options)
    assert (status, out) == (2, "")
    assert message in err
