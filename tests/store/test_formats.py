"""Migrations, on files that are written here as the releases wrote them."""

import json

import pytest

from absahub import AbsahubError
from absahub.store import formats
from absahub.store.files import fingerprint
from absahub.store.formats import RESULT, STOPPED_RUN, UNRECORDED, Format
from absahub.store.plugins import plugin_fingerprint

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
FORMATS = {name: value for name, value in vars(formats).items() if isinstance(value, Format)}


def settings_today(folder, task="aspect", **settings):
    stored = {"format_version": 1, "task": task, "settings": {"epochs": 3, **settings}}
    return RESULT.upgraded(stored, folder / "result.json")["settings"]


@pytest.mark.parametrize("name", FORMATS)
def test_todays_version_is_read_as_it_is_and_a_newer_one_is_refused(name, tmp_path):
    format, file = FORMATS[name], tmp_path / "file.json"
    format.write(file, {"a": 1})
    assert format.read(file, "") == {"a": 1}
    file.write_text(json.dumps({"format_version": format.version + 1}))
    with pytest.raises(AbsahubError, match=r"file\.json has format version .* Upgrade absahub"):
        format.read(file, "")


@pytest.mark.parametrize(
    ("old", "new"), [("0)", "1)"), ("0)", "False)"), ("'a'", "''"), ("f(", "g(")]
)
def test_a_plugin_is_known_by_its_code_alone(old, new):
    assert plugin_fingerprint(TIDIED) == plugin_fingerprint(PLUGIN)
    assert plugin_fingerprint(PLUGIN.replace(old, new)) != plugin_fingerprint(PLUGIN)


def test_a_hash_of_a_plugins_text_becomes_that_of_its_code(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSAHUB_CACHE", str(tmp_path / "cache"))
    text_hash = fingerprint(PLUGIN)[:8]
    assert settings_today(tmp_path, plugin=text_hash, plugin_code="c0de")["plugin"] == "c0de"
    assert settings_today(tmp_path, plugin=text_hash)["plugin"] == text_hash
    (tmp_path / "absahub_plugin.py").write_text(PLUGIN)
    with_copy = settings_today(tmp_path, plugin=text_hash)["plugin"]
    without = settings_today(tmp_path / "elsewhere", plugin=text_hash)["plugin"]
    assert with_copy == without == plugin_fingerprint(TIDIED)


def test_settings_that_did_not_exist_get_the_values_that_the_old_code_used(tmp_path):
    assert settings_today(tmp_path) == {"epochs": 3, "min_epochs": 1, "min_updates": 0}
    assert settings_today(tmp_path, min_epochs=4)["min_epochs"] == 4
    graph = settings_today(tmp_path, edge_size=8, beta2=0.5)
    assert (graph["beta2"], graph["loss_divisor"], graph["label_share"]) == (0.5, "batch", 0.1)


@pytest.mark.parametrize(
    ("task", "stored", "expected"),
    [
        ("structured", {}, ("ranked", False, False)),
        ("triplet", {}, ("paired", True, True)),
        ("quad", {"threshold": 0.3}, ("paired", True, False)),
        ("structured", {"layout": "paired", "as_prose": False}, ("paired", False, True)),
    ],
)
def test_what_the_data_chose_for_opinion_slots_is_spelt_out(task, stored, expected, tmp_path):
    unset = dict.fromkeys(("layout", "as_prose", "choose_threshold"))
    today = settings_today(tmp_path, task, **unset | {"slot_size": 8, "threshold": 0.4} | stored)
    assert tuple(today[name] for name in unset) == expected


def test_a_stopped_run_did_not_record_its_layout(tmp_path):
    stored = {"format_version": 1, "epochs": 1, "slot_size": 8, "layout": None}
    assert STOPPED_RUN.upgraded(stored, tmp_path / "run.json")["layout"] == UNRECORDED
