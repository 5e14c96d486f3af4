"""Stopping, resuming, sharing among processes, and never overwriting."""

import json
import random
import shutil
import signal
import subprocess
import sys

import pytest
from filelock import FileLock
from interruptions import stopped_at_message
from processes import two_processes

import absahub
from absahub import AbsahubError
from absahub.inference.chunks import CHUNK_ROWS
from absahub.store.jobs import JobFolder

ROWS = 4 * CHUNK_ROWS + 7

KILLED_AFTER_TWO_CHUNKS = """
import os, signal, sys
import absahub
from absahub.store.jobs import JobFolder

def record(self, outcomes, record=JobFolder.record, calls=[]):
    record(self, outcomes)
    calls.append(1)
    if len(calls) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

JobFolder.record = record
absahub.predict(*sys.argv[1:])
"""


@pytest.fixture
def file(write_csv):
    rng, words = random.Random(0), ["the", "soup", "was", "great", "cold", "bread"]
    texts = (" ".join(rng.choices(words, k=rng.randint(0, 9))) for _ in range(ROWS))
    return write_csv(("id", "text", "aspect"), *((n, t, "soup") for n, t in enumerate(texts)))


@pytest.fixture
def stopped(classifier, file, tmp_path, monkeypatch):
    """The output of a job that was interrupted after its first chunk."""

    def record(self, outcomes, record=JobFolder.record):
        record(self, outcomes)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(JobFolder, "record", record)
        absahub.predict(classifier, file, tmp_path / "out.csv")
    return tmp_path / "out.csv"


def test_killed_then_finished_by_two_processes_is_the_same_bytes(
    classifier, file, tmp_path, read_csv
):
    output, whole = tmp_path / "out.csv", tmp_path / "whole.csv"
    statuses = absahub.predict(classifier, file, whole)
    assert statuses.keys() == {"ok", "not_found", "blank_text"}
    assert [row["id"] for row in read_csv(whole)] == [str(n) for n in range(ROWS)]

    command = [sys.executable, "-c", KILLED_AFTER_TWO_CHUNKS, classifier, file, output]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert not output.exists()
    with (tmp_path / "out.csv.unfinished" / "journal.jsonl").open("a") as journal:
        journal.write('[{"status": "o')  # as if the kill had come in mid-line

    done = two_processes("-m", "absahub", "predict", classifier, file, "--output", output)
    assert done.stderr.count("Going on after 1,02") == 1
    # Two processes get through the three chunks that are left in two turns.
    assert done.stderr.count(f"of {ROWS:,} rows") - done.stderr.count("Going on") == 1
    assert output.read_bytes() == whole.read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv", "whole.csv"]


def test_a_stopped_job_is_not_mixed_with_another(classifier, checkpoint, file, stopped, read_csv):
    with pytest.raises(AbsahubError, match="differs in its checkpoint"):
        absahub.predict(checkpoint, file, stopped)
    with pytest.raises(AbsahubError, match="differs in its options"):
        absahub.predict(classifier, file, stopped, columns={"aspect": "id"})
    file.write_text("text,aspect\nThe soup was cold.,soup\n")
    with pytest.raises(AbsahubError, match="differs in its input file"):
        absahub.predict(classifier, file, stopped)
    absahub.predict(classifier, file, stopped, overwrite=True)
    assert [row["label"] for row in read_csv(stopped)] == ["negative"]


def test_nor_with_another_runtime_or_processor(tagger, file, tmp_path):
    copy = shutil.copytree(tagger, tmp_path / "tagger")
    with stopped_at_message(f"of {ROWS:,} rows"):
        absahub.predict(copy, file, tmp_path / "out.csv", runtime="torch")
    with pytest.raises(AbsahubError, match="runtime was torch, now int8"):
        absahub.predict(copy, file, tmp_path / "out.csv", runtime="int8")
    saved = json.loads((copy / "processor_config.json").read_bytes())
    (copy / "processor_config.json").write_text(json.dumps(saved | {"max_tokens": 8}))
    with pytest.raises(AbsahubError, match="differs in its processor"):
        absahub.predict(copy, file, tmp_path / "out.csv", runtime="torch")


def test_a_busy_or_newer_journal_is_refused(classifier, file, stopped):
    work = stopped.with_name("out.csv.unfinished")
    with FileLock(work / "lock"), pytest.raises(AbsahubError, match="Another process"):
        absahub.predict(classifier, file, stopped)
    (work / "plan.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(AbsahubError, match="Upgrade absahub"):
        absahub.predict(classifier, file, stopped)


def test_nothing_is_overwritten_unasked(classifier, write_csv, tmp_path):
    file, output = write_csv(("text", "aspect"), ("soup", "soup")), tmp_path / "out.jsonl"
    output.write_text("mine")
    with pytest.raises(AbsahubError, match="--overwrite"):
        absahub.predict(classifier, file, output)
    assert output.read_text() == "mine"
    assert absahub.predict(classifier, file, output, overwrite=True) == {"ok": 1}
    assert json.loads(output.read_text())["text"] == "soup"

    (tmp_path / "link.csv").symlink_to(file)
    for same in (file, tmp_path / "link.csv"):
        with pytest.raises(AbsahubError, match="is the input file"):
            absahub.predict(classifier, file, same, overwrite=True)


@pytest.mark.parametrize(("name", "message"), [("in.csv", "changed while"), ("out.csv", "exists")])
def test_files_that_change_during_the_job(
    classifier, write_csv, tmp_path, monkeypatch, name, message
):
    def record(self, outcomes, record=JobFolder.record):
        record(self, outcomes)
        (tmp_path / name).write_text("mine")

    monkeypatch.setattr(JobFolder, "record", record)
    file = write_csv(("text", "aspect"), ("soup", "soup"))
    with pytest.raises(AbsahubError, match=message):
        absahub.predict(classifier, file, tmp_path / "out.csv")
    assert (tmp_path / name).read_text() == "mine"
