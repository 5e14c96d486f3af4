"""Named variants, files of settings, transfer, few shots, and data that is in memory."""

import json
import shutil

import pytest
from datasets import ClassLabel, Dataset, DatasetDict

import absahub
from absahub import AbsahubError
from absahub.dataset_scripts import load_corpus
from absahub.evaluation.data import Data, sampled
from absahub.ranking import rank
from absahub.training.settings import settings_by_method
from absahub.training.trainer import Trainer

CAFES, HOTELS = "sample-cafes", "sample-hotels"


@pytest.fixture
def sweep(cli, tiny_encoder, tmp_path):
    def run(*options, models="context-avg", datasets=CAFES):
        fixed = ["--vectors", tiny_encoder, "--epochs", 1, "--output-dir", tmp_path / "runs"]
        return cli("benchmark", "--models", models, "--datasets", datasets, *fixed, *options)

    return run


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr("absahub.ranking.report.files.MAX_DRAWN", 0)  # tests/ranking draws them


def test_named_variants_live_side_by_side(sweep, tmp_path):
    assert sweep()[0] == 0
    status, _, errors = sweep("--set", "dropout=0")
    assert (status, "give this one a --name" in errors) == (1, True)
    assert sweep("--set", "dropout=0", "--name", "w/o ../dropout")[0] == 0
    status, _, errors = sweep("--set", "dropout=0", "--name", "w o dropout")
    assert (status, "--name was w/o ../dropout, now w o dropout" in errors) == (1, True)
    folders = sorted(path.name for path in (tmp_path / "runs" / CAFES).iterdir())
    assert folders == ["context-avg", "context-avg+w-o-dropout"]
    cells = [(cell.method, cell.variant) for cell in rank([tmp_path / "runs"]).cells]
    assert cells == [("context-avg", "context-avg"), ("context-avg", "w/o ../dropout")]


def test_a_sweep_can_show_only_validation_scores(sweep, tmp_path):
    _, printed, _ = sweep("--split", "validation")
    result = absahub.read_result(tmp_path / "runs" / CAFES / "context-avg/seed-1")
    assert f"{100 * result.validation_metrics['macro_f1']:.2f}" in printed
    assert f"{100 * result.metrics['macro_f1']:.2f}" not in printed
    assert [path.name for path in tmp_path.glob("runs/report*")] == ["report-validation"]


def test_a_searchs_settings_are_for_its_method_and_options_change_them(sweep, tmp_path):
    own = {"format_version": 1, "method": "lstm", "settings": {"hidden_size": 6, "epochs": 9}}
    (tmp_path / "best.json").write_text(json.dumps(own))
    (tmp_path / "all.json").write_text('{"dropout": 0.25, "hidden_size": 4}', encoding="utf-16")
    files = ["--settings", tmp_path / "best.json", "--settings", tmp_path / "all.json"]
    assert sweep(*files, models="lstm,gru")[0] == 0
    lstm, gru = (
        absahub.read_result(tmp_path / "runs" / CAFES / method / "seed-1").settings
        for method in ("lstm", "gru")
    )
    assert (lstm["hidden_size"], lstm["epochs"], lstm["dropout"]) == (6, 1, 0.25)
    assert (gru["hidden_size"], gru["dropout"]) == (4, 0.25)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dropout: 0.1", "is not a JSON object"),
        ("[1]", "holds no object of settings"),
        ('{"epochs": 1, "epochs": 2}', "gives epochs twice"),
        ('{"dropout": 0.2}', "Both .* give dropout"),
        ('{"method": "", "settings": {"dropout": 0.2}}', "Both .* give dropout"),
        ('{"format_version": 99, "settings": {}}', "Upgrade absahub"),
        ('{"method": "gru", "settings": {}}', "settings for gru, which is not trained here"),
    ],
)
def test_a_doubtful_file_of_settings_is_refused(tmp_path, content, message):
    (tmp_path / "a.json").write_text('{"dropout": 0.1}')
    (tmp_path / "b.json").write_text(content)
    with pytest.raises(AbsahubError, match=message):
        settings_by_method([tmp_path / "a.json", tmp_path / "b.json"], ["lstm"])


