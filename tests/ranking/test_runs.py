"""Ranking result files."""

import shutil

import pytest
from pytest import approx
from scipy import stats

from absahub.errors import AbsahubError
from absahub.ranking import build_cells, compare, load_scores, rank
from absahub.ranking.report.exports import to_csv, to_latex, to_markdown
from absahub.ranking.report.files import write_report
from absahub.ranking.report.tables import pairwise_table, scores_table
from absahub.ranking.sources import loading as sources
from absahub.ranking.statistics.wording import headline
from absahub.store.results import Hardware

GPU = Hardware(device="A100", processes=1, threads=2, precision="bf16")


def test_mean_spread_and_seeds(run, tmp_path):
    for seed, right in enumerate([30, 36, 42]):
        run("lstm", "x", right, seed=seed)
    run("cnn", "x", 45)
    ranking = rank([tmp_path])
    _, cell = ranking.cells
    assert (cell.seeds, cell.means["accuracy"], cell.spreads["accuracy"]) == approx((3, 0.6, 0.1))
    assert [row[6].text for row in scores_table(ranking, "accuracy").rows] == [
        "75.00",
        "60.00 ± 10.00",
    ]


@pytest.mark.parametrize("each", [1, 4])
def test_the_interval_resamples_sentences_and_not_aspects(run, each):
    (cell,) = rank([run("lstm", "x", 280, size=400, each=each)]).cells
    sentences = 400 // each
    exact = stats.binom(sentences, 0.7).ppf([0.025, 0.975]) / sentences
    assert cell.intervals["accuracy"] == approx(tuple(exact), abs=0.011)


def test_variants_are_named_by_what_differs(run, tmp_path):
    for under, encoder, rate in [("1", "org/mini", 1), ("2", "org/big", 1), ("3", "org/big", 2)]:
        settings = {"encoder": encoder, "model": {"rate": rate}, "epochs": 5}
        run("spc", "x", under=under, settings=settings)
    run("lstm", "x", settings={"epochs": 9})
    assert [(cell.method, cell.variant) for cell in rank([tmp_path]).cells] == [
        ("lstm", "lstm"),
        ("spc", "spc (encoder=big, model.rate=1)"),
        ("spc", "spc (encoder=big, model.rate=2)"),
        ("spc", "spc (encoder=mini, model.rate=1)"),
    ]
    with pytest.raises(AbsahubError, match="3 variants"):
        rank([tmp_path], against="spc")


def test_variants_that_look_alike_stay_apart(run, tmp_path):
    run("spc", "x", under="1", settings={"encoder": "one/bert"})
    run("spc", "x", under="2", settings={"encoder": "other/bert"})
    assert len(rank([tmp_path]).methods) == 2


def test_another_test_set_is_another_dataset(run, tmp_path):
    run("a", "x", test_fingerprint="111111aa")
    run("b", "x", test_fingerprint="222222aa")
    with pytest.raises(AbsahubError, match=r"a on x \(test 222222\); b on x \(test 111111\)"):
        rank([tmp_path])


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"hardware": GPU}, "hardware differs"), ({"seconds_per_epoch": None}, "missing for b")],
)
def test_times_that_cannot_be_compared(run, tmp_path, fields, reason):
    for dataset in "xy":
        run("a", dataset, 40)
        run("b", dataset, **fields)
    ranking = rank([tmp_path])
    assert (list(ranking.metrics), ranking.fronts) == (["macro_f1", "accuracy"], {})
    assert (ranking.candidates, ranking.winner) == (["a", "b"], None)
    assert reason in ranking.warnings[0]


