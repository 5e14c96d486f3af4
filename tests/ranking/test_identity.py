"""Which runs are the same, to a ranking and to a sweep that goes on."""

import json

import pytest

from absahub.errors import AbsahubError
from absahub.ranking import build_cells, load_scores
from absahub.store.files import fingerprint
from absahub.store.identity import AS_BEFORE, identity, plugin_settings
from absahub.store.runs import RunFolder

PLUGIN = "class Mine(Base):\n    pass\n\ndef score(x):\n    return f(x, 'a', 0)\n"
TIDIED = '''"""Mine."""
class Mine(Base):
    """A model."""
def score(x):  # a comment
    """Scores."""
    return f(
        (x), "a", 0,
    )
'''
RELEASED = {"plugin": fingerprint(PLUGIN)[:8]}  # as version 0.1.0 recorded it


def seeds(*sources):
    return [(cell.variant, cell.dataset, cell.seeds) for cell in build_cells(load_scores(sources))]


def resume(folder, settings):
    """The finished result, or None where training would go on."""
    place = RunFolder(folder, ())
    try:
        return place.claim(identity("a", 1, "all of x", settings), 1, True, False)
    finally:
        place.release()


def test_a_setting_added_later_parts_runs_only_where_it_is_used(run, tmp_path, monkeypatch):
    monkeypatch.setitem(AS_BEFORE, "rank", 0)
    old = run("a", "x", settings={"epochs": 3})
    unused = {"epochs": 3, "adapter": None, "rank": 0}
    run("a", "x", seed=2, settings=unused)
    assert (seeds(tmp_path), resume(old, unused).seed) == ([("a", "x", 2)], 1)
    run("a", "x", seed=3, settings=unused | {"rank": 8})
    assert seeds(tmp_path) == [("a (rank=8)", "x", 1), ("a (rank=default)", "x", 2)]
    with pytest.raises(AbsahubError, match="rank was 0, now 8"):
        resume(old, unused | {"rank": 8})


@pytest.mark.parametrize(
    ("old", "new"), [("0)", "1)"), ("0)", "False)"), ("'a'", "''"), ("f(", "g(")]
)
def test_a_plugin_is_known_by_its_code_alone(old, new):
    code = plugin_settings(PLUGIN)["plugin_code"]
    assert plugin_settings(TIDIED)["plugin_code"] == code
    assert plugin_settings(PLUGIN.replace(old, new))["plugin_code"] != code


def test_a_released_plugin_run_is_a_seed_like_later_ones(run, tmp_path):
    old = run("a", "x", settings=RELEASED)
    run("a", "x", seed=2, settings=plugin_settings(PLUGIN))
    run("a", "x", seed=3, settings=plugin_settings(TIDIED))
    assert seeds(tmp_path) == [("a", "x", 3)]
    assert resume(old, plugin_settings(PLUGIN)).seed == 1
    (old / "absahub_plugin.py").write_text(PLUGIN)  # its checkpoint tells the code too
    assert resume(old, plugin_settings(TIDIED)).seed == 1
    with pytest.raises(AbsahubError, match="plugin was"):
        resume(old, plugin_settings(PLUGIN + "x = 1"))


def test_a_run_that_the_release_stopped_keeps_its_state(tmp_path):
    work = tmp_path / ".training"
    work.mkdir()
    plan = {"format_version": 1, "method": "a", "seed": 1, "data": "all of x", "processes": 1}
    (work / "run.json").write_text(json.dumps(plan | RELEASED))
    (work / "state.pt").write_text("state")
    assert resume(tmp_path, plugin_settings(PLUGIN) | {"adapter": None}) is None
    assert (work / "state.pt").exists()
    with pytest.raises(AbsahubError, match="adapter was None, now lora"):
        resume(tmp_path, plugin_settings(PLUGIN) | {"adapter": "lora"})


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