def test_a_run_keeps_its_file_of_settings(tiny_settings, tmp_path):
    (file := tmp_path / "config.json").write_text(json.dumps(tiny_settings))
    with pytest.raises(AbsahubError, match="is the input file"):
        absahub.train("lstm", CAFES, tmp_path, settings_files=[file], overwrite=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "dropout=0.1", "--set", " dropout=0.2"], "dropout twice, as '0.1' and '0.2'"),
        (["--name", "//"], "with a letter or a digit"),
        (["--name", "a\nb"], "one line"),
        (["--shots", "8,0"], "from 1"),
        (["--shots", "10%"], "whole numbers"),
        (["--test-on", "rest41"], "rest14"),
        (["--test-on", "norec"], "same task"),
        (["--test-on", "mixed.csv"], "knows only"),
    ],
)
def test_a_mistake_stops_before_any_training(sweep, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mixed.csv").write_text("text,aspect,label\nHot soup,soup,mixed")
    status, _, errors = sweep(*options)
    assert (status, message in errors, (tmp_path / "runs").exists()) == (2, True, False)


@pytest.mark.parametrize("kept", [True, False])
def test_transfer_scores_what_evaluate_would_and_can_be_added_later(
    tiny_settings, checkpoint, tmp_path, monkeypatch, kept
):
    own = shutil.copytree(checkpoint, tmp_path / CAFES / "atae-lstm/seed-1")
    if not kept:
        (own / "config.json").unlink()
    before, fits, fit = (own / "result.json").read_bytes(), [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    both = [CAFES, HOTELS]
    for _ in range(2):
        done = absahub.benchmark(
            ["atae-lstm"], both, tmp_path, settings=tiny_settings, test_on=both
        )
    assert (len(fits), (own / "result.json").read_bytes()) == (2 - kept, before)
    assert not list(tmp_path.rglob(".training"))

    moved = done.transfers[tmp_path / HOTELS / f"atae-lstm+from-{CAFES}/seed-1"]
    alone = absahub.evaluate(checkpoint, HOTELS)
    assert (moved.predictions, moved.metrics) == (alone.predictions, alone.metrics)
    ranking = rank([tmp_path])
    assert ranking.methods == ["atae-lstm"]
    assert ranking.datasets == [CAFES, f"{CAFES} → {HOTELS}", f"{HOTELS} → {CAFES}", HOTELS]

    shutil.rmtree(own)
    other = absahub.benchmark(
        ["atae-lstm"], [CAFES], tmp_path, settings=tiny_settings | {"epochs": 1}, test_on=both
    )
    assert f"from-{CAFES}/seed-1 holds a finished run that differs" in other.failures[own]


@pytest.mark.parametrize("method", ["aspect-tagger", "opinion-slots"])
def test_models_that_find_spans_transfer_from_a_few_shots(tiny_encoder, tmp_path, method):
    options = {"shots": [8], "test_on": [HOTELS], "keep_checkpoints": True}
    settings = {"encoder": tiny_encoder, "epochs": 1}
    done = absahub.benchmark([method], [CAFES], tmp_path, settings=settings, **options)
    [own], [moved] = done.results, done.transfers.values()
    alone = absahub.evaluate(own, HOTELS)
    assert (moved.predictions, moved.f1_counts) == (alone.predictions, alone.f1_counts)
    assert rank([tmp_path]).datasets == [f"{CAFES} (8 shots)", f"{CAFES} → {HOTELS} (8 shots)"]


def test_samples_are_nested_follow_the_seed_and_miss_no_label():
    data = Data.load(CAFES, "aspect", None)

    def ids(size, seed):
        return {sentence["id"] for sentence in sampled(data, size, seed).splits["train"]}

    for seed in range(20):
        assert ids(3, seed) < ids(8, seed) < ids(32, seed) == ids(32, seed) != ids(32, seed + 1)
        few = sampled(data, 3, seed).splits
        assert {a["label"] for s in few["train"] for a in s["aspects"]} == {0, 1, 2}
        assert (len(few["train"]), few["test"]) == (3, data.splits["test"])


def test_shots_train_on_that_many_and_their_seeds_are_averaged(sweep, tmp_path, monkeypatch):
    sizes, fit = [], Trainer.fit

    def count(self, examples, *rest):
        sizes.append(len(examples))
        fit(self, examples, *rest)

    monkeypatch.setattr(Trainer, "fit", count)
    status, printed, errors = sweep("--shots", "8,32,5000,all", "--seeds", "1,2")
    whole = len(load_corpus(CAFES)["train"])
    assert (status, sizes) == (0, [8, 8, 32, 32, whole, whole])
    assert "5,000 shots means all" in errors
    assert "Learning curve" in printed
    cells = rank([tmp_path / "runs"]).cells
    assert {(c.variant, c.setup.shots, c.seeds) for c in cells} == {
        ("context-avg", shots, 2) for shots in (8, 32, None)
    }


def test_a_card_repeats_the_name_and_the_sample(tiny_settings, tmp_path):
    absahub.train("context-avg", CAFES, tmp_path, settings=tiny_settings, name="a b", shots=8)
    assert all(
        part in (tmp_path / "README.md").read_text() for part in ("--name 'a b'", "--shots 8")
    )
    assert absahub.evaluate(tmp_path, HOTELS).name == "a b"


def test_a_dataset_dict_trains_as_its_corpus_does(tiny_settings, checkpoint, tmp_path):
    found = absahub.train("atae-lstm", load_corpus(CAFES), tmp_path, settings=tiny_settings)
    same = {"metrics", "predictions", "labels", "data_fingerprint"}
    assert found.model_dump(include=same) == absahub.read_result(checkpoint).model_dump(
        include=same
    )
    assert found.dataset == "in-memory"
    with pytest.raises(AbsahubError, match="need names"):
        absahub.benchmark(["lstm"], [load_corpus(CAFES)], tmp_path)


@pytest.mark.parametrize("kind", ["structured", "tagging"])
def test_other_tasks_data_is_the_same_from_memory(kind):
    held = Data.load(load_corpus(CAFES, kind), kind, None)
    named = Data.load(CAFES, kind, None)
    assert (held.task, held.labels, held.splits) == (named.task, named.labels, named.splits)


def test_a_dataset_dict_may_be_flat_and_its_faults_are_named():
    rows = [
        {"review": f"The tea {n} is {word}", "aspect": "tea", "label": label}
        for n in range(10)
        for label, word in enumerate(["good", "bad"])
    ]
    flat = Dataset.from_list(rows).cast_column("label", ClassLabel(names=["yes", "no"]))
    splits = DatasetDict(train=flat.select(range(4, 20)), dev=flat.take(2), test=flat.select([3]))
    data = Data.load(splits, "aspect", {"text": "review"})
    assert (data.labels, len(data.splits["train"])) == (["yes", "no"], 16)
    assert data.splits["test"][0]["aspects"] == [{"start": 4, "end": 7, "label": 1}]
    with pytest.raises(AbsahubError, match=r"^in-memory/dev has no label column"):
        Data.load(splits.remove_columns("label"), "aspect", None)


def test_tensorboard_gets_each_epoch_the_test_scores_and_the_run(sweep, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert sweep("--tracker", "tensorboard", "--seeds", "3,4", "--name", "mine")[0] == 0
    for seed in (3, 4):
        folder = tmp_path / "runs" / CAFES / f"context-avg+mine/seed-{seed}"
        result, logs = absahub.read_result(folder), folder / "logs" / f"context-avg-{CAFES}"
        events = EventAccumulator(str(logs)).Reload()
        for tag, value in {
            "train/loss": result.history[0].loss,
            "validation/macro_f1": result.validation_metrics["macro_f1"],
            "test/macro_f1": result.metrics["macro_f1"],
        }.items():
            assert [(e.step, e.value) for e in events.Scalars(tag)] == [(1, pytest.approx(value))]
        config = next(logs.rglob("hparams.yml")).read_text().splitlines()
        assert {f"seed: {seed}", "name: mine", "epochs: 1"} <= set(config)