def test_times_are_ranked_on_the_datasets_that_one_machine_timed_whole(run, tmp_path):
    for dataset, seconds in {"x": 2, "y": 4}.items():
        run("a", dataset, 40, seconds_per_epoch=seconds)
        run("b", dataset, seconds_per_epoch=1)
    run("a", "w", 40, seconds_per_epoch=0.1, hardware=GPU)
    run("b", "w", seconds_per_epoch=50)
    ranking = rank([tmp_path])
    assert (ranking.datasets, ranking.to_dict()["timed_datasets"]) == (["w", "x", "y"], ["x", "y"])
    assert ranking.metrics["seconds_per_epoch"].means == {"a": 3, "b": 1}
    assert [(test.wins, test.losses) for test in ranking.pairwise] == [(3, 0), (3, 0), (0, 2)]
    assert ranking.warnings[0].startswith("Times on w are not ranked: their hardware differs")
    table = scores_table(ranking, "seconds_per_epoch")
    assert table.header[6:] == ["x", "y"]
    assert "Timed on cpu" in table.caption and "without w." in table.caption
    assert rank([tmp_path], datasets=["w", "x"]).timed_datasets == []  # half is too few


def test_a_few_methods_from_another_machine_leave_the_others_times_ranked(run, tmp_path):
    for index, dataset in enumerate("uvwxyz"):
        run("slow", dataset, 30, seconds_per_epoch=9)
        run("fast", dataset, 31, seconds_per_epoch=2)
        run("best", dataset, 40 + index, seconds_per_epoch=0.1, hardware=GPU)
    ranking = rank([tmp_path], against="fast")
    assert ranking.metrics["seconds_per_epoch"].means == {"fast": 2, "slow": 9}
    assert ranking.warnings[0].startswith("Times of best are not ranked: their hardware differs")
    assert (ranking.to_dict()["pareto"], ranking.candidates) == (["fast"], ["best", "fast"])
    assert ranking.winner == "best" and "also include best, with no time" in ranking.verdict[2]
    assert [test.b for test in ranking.against if test.metric == "seconds_per_epoch"] == ["slow"]
    assert "without best." in scores_table(ranking, "seconds_per_epoch").caption
    assert headline(ranking, "seconds_per_epoch") == "2 methods on 6 datasets"
    assert pairwise_table(ranking).rows[0][4].text == "–"

    alone = rank([tmp_path], against="best", top=1)
    assert (alone.candidates, alone.fronts["macro_f1"].top) == (["best"], [])
    assert {test.metric for test in alone.against} == {"macro_f1", "accuracy"}
    for found in (ranking, alone):
        assert "without best" in write_report(found, tmp_path / "report").read_text("utf-8")


def test_times_are_not_ranked_without_one_of_the_sources(run, tmp_path):
    for dataset in "xy":
        run("a", dataset), run("b", dataset), run("mine", dataset, hardware=GPU, under="mine")
    assert rank([tmp_path / "runs", tmp_path / "mine"]).timed_datasets == []
    assert rank([tmp_path]).timed_datasets == ["x", "y"]


def test_a_cell_is_timed_by_its_lowest_seeds_machine(run, tmp_path):
    run("a", "x", 40, seed=8, seconds_per_epoch=2)
    run("a", "x", 30, seed=9, seconds_per_epoch=4)
    run("a", "x", 20, seed=10, seconds_per_epoch=0.1, hardware=GPU)
    run("b", "x", seconds_per_epoch=1)
    ranking = rank([tmp_path])
    assert ranking.metrics["seconds_per_epoch"].means == {"b": 1, "a": 3}
    assert (ranking.cells[0].seeds, ranking.cells[0].spreads["seconds_per_epoch"]) == (3, 2**0.5)


def test_a_run_counts_once(run, tmp_path):
    folder = run("a", "x")
    run("a", "x", under="rescored", seconds_per_epoch=None)
    (cell,) = rank([tmp_path, folder, folder / "result.json"]).cells
    assert (cell.seeds, cell.means["seconds_per_epoch"]) == (1, 1)
    run("a", "x", 31, under="again")
    with pytest.raises(AbsahubError, match="duplicate results"):
        rank([tmp_path])


