"""Names, validation scores, transfer and few shots in a ranking."""

import json

import pytest

from absahub.errors import AbsahubError
from absahub.ranking import rank, write_report
from absahub.ranking.report.setup_figures import learning_curve_figure, transfer_figure
from absahub.ranking.report.setups import setup_tables
from absahub.ranking.statistics.wording import headline


def cells(folder, **options):
    return [(c.variant, c.dataset, c.seeds) for c in rank([folder], **options).cells]


def accuracy_table(ranking):
    [table] = [table for table in setup_tables(ranking) if "Accuracy" in table.title]
    return [table.header, *([e.text + "!" * e.strong for e in row] for row in table.rows)]


def test_a_name_spans_datasets_that_were_tuned_apart(run, tmp_path):
    for dataset, dropout in {"x": 0.1, "y": 0.5}.items():
        run("a", dataset, settings={"dropout": 0.1})
        run("a", dataset, under="runs/named", name="tuned", settings={"dropout": dropout})
    assert cells(tmp_path) == [(name, data, 1) for name in ("a", "tuned") for data in "xy"]


def test_a_methods_own_id_as_a_name_joins_its_row_unless_that_is_divided(run, tmp_path):
    run("a", "x", settings={"epochs": 8})
    run("a", "y", name="a", settings={"epochs": 3})
    assert cells(tmp_path) == [("a", "x", 1), ("a", "y", 1)]
    run("a", "z", settings={"epochs": 5})
    with pytest.raises(AbsahubError, match=r"a \(epochs=3\) on x"):
        cells(tmp_path)


def test_a_name_never_averages_other_settings_nor_joins_other_code(run, tmp_path):
    for seed in (1, 2):
        run("a", "x", seed=seed, name="mine", settings={"hops": seed})
    assert cells(tmp_path / "runs") == [("mine (hops=1)", "x", 1), ("mine (hops=2)", "x", 1)]
    for dataset in "xy":
        run("a", dataset, under="edited", name="mine", settings={"plugin": dataset})
    with pytest.raises(AbsahubError, match=r"mine \(plugin=x\) on y"):
        cells(tmp_path / "edited")


@pytest.mark.parametrize(
    ("epochs", "names"), [(6, ["a", "a (board)"]), (9, ["a (epochs=6, board)", "a (epochs=9)"])]
)
def test_another_sources_namesake_leaves_a_tuned_row_whole(run, table, tmp_path, epochs, names):
    run("a", "x", 30, under="board", settings={"epochs": 6})
    run("a", "y", 30, under="board", name="a", settings={"epochs": 3})
    for dataset in "xy":
        run("a", dataset, 45, seed=2, under="mine", settings={"epochs": epochs})
    cells = rank([tmp_path / "board", tmp_path / "mine"]).cells
    assert [(c.variant, c.seeds) for c in cells] == [(name, 1) for name in names for _ in "xy"]
    assert all(c.means["accuracy"] == (0.5 if "board" in c.variant else 0.75) for c in cells)
    published = table("accuracy,x,y", "a,0.7,0.8")
    assert rank([tmp_path / "board", published]).methods == ["a (scores.csv)", "a"]


def test_a_name_that_methods_share_follows_each_ones_id(run, tmp_path):
    for method, name in {"a": "tuned", "b": "tuned", "c": "d", "d": None}.items():
        run(method, "x", name=name)
    assert [cell[0] for cell in cells(tmp_path)] == ["a (tuned)", "b (tuned)", "c (d)", "d"]


def test_validation_ranks_by_its_own_scores_and_shows_no_test_score(run, table, cli, tmp_path):
    for method, right, score in [("a", 57, 0.61), ("b", 9, 0.72)]:
        run(method, "x", right, validation_metrics={"accuracy": score, "macro_f1": score})
    run("rival", "x", seconds_per_epoch=None)
    status, printed, errors = cli("rank", tmp_path, "--split", "validation", "--json")
    found = json.loads(printed)
    assert (status, found["methods"], rank([tmp_path]).methods[0]) == (0, ["b", "a"], "a")
    shown = [(c["accuracy"], c["split"], c["interval"]) for c in found["cells"]]
    assert shown == [(0.61, "validation", {}), (0.72, "validation", {})]
    assert not any(lead["interval"] for lead in found["leads"])
    assert "validation scores" in found["notes"][0]
    assert "want of validation scores: 1" in errors
    with pytest.raises(AbsahubError, match="no validation scores"):
        rank([table("method,dataset,accuracy", "a,x,0.5")], split="validation")


@pytest.mark.slow
def test_transfer_is_a_matrix_of_sources_by_targets(run, tmp_path):
    rights = {"xx": (54, 48), "xy": (30, 36), "yx": (24, 12), "yy": (45, 51), "xz": (6, 3)}
    for (source, target), both in rights.items():
        moved = {"trained_on": source} if source != target else {}
        for method, right in zip("ab", both, strict=True):
            own = {"settings": moved, "data_fingerprint": source}
            run(method, target, right, under=f"runs/{source}", **own)
    ranking = rank([tmp_path])
    assert ranking.datasets == ["x", "x → y", "x → z", "y → x", "y"]
    assert accuracy_table(ranking) == [
        ["Trained on", "Method", "x", "y", "z"],
        ["x", "a", "90.00!", "50.00", "10.00!"],
        ["x", "b", "80.00", "60.00!", "5.00"],
        ["y", "a", "40.00!", "75.00", "–"],
        ["y", "b", "20.00", "85.00!", "–"],
    ]
    assert headline(ranking) == "2 methods on 3 datasets, in 5 setups"
    assert any("5 columns share 3 test sets" in warning for warning in ranking.warnings)
    panel = transfer_figure(ranking, "accuracy").axes[0].child_axes[1]
    drawn = {tuple(map(int, text.get_position())): text.get_text() for text in panel.texts}
    assert (panel.get_title(), drawn[1, 0], drawn[0, 1], drawn[2, 1]) == ("b", "60.0", "20.0", "–")
    write_report(ranking, tmp_path / "report")
    assert r"x $\rightarrow$ y" in (tmp_path / "report/paper-table.tex").read_text()
    assert (tmp_path / "report/figures/transfer-macro_f1.pdf").exists()


def test_a_checkpoint_that_was_only_scored_still_meets_rivals_on_its_target(run, tmp_path):
    run("a", "y", settings={"trained_on": "x"}, seconds_per_epoch=None)
    run("llm", "y", seconds_per_epoch=None)
    assert cells(tmp_path) == [("a", "y", 1), ("llm", "y", 1)]


def test_shots_are_a_curve_in_rising_order(run, tmp_path):
    for shots, right in {128: 42, 8: 18, None: 51, 32: 30}.items():
        for seed in (1, 2):
            own = {"seed": seed, "under": f"runs/{shots}", "settings": {"shots": shots}}
            run("a", "x", right + 6 * (seed == 2), name="$a_{1", **own)
    ranking = rank([tmp_path])
    assert ranking.datasets == ["x (8 shots)", "x (32 shots)", "x (128 shots)", "x"]
    assert accuracy_table(ranking) == [
        ["Dataset", "Method", "8", "32", "128", "all"],
        ["x", "$a_{1", "35.00 ± 7.07", "55.00 ± 7.07", "75.00 ± 7.07", "90.00 ± 7.07"],
    ]
    points = learning_curve_figure(ranking, "accuracy").axes[0].child_axes[0].lines[-1]
    assert list(points.get_ydata()) == pytest.approx([35, 55, 75, 90])
    assert list(points.get_xdata()[:3]) == [3, 5, 7]
