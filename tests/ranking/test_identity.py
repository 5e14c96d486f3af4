"""Which runs are the same to a ranking."""

from absahub.ranking import build_cells, load_scores


def seeds(*sources):
    return [(cell.variant, cell.dataset, cell.seeds) for cell in build_cells(load_scores(sources))]


def test_a_setting_that_is_none_parts_no_runs(run, tmp_path):
    run("a", "x", settings={"epochs": 3})
    run("a", "x", seed=2, settings={"epochs": 3, "rank": None})
    assert seeds(tmp_path) == [("a", "x", 2)]
    run("a", "x", seed=3, settings={"epochs": 3, "rank": 8})
    assert seeds(tmp_path) == [("a (rank=8)", "x", 1), ("a (rank=default)", "x", 2)]


def test_runs_on_other_training_data_are_no_seeds(run, tmp_path):
    folders = [run("a", "x", seed=seed, data_fingerprint="aaaaaaaa") for seed in (1, 2)]
    folders.append(run("a", "x", seed=3, data_fingerprint="bbbbbbbb"))
    assert seeds(*folders) == [("a", "x", 2), ("a (data bbbbbb)", "x", 1)]
    assert seeds(*folders[1:]) == [("a (data aaaaaa)", "x", 1), ("a (data bbbbbb)", "x", 1)]
    run("a", "y")
    assert seeds(tmp_path) == [("a", "x", 2), ("a", "y", 1), ("a (data bbbbbb)", "x", 1)]


def test_two_sweeps_on_other_data_each_span_their_corpora(run, tmp_path):
    for dataset in "xy":
        run("a", dataset, under="full")
        run("a", dataset, seed=2, under="half", data_fingerprint=f"half of {dataset}")
    found = seeds(tmp_path / "full", tmp_path / "half")
    assert found == [(name, data, 1) for name in ("a (full)", "a (half)") for data in "xy"]


def test_a_checkpoint_that_was_only_scored_is_not_parted_by_data(run, tmp_path):
    run("a", "x")
    run("a", "x", seed=2, seconds_per_epoch=None, data_fingerprint="the test split alone")
    assert seeds(tmp_path) == [("a", "x", 2)]


def test_min_epochs_parts_runs_only_where_it_made_a_difference(run, tmp_path):
    run("a", "x", settings={"min_epochs": 4}, best_epoch=4)
    run("a", "x", seed=2, settings={"min_epochs": 1}, best_epoch=4)
    assert seeds(tmp_path) == [("a", "x", 2)]
    run("a", "x", seed=3, settings={"min_epochs": 1}, best_epoch=3)
    assert seeds(tmp_path) == [("a (min_epochs=1)", "x", 2), ("a (min_epochs=4)", "x", 1)]