def test_own_runs_with_the_leaderboard(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sources.SHIPPED, "leaderboard", tmp_path / "board")
    with pytest.raises(AbsahubError, match="ships no 'leaderboard'"):
        rank(["leaderboard"])
    for dataset in "uvwxyz":
        for method in ("lstm", "cnn", "ian"):
            run(method, dataset, under="board")
    for dataset in "xy":
        run("mine", dataset, 50)
        run("lstm", dataset, 31)
    ranking = rank([tmp_path / "runs", "leaderboard"])
    assert ranking.methods == ["mine", "lstm (runs)", "cnn", "ian", "lstm (leaderboard)"]
    assert ranking.datasets == ["x", "y"]
    with pytest.raises(AbsahubError, match="8 cells are missing"):
        rank([tmp_path / "runs", "leaderboard"], complete_only=False)


def test_the_leaderboards_ablations_are_ranked_only_when_named(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sources.SHIPPED, "leaderboard", tmp_path / "board")
    run("whole", "x", 40, under="board")
    run("ungated", "x", 30, under="board/ablations/no-gates")
    assert rank(["leaderboard"]).methods == ["whole"]
    assert rank(["leaderboard", "leaderboard/ablations"]).methods == ["whole", "ungated"]
    shutil.copytree(tmp_path / "board", tmp_path / "mine")
    assert rank([tmp_path / "mine"]).methods == ["whole", "ungated"]


def test_a_part_of_the_leaderboard_is_a_source(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sources.SHIPPED, "leaderboard", tmp_path / "board")
    for dataset in "xy":
        run("lstm", dataset, 30, under="board", vectors="spacy:en_core_web_lg")
    mine = run("mine", "x", 42, vectors="spacy:en_core_web_lg")
    ranking = rank([mine, "leaderboard/x/"])
    assert (ranking.methods, ranking.datasets) == (["mine", "lstm"], ["x"])
    found = compare(mine, "leaderboard/x/lstm")
    assert (found.b, found.mcnemar.only_a, found.mcnemar.only_b) == ("leaderboard/x/lstm", 12, 0)
    for shown in (found.notes[-1], to_csv(ranking), to_latex(ranking), to_markdown(ranking)):
        assert "en_core_web_lg for GloVe" in shown.replace(r"\_", "_")
    assert "GloVe" not in to_markdown(rank([mine]))
    with pytest.raises(AbsahubError, match="Did you mean 'lstm'"):
        compare(mine, "leaderboard/x/lsmt")
    with pytest.raises(AbsahubError, match="Unknown part of the leaderboard"):
        rank(["leaderboard/../runs"])
    with pytest.raises(AbsahubError, match=r"holds 2 runs\. Give one, such as leaderboard/x/lstm/"):
        compare(mine, "leaderboard")


def test_tasks_are_ranked_apart(run, graph_run, tmp_path):
    graph_run("sfa", "eu", [(1, 2, 1, 1), (0.5, 1, 1, 3)] * 20)
    graph_run("tagger", "x", [(1, 2, 1, 1)], task="tagging")
    assert rank([tmp_path]).task == "structured"
    run("lstm", "x")
    assert rank([tmp_path]).methods == ["lstm"]
    assert rank([tmp_path], task="tagging").scores == ["span_f1", "extraction_f1"]
    (cell,) = build_cells(load_scores([tmp_path]), "structured")
    low, high = cell.intervals["sf1"]
    assert 0.4 < low < cell.means["sf1"] == cell.counts[0].observed()["sf1"] == 0.5 < high < 0.6


@pytest.mark.parametrize("show", [to_csv, to_latex, to_markdown, lambda r: str(r.to_dict())])
def test_what_really_ran_is_named(run, show):
    folder = run("asgcn", "sample-cafes", encoder="tiny", vectors="glove", parser="stanza 1.15")
    text = show(rank([folder]))
    assert all(name in text for name in ("tiny", "glove", "stanza 1.15", "model-labelled"))


def test_damaged_and_absent_results(cli, run, tmp_path):
    assert "no result.json under" in cli("rank", tmp_path)[2]
    file = run("a", "x", predictions=[[7, 7]] * 30) / "result.json"
    assert f"{file} is damaged: its predictions" in cli("rank", tmp_path)[2]
    file.write_text(file.read_text()[:50])
    status, _, err = cli("rank", tmp_path)
    assert (status, f"{file} is damaged" in err) == (2, True)
