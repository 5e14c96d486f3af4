import csv
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from statistics import median
from unittest.mock import patch

import pytest
from interruptions import stopped_at_message, updates
from optuna import Trial
from processes import python

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import load_corpus
from absahub.modeling import get_method
from absahub.store.formats import Format
from absahub.store.results import Epoch
from absahub.training import run as running
from absahub.training.search_space import read_space
from absahub.training.settings import resolve_settings
from absahub.training.study import SharedStudy

RATES = {"learning_rate": "0.002..0.2"}


def trials(folder):
    with (folder / "trials.csv").open() as file:
        return list(csv.DictReader(file))


def shared_study(folder, plan, space, seed, prune_from):
    study = SharedStudy(folder, space, seed)
    study.join(plan, prune_from)
    return study


@pytest.fixture
def search(tiny_settings, tmp_path):
    def run(vary, folder="search", *, model="context-avg", settings=(), **options):
        options["settings"] = tiny_settings | dict(settings)
        return absahub.search(model, "sample-cafes", vary, tmp_path / folder, **options)

    return run


def test_lists_are_tried_once_each_and_training_repeats_the_best(
    cli, tiny_encoder, tmp_path, monkeypatch
):
    processor = get_method("lstm").model.processor_class
    encoded, encode = set(), processor.encode

    def spy(self, sentences):
        encoded.update(sentence["id"] for sentence in sentences)
        return encode(self, sentences)

    monkeypatch.setattr(processor, "encode", spy)
    task = ["--model", "lstm", "--dataset", "sample-cafes"]
    fixed = ["--vectors", tiny_encoder, "--epochs", 2, "--preset", "paper"]
    vary = ["--vary", "learning_rate=0.001, 0.05,1e-3", "--vary", "hidden_size=4,8"]
    status, printed, _ = cli("search", *task, *fixed, *vary, "--output-dir", tmp_path)
    rows, best = trials(tmp_path), json.loads((tmp_path / "best.json").read_text())
    assert (status, json.loads(printed)) == (0, best)
    tried = sorted((row["learning_rate"], row["hidden_size"]) for row in rows)
    assert tried == list(product(["0.001", "0.05"], "48"))
    top = max(float(row["validation_accuracy"]) for row in rows)
    assert best["validation_metrics"]["accuracy"] == top

    corpus = load_corpus("sample-cafes")
    assert encoded == {*corpus["train"]["id"], *corpus["validation"]["id"]}
    assert not list(tmp_path.rglob("result.json"))

    status, _, _ = cli(
        "train", *task, "--settings", tmp_path / "best.json", "--output-dir", tmp_path / "run"
    )
    result = absahub.read_result(tmp_path / "run")
    assert (status, result.validation_metrics) == (0, best["validation_metrics"])
    assert (result.settings["batch_size"], result.settings["initializer"]) == (64, "uniform")


def test_a_trial_chooses_a_threshold_as_training_does(tiny_encoder, tmp_path, monkeypatch):
    chosen, choose = [], running.choose_threshold
    monkeypatch.setattr(running, "choose_threshold", lambda *a: chosen.append(1) or choose(*a))
    monkeypatch.setattr(get_method("opinion-slots").model, "thresholds", (0.5, 0.1))
    task, settings = ("opinion-slots", "sample-cafes"), {"encoder": tiny_encoder, "epochs": 1}
    absahub.search(*task, {"dropout": [0.1]}, tmp_path, settings=settings)
    assert chosen == [1]


def test_a_search_that_was_stopped_ends_as_an_unbroken_one(search, tmp_path):
    with updates() as all_rates:
        whole = search(RATES, "whole", trials=3)
    with updates() as rates:
        with stopped_at_message("Epoch", 3):  # within the second trial
            search(RATES, trials=3)
        with (tmp_path / "search/study.log").open("a") as journal:
            journal.write('{"op_code":7,"wor')
        assert search(RATES, trials=3) == search(RATES, trials=3) == whole
    assert rates == all_rates
    assert trials(tmp_path / "search") == trials(tmp_path / "whole")
    assert len({row["learning_rate"] for row in trials(tmp_path / "whole")}) == 3

    with pytest.raises(AbsahubError, match="epochs was 2, now 1"):
        search(RATES, settings={"epochs": 1})
    with pytest.raises(AbsahubError, match=r"learning_rate was 0\.002\.\.0\.2, now 0\.1"):
        search({"learning_rate": [0.1]})


