import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from accelerate.tracking import GeneralTracker
from interruptions import updates
from processes import ROOT, python, two_processes
from safetensors.torch import load_file
from sklearn.metrics import accuracy_score, f1_score

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import load_corpus
from absahub.modeling import get_method, load_model
from absahub.store.runs import RunFolder
from absahub.training.trainer import Trainer


def same_weights(a, b):
    ours, theirs = load_file(a / "model.safetensors"), load_file(b / "model.safetensors")
    return ours.keys() == theirs.keys() and all(torch.equal(ours[k], theirs[k]) for k in ours)


def as_options(settings):
    return [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]


def predicted(folder, split):
    sentences = load_corpus("sample-cafes")[split].to_list()
    classify = absahub.pipeline(folder)
    index = classify.model.config.label2id
    gold = [aspect["label"] for sentence in sentences for aspect in sentence["aspects"]]
    return gold, [index[f["label"]] for findings in classify(sentences) for f in findings]


def test_the_result_is_what_the_saved_model_scores(checkpoint, tiny_encoder):
    result = absahub.read_result(checkpoint)
    gold, labels = predicted(checkpoint, "test")
    assert [label for row in result.predictions for label in row] == labels
    assert result.metrics["accuracy"] == pytest.approx(accuracy_score(gold, labels))
    assert result.metrics["macro_f1"] == pytest.approx(f1_score(gold, labels, average="macro"))
    assert result.vectors.startswith("tiny-bert@")
    for file in checkpoint.iterdir():
        assert file.suffix in (".json", ".md", ".py", ".safetensors")
        assert str(tiny_encoder.parent).encode() not in file.read_bytes()


def test_it_stops_early_and_keeps_the_best_validation_epoch(tiny_settings, tmp_path):
    settings = tiny_settings | {"epochs": 40, "patience": 3, "learning_rate": 0.05, "min_epochs": 1}
    result = absahub.train("td-lstm", "sample-cafes", tmp_path, settings=settings)
    scores = [epoch.validation["accuracy"] for epoch in result.history]
    assert len(scores) == result.best_epoch + 3 < 40
    assert scores.index(max(scores)) + 1 == result.best_epoch
    assert accuracy_score(*predicted(tmp_path, "validation")) == pytest.approx(max(scores))


@pytest.mark.parametrize(
    ("curve", "settings", "kept"),
    [
        ([5, 9, 6, 4, 7, 7, 6], {}, 5),
        ([5, 9, 6, 4], {"min_epochs": 1}, 2),
        ([9, 1, 1, 3, 2, 3], {}, 4),
        ([9, 1], {"epochs": 2}, 2),
    ],
)
def test_an_epoch_before_min_epochs_is_not_kept(
    tiny_settings, tmp_path, monkeypatch, curve, settings, kept
):
    fit, scores, weights = Trainer.fit, iter(curve), []

    def follow_the_curve(self, examples, validate, *rest, **options):
        def scripted():
            weights.append(self.model.classifier.weight.detach().clone())
            return validate() | {"accuracy": next(scores) / 10}

        fit(self, examples, scripted, *rest, **options)

    monkeypatch.setattr(Trainer, "fit", follow_the_curve)
    settings = tiny_settings | {"epochs": 30, "patience": 2} | settings
    result = absahub.train("lstm", "sample-cafes", tmp_path, settings=settings)
    assert (result.best_epoch, len(result.history)) == (kept, len(curve))
    saved = load_model(tmp_path).classifier.weight
    assert [n for n, weight in enumerate(weights, 1) if torch.equal(weight, saved)] == [kept]


@pytest.mark.parametrize(("accumulation", "least"), [(1, 50), (2, 49), (1, 3)])
def test_a_small_dataset_is_passed_over_until_min_updates(
    tiny_settings, tmp_path, accumulation, least
):
    settings = tiny_settings | {"batch_size": 1000, "bucket": 1, "min_updates": least}
    settings |= {"gradient_accumulation": accumulation}  # all the data is one batch
    with updates() as rates:
        result = absahub.train("lstm", "sample-cafes", tmp_path, settings=settings)
    assert (len(rates), len(result.history)) == (least + least % 2, 2)
    passes = len(rates) * accumulation
    assert result.seconds_per_epoch * passes == pytest.approx(
        sum(e.seconds for e in result.history)
    )


