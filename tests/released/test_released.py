"""Today's code against what each release stored. `make.py` recorded those."""

import json
import logging
import shutil
import struct
import sys
from pathlib import Path

import pytest
import transformers
from processes import link_distributions, python
from released.make import ids

import absahub
from absahub.contract.stand_ins import make_parser
from absahub.inference import devices
from absahub.modeling import registry
from absahub.ranking import rank

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/answers.json"))


def stored(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


RUNS = [
    pytest.param(release, name, id=f"{release.name}-{name}")
    for release in RELEASES
    for name in stored(release, "answers")
]
each_run = pytest.mark.parametrize(("release", "name"), RUNS)
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
since_the_second = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda r: r.name)


@pytest.fixture(autouse=True)
def _in_a_copy(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "release"))
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    make_parser()


def assert_holds(today, released):
    """Today's answer may have more fields."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(today[key], value)
    elif isinstance(released, list):
        for ours, theirs in zip(today, released, strict=True):
            assert_holds(ours, theirs)
    else:
        assert today == pytest.approx(released, abs=1e-4)


@each_run
def test_a_checkpoint_gives_the_same_answers_and_again_once_saved_anew(release, name):
    answers = stored(release, "answers")[name]
    pipeline = absahub.pipeline(f"runs/{name}", trust_remote_code=name == "plugin")
    assert_holds(pipeline(answers["requests"]), answers["findings"])
    pipeline.save_pretrained("again")
    assert_holds(absahub.pipeline("again")(answers["requests"]), answers["findings"])


@each_run
def test_a_result_opens_and_its_checkpoint_earns_it_again(release, name):
    result = absahub.read_result(f"runs/{name}")
    written = stored(release, f"runs/{name}/result")
    del written["format_version"]
    # The migration spells out what was left to the data, and has one hash for a plugin.
    settings = written["settings"].items()
    written["settings"] = {k: v for k, v in settings if v is not None and "plugin" not in k}
    assert_holds(result.model_dump(mode="json"), written)
    again = absahub.evaluate(f"runs/{name}", result.dataset, trust_remote_code=True)
    if name == "paired":  # it was trained to find these aspects, and is scored on labelling them
        assert (result.task, again.task) == ("structured", "aspect")
        return
    assert again.test_fingerprint == result.test_fingerprint
    assert_holds(again.metrics, result.metrics)
    assert_holds(again.predictions, result.predictions)


@each_run
def test_a_finished_run_is_not_trained_again(release, name):
    registry.load_plugin("runs/plugin/absahub_plugin.py")
    before = absahub.read_result(f"runs/{name}")
    call = stored(release, "calls")[name]
    assert absahub.train(**call, output_dir=f"runs/{name}", resume=True) == before


@each_release
def test_the_shim_leads_transformers_to_todays_code(release, tmp_path):
    code = (
        "import json, transformers\n"
        "answers = json.load(open('answers.json'))\n"
        "del answers['syntactic']\n"  # its parser is this process's
        "load = lambda n: transformers.pipeline(answers[n]['task'], f'runs/{n}', "
        "trust_remote_code=True)\n"
        "print(json.dumps({n: load(n)(answers[n]['requests']) for n in answers}))"
    )
    found = json.loads(python("-c", code, HF_HUB_OFFLINE=1, HF_HOME=tmp_path / "home").stdout)
    assert len(found) == len(stored(release, "answers")) - 1
    for name, findings in found.items():
        assert_holds(findings, stored(release, "answers")[name]["findings"])


@each_release
def test_the_auto_classes_need_no_flag(release):
    answers = stored(release, "answers")["roberta"]
    model = transformers.AutoModelForSequenceClassification.from_pretrained("runs/roberta")
    processor = transformers.AutoProcessor.from_pretrained("runs/roberta")
    scores = model(**processor(answers["requests"][0])).logits[0].softmax(-1).tolist()
    assert_holds(scores, [list(finding["scores"].values()) for finding in answers["findings"][0]])


@each_release
def test_a_sweep_is_still_finished_and_ranks_as_it_did(release):
    files = sorted(Path("sweep").glob("*/*/*/result.json"))
    sweep = absahub.benchmark(**stored(release, "calls")["sweep"], output_dir="sweep")
    assert (sweep.failures, len(sweep.results)) == ({}, len(files))
    assert all(file.read_bytes() == (release / file).read_bytes() for file in files)
    for metric, ranks in stored(release, "ranks").items():
        assert rank(["sweep"]).metrics[metric].mean_ranks == ranks


@pytest.mark.parametrize(
    ("release", "folder", "name"),
    [(release, "stopped", "bert") for release in RELEASES]
    + [(release, "stopped-paired", "paired") for release in RELEASES[1:]],
)
def test_a_stopped_run_ends_as_the_unbroken_one_did(release, folder, name, monkeypatch):
    unbroken = absahub.read_result(f"runs/{name}")
    in_bf16 = unbroken.hardware.precision == "bf16"
    monkeypatch.setattr(devices, "has_native_bf16", lambda: not in_bf16)  # as a new run would not
    first_epoch = Path(folder, ".training/state.pt").read_bytes()
    resumed = absahub.train(**stored(release, "calls")[name], output_dir=folder, resume=True)
    assert resumed.hardware.precision == unbroken.hardware.precision
    assert struct.pack(">d", resumed.history[0].seconds) in first_epoch  # it was not done again
    # Processors round bf16 differently, so only the first epoch after the stop is close.
    assert resumed.history[1].loss == pytest.approx(unbroken.history[1].loss, rel=0.02)
    assert unbroken.settings.items() <= resumed.settings.items()


@since_the_second
def test_a_search_goes_on_with_its_stopped_trial(release, caplog):
    before = Path("search/trials.csv").read_text()
    with caplog.at_level(logging.INFO, "absahub"):
        best = absahub.search(**stored(release, "calls")["search"], output_dir="search", trials=4)
    assert Path("search/trials.csv").read_text().startswith(before)
    assert (best.trials, caplog.text.count("Resuming after epoch 1.")) == (4, 1)


@since_the_second
def test_a_stopped_prediction_ends_as_an_unbroken_one(release, caplog):
    with caplog.at_level(logging.INFO, "absahub"):
        absahub.predict("runs/tagger", "long.csv", "predicted.jsonl")
    assert "Going on after 512 of 1,100 rows" in caplog.text
    absahub.predict("runs/tagger", "long.csv", "unbroken.jsonl")
    rows = (Path(f"{name}.jsonl").read_text().splitlines() for name in ("predicted", "unbroken"))
    assert_holds(*(list(map(json.loads, lines)) for lines in rows))


@since_the_second
def test_a_shard_is_merged_with_one_of_today(release):
    absahub.analyze("runs/tagger", "long.csv", "sharded", shard=(1, 2))
    read_again = []
    merged = absahub.analyze(
        "runs/tagger", "long.csv", "sharded", on_progress=lambda *_: read_again.append(1)
    )
    whole = absahub.analyze("runs/tagger", "long.csv", "whole")
    assert (merged.summary, read_again) == (whole.summary, [])


@since_the_second
@pytest.mark.parametrize(
    ("folder", "checkpoint"), [("analysis", "runs/from-ready"), ("analysis-by-ready", "ready")]
)
def test_an_analysis_keeps_its_edited_themes_and_its_corrections(release, folder, checkpoint):
    read_again = []
    analysis = absahub.analyze(
        checkpoint,
        **stored(release, "calls")["analysis"],
        output_dir=folder,
        on_progress=lambda *_: read_again.append(1),
    )
    assert bool(read_again) == (checkpoint == "ready")  # which ran in int8, and no longer does
    for name in ("themes.csv", "check.csv"):
        assert Path(folder, name).read_bytes() == (release / folder / name).read_bytes()
    assert "parking" in list(analysis.tables["summary-by-theme"]["theme"])
    assert list(analysis.tables["mentions"]["label"]).count("neutral") >= 1


@since_the_second
def test_a_checkpoint_states_what_it_can_do(release):
    config = transformers.AutoModel.from_pretrained("runs/from-ready").config
    assert (config.labels_aspects, config.reads_sentences, config.languages) == (True, True, ["en"])
    assert (config.finds_holders, config.half_precision) == (False, False)
    assert config.fine_tuning["lora_rank"] == 16


@each_release
def test_an_exported_checkpoint_keeps_its_scores(release):
    exported = absahub.export("runs/opinion-slots", "exported")
    assert absahub.read_result(exported) == absahub.read_result("runs/opinion-slots")
    assert "model-index" in (exported / "README.md").read_text()


@each_release
def test_the_entry_point_takes_a_plugin_of_that_release(release, tmp_path, monkeypatch):
    shutil.copy("runs/plugin/absahub_plugin.py", tmp_path / "released_plugin.py")
    info = tmp_path / "released_plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: released_plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[absahub.methods]\nnearby = released_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "released_plugin", raising=False)
    registry._load_entry_points.cache_clear()
    answers = stored(release, "answers")["plugin"]
    assert_holds(absahub.pipeline("runs/plugin")(answers["requests"]), answers["findings"])


@each_release
def test_corpora_methods_and_their_settings_keep_their_names(release):
    today = ids()
    for owner, names in stored(release, "ids").items():
        assert set(names) <= set(today[owner]), owner


@each_release
def test_a_pushed_checkpoint_loads_with_transformers_alone(release, tmp_path):
    answers = {n: run for n, run in stored(release, "answers").items() if n != "syntactic"}
    for name in answers:
        absahub.push(f"runs/{name}", "owner/model", dry_run=True, output_dir=f"pushed/{name}")
    link_distributions(Path("bare"), "torch", "transformers")
    code = (
        "import json, sys; sys.path.append('bare'); from transformers import pipeline\n"
        "answers = json.load(open('answers.json'))\n"
        "load = lambda n: pipeline(answers[n]['task'], f'pushed/{n}', trust_remote_code=True)\n"
        f"print(json.dumps({{n: load(n)(answers[n]['requests']) for n in {list(answers)}}}))"
    )
    done = python("-I", "-S", "-c", code, HF_HUB_OFFLINE=1, HF_HOME=tmp_path / "home")
    assert_holds(json.loads(done.stdout), {name: run["findings"] for name, run in answers.items()})