def test_those_who_share_a_study_take_only_a_trial_that_nobody_holds(tmp_path):
    space = read_space(get_method("lstm"), {"dropout": [0.1, 0.2, 0.3]})
    first, second = (shared_study(tmp_path, {}, space, 1, None) for _ in range(2))
    ask = {"budget": 2, "defaults": {"dropout": 0.2}}
    with first.next_trial(**ask) as (held, _):
        with second.next_trial(**ask) as (other, _):
            other.study.tell(other, 0.5)
        with second.next_trial(**ask) as none_left:
            assert (held.params, none_left) == ({"dropout": 0.2}, None)
    assert other.params != held.params
    with second.next_trial(**ask) as (abandoned, _):
        assert (abandoned.number, abandoned.params) == (0, held.params)


def test_two_processes_do_each_trial_once(tiny_encoder, tmp_path):
    command = ["-m", "absahub", "search", "--model", "context-avg", "--dataset", "sample-cafes"]
    command += ["--vectors", tiny_encoder, "--epochs", 1, "--output-dir", tmp_path, "--vary"]
    rates = [f"0.0{n}" for n in range(1, 9)]
    with ThreadPoolExecutor(2) as threads:
        done = list(
            threads.map(lambda _: python(*command, f"learning_rate={','.join(rates)}"), "ab")
        )
    assert sum(process.stderr.count("is complete: ") for process in done) == 8
    assert sorted(row["learning_rate"] for row in trials(tmp_path)) == rates
    assert json.loads((tmp_path / "best.json").read_text())["trials"] == 8


@pytest.mark.parametrize("prune", [True, False])
def test_a_trial_is_pruned_only_behind_the_median(search, tmp_path, monkeypatch, prune):
    first_five = [[5, 6, 7], [4, 5, 9], [3, 4, 5], [5, 7, 7], [1, 1, 1]]  # medians: 4, 5, 7
    curves = iter([*first_five, [1, 4.9, 10], [1, 5.1, 1]])

    def follow_a_curve(self, watch, **options):
        epochs = [
            running.Epoch(loss=0, seconds=0, validation={"accuracy": s / 10}) for s in next(curves)
        ]
        for done in (1, 2):
            watch(epochs[:done])
        return epochs

    monkeypatch.setattr(running.Run, "validate_only", follow_a_curve)
    best = search(RATES, trials=7, prune=prune, settings={"epochs": 4, "min_epochs": 1})
    states = [(row["state"], row["epochs_run"]) for row in trials(tmp_path / "search")]
    late_starter = ("pruned", "2") if prune else ("complete", "3")
    assert states == [*[("complete", "3")] * 5, late_starter, ("complete", "3")]
    assert best.trial == (1 if prune else 5)


def test_a_trial_is_judged_by_the_epoch_that_training_would_keep(search, tmp_path, monkeypatch):
    def follow_a_curve(self, watch, **options):
        curve = {0.1: [9, 1, 1, 3, 2], 0.2: [1, 1, 1, 4, 5]}[self.settings.model["dropout"]]
        return [running.Epoch(loss=0, seconds=0, validation={"accuracy": s / 10}) for s in curve]

    monkeypatch.setattr(running.Run, "validate_only", follow_a_curve)
    best = search({"dropout": [0.1, 0.2]})
    assert (best.settings["dropout"], best.validation_metrics) == (0.2, {"accuracy": 0.5})
    listed = {row["dropout"]: row["validation_accuracy"] for row in trials(tmp_path / "search")}
    assert listed == {"0.1": "0.3", "0.2": "0.5"}


def test_later_trials_close_in_on_the_best_value(search, tmp_path, monkeypatch):
    def peak_at_0_7(self, watch, **options):
        score = 1 - abs(self.settings.model["dropout"] - 0.7)
        return [running.Epoch(loss=0, seconds=0, validation={"accuracy": score})]

    monkeypatch.setattr(running.Run, "validate_only", peak_at_0_7)
    best = search({"dropout": "0..0.9"}, trials=25)
    misses = [abs(float(row["dropout"]) - 0.7) for row in trials(tmp_path / "search")]
    assert median(misses[10:]) < median(misses[:10]) / 2
    assert best.settings["dropout"] == pytest.approx(0.7, abs=0.03)


def test_a_failed_trial_ends_only_itself_and_is_tried_again(search, tmp_path, monkeypatch):
    model = get_method("context-avg").model
    score = model.score
    with monkeypatch.context() as patch:
        patch.setattr(model, "score", lambda *_: 1 / 0)
        with pytest.raises(AbsahubError, match=r"No trial is complete.*ZeroDivisionError"):
            search({"dropout": "0.5"})
        patch.setattr(model, "score", lambda self, b: 1 / self.config.dropout and score(self, b))
        assert search({"dropout": "0,0.2"}).settings["dropout"] == 0.2
    search({"dropout": "0,0.2"})
    states = sorted((row["dropout"], row["state"]) for row in trials(tmp_path / "search"))
    assert states == [("0.0", "complete"), ("0.0", "failed"), ("0.2", "complete")]