def test_the_test_split_is_scored_once_and_last(tiny_settings, tmp_path, monkeypatch):
    rows = "text,aspect,label\n" + "good soup,soup,yes\ncold soup,soup,no\n"
    for split, repeats in (("train", 4), ("validation", 2), ("test", 3)):
        lines = [
            f"{line[:4]} {split} {n}{line[4:]}"
            for n in range(repeats)
            for line in rows.split("\n")[1:3]
        ]
        (tmp_path / f"{split}.csv").write_text("\n".join(["text,aspect,label", *lines]))
    model, sizes = get_method("lstm").model, []
    predict = model.predict
    monkeypatch.setattr(model, "predict", lambda m, e: sizes.append(len(e)) or predict(m, e))
    absahub.train("lstm", tmp_path, tmp_path / "run", settings=tiny_settings)
    assert sizes == [4, 4, 6]


def test_the_seed_decides_the_weights(checkpoint, tiny_settings, tmp_path):
    for seed in (1, 2):
        absahub.train(
            "atae-lstm", "sample-cafes", tmp_path / f"{seed}", seed=seed, settings=tiny_settings
        )
    assert same_weights(checkpoint, tmp_path / "1")
    assert not same_weights(checkpoint, tmp_path / "2")


@pytest.mark.parametrize("method", ["atae-lstm", "bert-spc"])
def test_resuming_after_ctrl_c_gives_the_unbroken_weights(method, tiny_encoder, tmp_path):
    source = "encoder" if method == "bert-spc" else "vectors"
    settings = {source: tiny_encoder, "epochs": 4, "gradient_accumulation": 2, "batch_size": 16}
    with updates() as rates:
        unbroken = absahub.train(method, "sample-cafes", tmp_path / "whole", settings=settings)
    folder = tmp_path / "broken"
    with updates(most=len(rates) * 6 // 10):
        absahub.train(method, "sample-cafes", folder, settings=settings)
    with pytest.raises(AbsahubError, match="--resume would finish"):
        absahub.train(method, "sample-cafes", folder, settings=settings)
    with pytest.raises(AbsahubError, match="epochs was 4, now 5"):
        absahub.train(
            method, "sample-cafes", folder, settings=settings | {"epochs": 5}, resume=True
        )
    resumed = absahub.train(method, "sample-cafes", folder, settings=settings, resume=True)
    assert [e.loss for e in resumed.history] == [e.loss for e in unbroken.history]
    assert same_weights(tmp_path / "whole", folder)
    assert not (folder / ".training").exists()


def test_resuming_after_kill_9_gives_the_unbroken_weights(tiny_settings, tmp_path, cli):
    settings = tiny_settings | {"epochs": 25, "patience": 25, "learning_rate": 0.01}
    command = ["--model", "td-lstm", "--dataset", "sample-cafes", *as_options(settings)]
    folder = tmp_path / "killed"
    with subprocess.Popen(
        [sys.executable, ROOT / "train.py", *command, "--output-dir", folder]
    ) as run:
        while not (folder / ".training/state.pt").exists() and run.poll() is None:
            time.sleep(0.005)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    assert not (folder / "result.json").exists()

    status, _, errors = cli("train", *command, "--output-dir", folder, "--resume")
    assert (status, "Resuming after epoch" in errors) == (0, True)
    whole = absahub.train("td-lstm", "sample-cafes", tmp_path / "whole", settings=settings)
    assert [e.loss for e in absahub.read_result(folder).history] == [e.loss for e in whole.history]
    assert same_weights(folder, tmp_path / "whole")


def test_two_processes_train_score_each_example_once_and_write_once(tiny_settings, tmp_path):
    options = as_options(tiny_settings | {"batch_size": 7, "learning_rate": 0.05, "epochs": 3})
    run = two_processes(
        *[ROOT / "train.py", "--model", "mgan", "--dataset", "sample-cafes"],
        *["--output-dir", tmp_path, *options],
    )
    result = absahub.read_result(tmp_path)
    assert result.hardware.processes == 2
    assert json.loads(run.stdout)["metrics"] == result.metrics  # printed once
    assert run.stderr.count("Epoch  1:") == 1
    gold, labels = predicted(tmp_path, "test")
    assert [label for row in result.predictions for label in row] == labels
    assert sum(map(sum, result.details["confusion_matrix"])) == len(gold)
    assert result.history[-1].loss < result.history[0].loss


def test_mixed_precision(tiny_settings, tmp_path):
    options = as_options(tiny_settings | {"mixed_precision": "bf16"})
    command = [
        "--models",
        "td-lstm,capsnet,mgan",
        "--datasets",
        "sample-cafes",
        "--keep-checkpoints",
    ]
    python(ROOT / "evaluate_all.py", *command, "--output-dir", tmp_path, *options)
    folder = tmp_path / "sample-cafes/td-lstm/seed-1"
    result = absahub.read_result(folder)
    assert result.hardware.precision == "bf16"
    assert [label for row in result.predictions for label in row] == predicted(folder, "test")[1]


def test_accumulating_two_batches_is_one_batch_of_both(tiny_settings, tmp_path):
    lines = [f"{word} soup {n},soup,{word}" for word in ("good", "cold") for n in range(4)]
    for split in ("train", "validation", "test"):
        (tmp_path / f"{split}.csv").write_text("\n".join(["text,aspect,label", *lines]))
    weights = []
    for size, accumulation in ((8, 1), (4, 2), (4, 1)):
        settings = tiny_settings | {"batch_size": size, "gradient_accumulation": accumulation}
        settings |= {"dropout": 0, "epochs": 1}
        absahub.train("lstm", tmp_path, tmp_path / "run", settings=settings, overwrite=True)
        weights.append(load_model(tmp_path / "run").classifier.weight)
    assert torch.allclose(weights[0], weights[1], atol=1e-6)
    assert not torch.allclose(weights[0], weights[2], atol=1e-6)


def test_trackers_get_each_epoch(tiny_settings, tmp_path):
    class Recorder(GeneralTracker):
        name, requires_logging_directory, tracker, logged = "recorder", False, None, []

        def log(self, values, step=None, **options):
            self.logged.append(values)

    result = absahub.train(
        "lstm", "sample-cafes", tmp_path, settings=tiny_settings, trackers=[Recorder()]
    )
    assert [values["train/loss"] for values in Recorder.logged[:2]] == [
        e.loss for e in result.history
    ]
    assert Recorder.logged[2]["test/accuracy"] == result.metrics["accuracy"]
    with pytest.raises(AbsahubError, match="'wanb' is not installed"):
        absahub.train(
            "lstm", "sample-cafes", tmp_path / "b", settings=tiny_settings, trackers=["wanb"]
        )


def test_a_finished_run_is_never_overwritten_unasked(checkpoint, tiny_settings, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "run")

    def again(seed=1, **options):
        return absahub.train(
            "atae-lstm", "sample-cafes", folder, seed=seed, **{"settings": tiny_settings} | options
        )

    with pytest.raises(AbsahubError, match="holds a finished run"):
        again()
    with pytest.raises(AbsahubError, match="seed was 1, now 2"):
        again(seed=2, resume=True)
    assert again(resume=True) == absahub.read_result(checkpoint)
    with pytest.raises(AbsahubError, match=r"The loss became (nan|inf) in epoch 1"):
        again(overwrite=True, settings=tiny_settings | {"learning_rate": 1e38})
    assert same_weights(checkpoint, folder)  # a failed replacement loses nothing
    assert again(seed=2, overwrite=True).seed == absahub.read_result(folder).seed == 2


def test_it_spares_other_files_and_other_runs(tiny_settings, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(AbsahubError, match=r"README\.md exists"):
        absahub.train("lstm", "sample-cafes", tmp_path, settings=tiny_settings)
    assert [file.name for file in tmp_path.iterdir()] == ["README.md"]

    other = RunFolder(tmp_path / "busy")
    other.lock()
    with pytest.raises(AbsahubError, match="Another process is writing"):
        absahub.train("lstm", "sample-cafes", other.folder, settings=tiny_settings, overwrite=True)


def test_training_from_a_checkpoint(checkpoint, tmp_path, cli):
    lines = [f"soup number {n},soup,{n % 5 + 1} stars" for n in range(50)]
    (tmp_path / "stars.csv").write_text("\n".join(["Review,Thing,Stars", *lines]))
    command = [
        "train",
        "--from-checkpoint",
        checkpoint,
        "--epochs",
        1,
        "--set",
        "learning_rate=1e-9",
    ]
    stars = [
        "--dataset",
        tmp_path / "stars.csv",
        "--column",
        "aspect=Thing",
        "--column",
        "label=Stars",
    ]

    status, _, errors = cli(*command, *stars, "--output-dir", tmp_path / "a")
    assert status == 2
    assert all(word in errors for word in ("'neutral'", "'5 stars'", "--new-head"))
    assert cli(*command, *stars, "--output-dir", tmp_path / "a", "--new-head")[0] == 0
    assert cli(*command, "--dataset", "sample-hotels", "--output-dir", tmp_path / "b")[0] == 0

    old, new_head, same_head = map(load_model, (checkpoint, tmp_path / "a", tmp_path / "b"))
    assert new_head.config.label_names == [f"{n} stars" for n in range(1, 6)]
    assert torch.allclose(new_head.mix.weight, old.mix.weight, atol=1e-6)
    assert torch.allclose(same_head.classifier.weight, old.classifier.weight, atol=1e-6)
