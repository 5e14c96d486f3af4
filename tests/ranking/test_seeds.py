"""Tests over both seeds and sentences, and the table that reports them."""

import json
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx
from scipy import stats

from absahub.errors import AbsahubError
from absahub.ranking import compare, rank
from absahub.ranking.report import figures
from absahub.ranking.report.exports import to_markdown, to_paper_latex
from absahub.ranking.report.tables import paper_tables
from absahub.stats.bootstrap import across_seeds
from absahub.store.results import Hardware


@pytest.fixture
def seeds(run):
    def write(method, dataset, *right):
        runs = [run(method, dataset, n, seed=seed, each=1) for seed, n in enumerate(right, 1)]
        return runs[0].parent

    return write


def test_with_no_variance_from_sentences_it_is_the_textbook_test():
    a, b = [0.81, 0.83, 0.86], [0.78, 0.785, 0.80, 0.79]
    for other, pooled in [(b, False), (b[:1], True)]:
        expected = stats.ttest_ind(a, other, equal_var=pooled)
        bounds, p = across_seeds(a, other, 0, 0.1)
        assert (*bounds, p) == approx((*expected.confidence_interval(0.9), expected.pvalue))


def test_seeds_that_agree_leave_the_variance_of_the_sentences(cli, seeds):
    a, b = seeds("a", "x", 40, 40, 40), seeds("b", "x", 30, 30, 30)
    content = json.loads(cli("compare", a, b, "--json")[1])
    reach = 1.96 * (1 / 6 * 5 / 6 / 60) ** 0.5
    expected = approx([1 / 6 - reach, 1 / 6 + reach], abs=0.003)
    assert content["metrics"]["accuracy"]["interval"] == expected
    assert (content["seeds"], content["mcnemar"]) == ([3, 3], None)
    assert compare(a, a).metrics["accuracy"].p == 1


def test_one_lucky_seed_is_no_evidence(seeds):
    a, b = seeds("a", "x", 58, 28, 31), seeds("b", "x", 30, 31, 29)
    assert compare(a / "seed-1", b / "seed-1").metrics["accuracy"].p < 0.001
    assert compare(a, b).metrics["accuracy"].p > 0.3


def test_seeds_against_a_file_of_labels(seeds, table):
    labels = table(*["negative", "neutral", "positive"] * 20, name="labels.txt")
    result = compare(labels, seeds("a", "x", 29, 30, 31), resamples=200)
    assert (result.seeds, result.metrics["accuracy"].difference) == ((1, 3), 0.5)
    assert "labels.txt has one run" in result.verdict()[-1]


def test_runs_with_other_settings_are_not_seeds(run):
    run("a", "x", settings={"dropout": 0.1})
    folder = run("a", "x", seed=2, settings={"dropout": 0.5}).parent
    with pytest.raises(AbsahubError, match=r"more than their seeds: a \(dropout=0.1\) on x"):
        compare(folder, run("b", "x"))


def test_false_positives_stay_near_alpha_and_a_real_gain_is_found():
    script = Path(__file__).parents[2] / "benchmarks" / "false_positives.py"
    rejection_rates = runpy.run_path(str(script))["rejection_rates"]
    options = {"seeds": (3, 3), "std": 0.5, "sentences": 150, "resamples": 100}
    null = rejection_rates(**options, trials=300)
    assert null["over seeds"] < 0.08 and null["one run each"] > 0.15
    assert rejection_rates(**options, gain=2.5, trials=40)["over seeds"] > 0.7


@pytest.fixture
def study(seeds, tmp_path):
    for method, x, y in [("weak", 10, 12), ("strong", 30, 45), ("mine", 54, 46), ("cut", 48, 20)]:
        seeds(method, "x", x - 1, x, x + 1), seeds(method, "y_1", y - 1, y, y + 1)
    return tmp_path / "runs"


def marks(ranking):
    (table,) = paper_tables(ranking)
    return {
        (row[0].text, name)
        for row in table.rows
        for name, entry in zip(table.flat_header, row, strict=True)
        if entry.mark and "Accuracy" in name
    }


def test_the_mark_is_for_beating_the_best_baseline(study):
    ranking = rank([study], baselines=["weak", "strong"])
    assert marks(ranking) == {("mine", "x Accuracy"), ("cut", "x Accuracy")}
    assert {lead.baseline for lead in ranking.leads} == {"strong"}
    (table,) = paper_tables(ranking)
    assert [row[0].text for row in table.rows] == ["weak", "strong", "cut", "mine"]
    assert (table.rule_above, table.rows[3][1].text) == (2, "90.00 ± 1.67")
    assert [entry.strong for entry in table.rows[3]] == [False, True, True, True, True]
    assert r"| mine | **90.00 ± 1.67**\* |" in to_markdown(ranking)
    assert "dagger" not in to_paper_latex(ranking)


def test_the_baselines_by_default(study):
    assert marks(rank([study], methods=["mine", "strong", "weak"])) == {("mine", "x Accuracy")}
    assert marks(rank([study], against="cut")) == set()  # it is significantly worse on y_1
    for names, message in [(["mine", "cut", "weak", "strong"], "names all"), (["wek"], "'weak'")]:
        with pytest.raises(AbsahubError, match=message):
            rank([study], baselines=names)


def test_published_figures_get_no_mark(paper):
    tables = paper_tables(paper)
    assert [name for table in tables for name, _ in table.groups[1:]] == paper.datasets
    assert not any("*" in table.caption for table in tables)
    assert all(lead.p is None and not lead.better for lead in paper.leads)


def test_the_paper_table_compiles(study, paper, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    for ranking in (rank([study], against="mine"), paper):
        (tmp_path / "table.tex").write_text(to_paper_latex(ranking), encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "table.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0 and not re.search("Overfull|too large", done.stdout)


def test_the_time_figure_counts_the_datasets_that_were_timed(run, tmp_path):
    other = Hardware(device="gpu", processes=1, threads=1, precision="fp32")
    for method in "ab":
        run(method, "x"), run(method, "y"), run(method, "z", hardware=other)
    ranking = rank([tmp_path])
    for metric, count in [("seconds_per_epoch", 2), ("accuracy", 3)]:
        footer = figures.critical_difference_figure(ranking, metric).texts[-1].get_text()
        assert footer.startswith(f"2 methods on {count} datasets.")