def test_a_range_keeps_its_settings_type_and_a_wide_one_is_logarithmic(tmp_path):
    vary = {"hidden_size": "4..16", "learning_rate": "1e-5..1e-1", "dropout": "0...5"}
    study = shared_study(tmp_path, {}, read_space(get_method("lstm"), vary), 1, None)
    with study.next_trial(1, dict.fromkeys(vary)) as (trial, _):
        found = {k: (d.low, d.high, d.log) for k, d in trial.distributions.items()}
        assert type(trial.params["hidden_size"]) is int
    assert found == {
        "hidden_size": (4, 16, False),
        "learning_rate": (1e-5, 0.1, True),
        "dropout": (0, 0.5, False),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary dropot=0.1,0.2", "Did you mean 'dropout'"),
        ("--vary dropout=0.1,2", "dropout='2' is not valid"),
        ("--vary dropout=0.5..0.1", "lower end first"),
        ("--vary hidden_size=1.5..8", "hidden_size='1.5' is not valid"),
        ("--vary train_vectors=0..1", "no number"),
        ("--vary dropout=", "no value"),
        ("--vary dropout=0.1 --vary dropout=0.2", "dropout twice"),
        ("--vary epochs=1,2 --epochs 3", "both varied and set"),
        ("--vary select_on=accuracy,macro_f1", "cannot vary"),
        ("--vary dropout=0.1 --trials 0", "1 or more"),
    ],
)
def test_a_mistake_stops_before_any_trial(cli, tmp_path, options, message):
    task = ["--model", "lstm", "--dataset", "sample-cafes", "--output-dir", tmp_path]
    status, _, errors = cli("search", *task, *options.split())
    assert (status, message in errors, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    ("name", "message"), [("best.json", "but no search"), ("study.log", "is not a search's")]
)
def test_a_file_that_no_search_wrote_is_kept(search, tmp_path, name, message):
    (tmp_path / name).write_text("my notes\n")
    with pytest.raises(AbsahubError, match=message):
        search(RATES, "")
    assert (tmp_path / name).read_text() == "my notes\n"


def test_the_best_settings_keep_the_schedule_of_a_preset(tiny_encoder, tmp_path, monkeypatch):
    tried = []

    def pretend(run, *arguments, **options):
        tried.append(run.settings.recipe)
        return [Epoch(loss=1, seconds=1, validation={run.metric: 0.5})]

    monkeypatch.setattr(running.Run, "validate_only", pretend)
    options = {"preset": "cpu", "settings": {"encoder": tiny_encoder}}
    best = absahub.search("opinion-slots", "sample-cafes", {"dropout": [0.2]}, tmp_path, **options)
    again = resolve_settings(get_method("opinion-slots"), None, best.settings).recipe
    assert ([again], again.min_updates) == (tried, 1000)


def test_a_search_that_an_earlier_release_began_goes_on_pooling(tiny_settings, tmp_path):
    names, vary = "sample-cafes,sample-hotels", {"learning_rate": [0.05]}
    settings = tiny_settings | {"min_epochs": 1}
    with (
        patch("absahub.training.search.members", lambda names: [names]),
        patch.object(Format, "stamped", lambda self, content: {"format_version": 1, **content}),
    ):
        begun = absahub.search("context-avg", names, vary, tmp_path, settings=settings)
    assert absahub.search("context-avg", names, vary, tmp_path, settings=settings) == begun


def test_several_datasets_and_seeds_are_averaged_also_after_a_stop(tiny_settings, tmp_path):
    names, settings = ["sample-cafes", "sample-hotels"], tiny_settings | {"epochs": 2}
    arguments = "context-avg", ",".join(names), {"learning_rate": [0.05]}, tmp_path / "search"
    told, set_attribute = [], Trial.set_user_attr

    def stop_after_a_run(trial, name, value):
        set_attribute(trial, name, value)
        told.append(name)
        if told == ["runs"]:
            raise KeyboardInterrupt

    with patch.object(Trial, "set_user_attr", stop_after_a_run):
        with pytest.raises(KeyboardInterrupt):
            absahub.search(*arguments, seeds=[1, 2], settings=settings)
        best = absahub.search(*arguments, seeds=[1, 2], settings=settings)
    runs = [
        absahub.train("context-avg", name, tmp_path / f"{name}{n}", seed=n, settings=best.settings)
        for name, n in product(names, [1, 2])
    ]
    mean = sum(run.validation_metrics["accuracy"] for run in runs) / 4
    assert (best.validation_metrics["accuracy"], told.count("runs")) == (pytest.approx(mean), 4)
    assert trials(tmp_path / "search")[0]["epochs_run"] == "8"
    with pytest.raises(AbsahubError, match="differs in its seeds"):
        absahub.search(*arguments, seeds=[1, 3], settings=settings)
