import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import ROOT, python

import absahub
from absahub import AbsahubError
from absahub.modeling import get_method
from absahub.ranking import compare, rank
from absahub.training.jobs import TimeLeft


@pytest.fixture
def command(tiny_encoder, tmp_path):
    models = ["--models", "context-avg,ae-context-avg,memnet", "--vectors", tiny_encoder]
    data = ["--datasets", "sample-cafes,sample-hotels"]
    return ["benchmark", *models, *data, "--output-dir", tmp_path, "--epochs"]


def written(folder):
    return {file: file.stat().st_mtime_ns for file in folder.glob("*/*/*/result.json")}


def test_a_sweep_goes_on_past_a_failure_and_later_does_only_what_is_left(
    command, cli, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(get_method("ae-context-avg").model, "score", lambda *_: 1 / 0)
        status, table, errors = cli(*command, 1)
    failure = tmp_path / "sample-cafes/ae-context-avg/seed-1/failure.txt"
    assert (status, errors.count("Failed:"), len(written(tmp_path))) == (1, 2, 4)
    assert "ZeroDivisionError" in failure.read_text()
    assert "memnet" in table

    before = written(tmp_path)
    status, table, errors = cli(*command, 1)
    assert (status, len(written(tmp_path)), failure.exists()) == (0, 6, False)
    assert before.items() <= written(tmp_path).items()
    assert all(words in table for words in ("Friedman", "ae-context-avg", "model-labelled"))
    assert (tmp_path / "report/report.html").exists()
    assert not list(tmp_path.rglob("*.safetensors"))

    before = written(tmp_path)
    status, _, errors = cli(*command, 2)
    assert (status, written(tmp_path)) == (1, before)
    assert "epochs was 1, now 2" in errors


def test_two_shards_at_once_fill_one_folder(command, tmp_path):
    sweep = [ROOT / "evaluate_all.py", *command[1:], 1, "--seeds", "3,4", "--set", "hops=1"]
    with ThreadPoolExecutor(2) as threads:
        shards = list(threads.map(lambda part: python(*sweep, "--shard", part), ("1/2", "2/2")))
    done = [set(re.findall(r"\] (.*) is done", shard.stderr)) for shard in shards]
    assert [len(done[0]), len(done[1]), len(done[0] | done[1])] == [6, 6, 12]
    assert len(written(tmp_path)) == 12
    assert absahub.read_result(tmp_path / "sample-cafes/memnet/seed-4").settings["hops"] == 1


def test_jobs_share_the_threads_and_change_no_result(tiny_settings, checkpoint, tmp_path):
    plugin = tmp_path / "broken.py"
    example = (ROOT / "examples/nearby_words.py").read_text()
    plugin.write_text(example.replace("return Scores", "return 1 / 0, Scores"))
    code = (
        "import absahub.modeling, torch\n"
        f"absahub.modeling.load_plugin({str(plugin)!r})\n"
        "torch.set_num_threads(2)\n"
        "sweep = absahub.benchmark(\n"
        "    ['nearby-words', 'atae-lstm', 'lstm'], ['sample-cafes'], '.',\n"
        f"    settings={tiny_settings!r}, jobs=2\n"
        ")\n"
        "print([result.method for result in sweep.results.values()], *sweep.failures.values())"
    )
    printed = python("-c", code, cwd=tmp_path).stdout
    assert printed == "['atae-lstm', 'lstm'] ZeroDivisionError('division by zero')\n"
    alone, shared = map(
        absahub.read_result, (checkpoint, tmp_path / "sample-cafes/atae-lstm/seed-1")
    )
    assert shared.hardware.threads == 1
    assert shared.predictions == alone.predictions
    assert shared.history[-1].loss == pytest.approx(alone.history[-1].loss, rel=1e-5)


def test_the_time_left_follows_each_methods_own_rate():
    runs = {"a": ("slow", 100), "b": ("fast", 100), "c": ("slow", 1200), "d": ("new", 50)}
    left = TimeLeft(runs | {"e": ("fast", 999)}, jobs=2)
    assert str(left) == ""
    for run, seconds in (("a", 600), ("finished earlier", 0.1), ("b", 200), ("e", None)):
        left.record(run, seconds)
    assert left.seconds() == (1200 * 6 + 50 * 4) / 2
    assert str(left) == " About 1 h 2 min left."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--models", "lstn"], "Did you mean 'lstm'"),
        (["--datasets", "rest41"], "rest14"),
        (["--datasets", "norec"], "same task"),
        (["--set", "dropot=0.1"], "Did you mean 'dropout'"),
        (["--set", "dropout"], "NAME=VALUE"),
        (["--set", "epochs=3"], "Keep one"),
        (["--seeds", "1,x"], "whole numbers"),
        (["--shard", "3/2"], "none of 1/N to N/N"),
        (["--jobs", "0"], "1 or more"),
        (["--preset", "cpus"], "Did you mean 'cpu'"),
    ],
)
def test_a_mistake_stops_before_any_training(command, cli, tmp_path, options, message):
    status, table, errors = cli(*command, 1, *options)
    assert (status, table, list(tmp_path.iterdir())) == (2, "", [])
    assert message in errors


def test_evaluating_repeats_the_run_and_can_be_ranked(checkpoint, cli, tmp_path):
    status, printed, _ = cli(
        "evaluate", checkpoint, "--dataset", "sample-cafes", "--output-dir", tmp_path / "a"
    )
    run, again = absahub.read_result(checkpoint), absahub.read_result(tmp_path / "a")
    assert (status, json.loads(printed)["metrics"]) == (0, run.metrics)
    assert (again.predictions, again.test_fingerprint) == (run.predictions, run.test_fingerprint)
    compare(checkpoint, tmp_path / "a")

    other = absahub.evaluate(checkpoint, "sample-hotels", tmp_path / "b")
    assert other.settings["trained_on"] == "sample-cafes"
    assert len(rank([tmp_path]).cells) == 2
    with pytest.raises(AbsahubError, match="holds a result"):
        absahub.evaluate(checkpoint, "sample-hotels", tmp_path / "b")


def test_evaluating_matches_labels_by_name(checkpoint, tmp_path):
    texts = [f"The soup was {word}" for word in ("good", "cold", "thin", "lovely")]
    found = absahub.pipeline(checkpoint)([{"text": text, "aspects": ["soup"]} for text in texts])
    gold = ["positive", "negative", "negative", "positive"]
    lines = [f"{text},soup,{label}" for text, label in zip(texts, gold, strict=True)]
    (tmp_path / "two.csv").write_text("\n".join(["text,aspect,label", *lines]))
    result = absahub.evaluate(checkpoint, tmp_path / "two.csv")
    assert result.references == [[2], [0], [0], [2]]
    assert [result.labels[row[0]] for row in result.predictions] == [f[0]["label"] for f in found]

    (tmp_path / "other.csv").write_text("text,aspect,label\nHot soup,soup,mixed")
    with pytest.raises(AbsahubError, match=r"\['mixed'\], but .* knows only"):
        absahub.evaluate(checkpoint, tmp_path / "other.csv")
