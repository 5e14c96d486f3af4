"""Full disks, damaged files and slips of the hand end in one line that says what to do."""

import json
import os
import re
import resource
import shlex
import shutil
from contextlib import contextmanager

import pytest
from interruptions import stopped_at_message

import absahub
from absahub.store.jobs import JobFolder


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small(tiny_encoder):
    return ["--vectors", tiny_encoder, "--epochs", 1]


@pytest.fixture
def train(small):
    return ["train", "--model", "lstm", "--dataset", "sample-cafes", "--output-dir", "run", *small]


@pytest.fixture
def reviews(tmp_path):
    (tmp_path / "in.csv").write_text("text,aspect\n" + "Nice tea.,tea\n" * 50)
    return tmp_path / "in.csv"


@contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_no_room_names_the_file(cli, train, checkpoint, reviews):
    with files_up_to(200_000):
        status, _, errors = cli(*train)
    assert status == 2 and "Error: run/.training/state.pt: File too large" in errors
    with files_up_to(2000):
        status, _, errors = cli("predict", checkpoint, reviews, "--output", "out.csv")
    assert status == 2 and re.search(r"Error: out\.csv\S*: File too large", errors)
    assert cli("predict", checkpoint, reviews, "--output", "out.csv")[0] == 0


def test_a_damaged_state_is_named_and_its_remedy_works(cli, train, small, tmp_path):
    with stopped_at_message("Epoch"):
        absahub.train("lstm", "sample-cafes", "run", settings={"vectors": small[1], "epochs": 2})
    train += ["--epochs", 2]
    for name, size in (("state.pt", 5000), ("state.pt", 0), ("run.json", 0)):
        os.truncate(f"run/.training/{name}", size)
        status, _, errors = cli(*train, "--resume")
        assert status == 2 and re.search(f"{name} is damaged.*delete run/.training", errors)
    shutil.rmtree("run/.training")
    before = os.umask(0o027)
    try:
        assert cli(*train, "--resume")[0] == 0
    finally:
        os.umask(before)
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "run").iterdir()} == {0o640}


@pytest.mark.parametrize(
    "name", ["tokenizer.json", "tokenizer_config.json", "processor_config.json", "config.json"]
)
def test_a_checkpoints_damaged_file_is_named(cli, checkpoint, reviews, name):
    shutil.copytree(checkpoint, "copy")
    os.truncate(f"copy/{name}", 40)
    status, _, errors = cli("predict", "copy", reviews)
    assert status == 2 and f"copy/{name}" in errors


def test_a_mistyped_checkpoint(cli, tmp_path, reviews):
    (tmp_path / "runs/tagger").mkdir(parents=True)
    status, _, errors = cli("predict", "runs/taggr", reviews)
    assert status == 2 and "no such folder. Did you mean runs/tagger?" in errors


def test_a_job_whose_input_grew_runs_again(cli, checkpoint, reviews, tmp_path, monkeypatch):
    command, record = ("predict", checkpoint, reviews, "--output", "out.jsonl"), JobFolder.record

    def append(*arguments):
        record(*arguments)
        reviews.write_text("text,aspect\n" + "Nice tea.,tea\n" * 51)

    with monkeypatch.context() as patch:
        patch.setattr(JobFolder, "record", append)
        assert "Run the job again" in cli(*command)[2]
    assert cli(*command)[0] == 0
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 51


def test_predict_follows_an_ordinal_and_an_encoding(cli, checkpoint, reviews):
    reviews.write_bytes("text,span,ordinal,From\nСуп и Суп,Суп,1,Аня".encode("cp1251"))
    row = json.loads(cli("predict", checkpoint, reviews, "--encoding", "cp1251")[1])
    assert (row["start"], row["end"], row["From"], row["status"]) == (6, 9, "Аня", "ok")


def test_a_sweep_over_finished_runs(cli, small, tmp_path):
    sweep = ["benchmark", "--models", "context-avg", "--datasets", "sample-cafes", "--shard=1/2"]
    assert cli(*sweep, *small)[0] == 0
    assert "kept no checkpoint" in cli(*sweep, *small, "--keep-checkpoints")[2]
    assert cli(*sweep, *small, "--batch-size", 3)[0] == 1
    assert [file.name for file in tmp_path.glob("runs/*/*/*/*")] == ["result.json"]


def test_the_cards_command_reads_the_file_as_training_did(cli, small, tiny_encoder, tmp_path):
    rows = [f"Суп {n} is {mood}.,Суп,{mood}" for n in range(9) for mood in ("good", "bad")]
    (tmp_path / "own.csv").write_bytes("\n".join(["note,feature,mood", *rows]).encode("cp1251"))
    named = [f"--column={pair}" for pair in ("text=note", "aspect=feature", "label=mood")]
    data = ["--dataset", "own.csv", "--encoding", "cp1251", *named]
    assert cli("train", "--model", "context-avg", *data, *small, "--output-dir", "run")[0] == 0
    card = (tmp_path / "run/README.md").read_text()
    command = re.search(r"absahub (train --.*?rerun)", card, re.DOTALL)[1].replace("\\\n", "")
    (tmp_path / tiny_encoder.name).symlink_to(tiny_encoder)
    assert cli(*shlex.split(command))[0] == 0
    assert absahub.read_result("rerun").predictions == absahub.read_result("run").predictions
    assert cli("evaluate", "run", *data)[0] == 0
