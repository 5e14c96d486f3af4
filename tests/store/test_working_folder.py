from pathlib import Path

import pytest
from filelock import FileLock

from absahub import AbsahubError
from absahub.store.jobs import JobFolder


def run(folder, text):
    files = [folder / "a.csv", folder / "b.csv"]
    outputs = JobFolder(folder / "job.unfinished", files, [], overwrite=False)
    try:
        outputs.check_outputs()
        outputs.claim({"input file": "same"})
        if not outputs.count_recorded():
            outputs.record([{"status": "ok"}])
        staged = outputs.stage()
        for file in files:
            (staged / file.name).write_text(text + file.name)
        outputs.publish()
    finally:
        outputs.release()


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    def replace(self, target, replace=Path.replace):
        if target.name == "b.csv":
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        run(tmp_path, "first ")
    return tmp_path


def test_a_job_stopped_between_its_renames_finishes(stopped):
    assert (stopped / "a.csv").exists()
    run(stopped, "second ")
    written = {file.name: file.read_text() for file in stopped.iterdir()}
    assert written == {"a.csv": "second a.csv", "b.csv": "second b.csv"}


def test_but_not_over_a_file_that_was_edited_since(stopped):
    (stopped / "a.csv").write_text("mine")
    with pytest.raises(AbsahubError, match=r"a\.csv exists"):
        run(stopped, "second ")


def test_a_process_that_leaves_spares_the_files_of_the_next(tmp_path, monkeypatch):
    leaving, arriving = JobFolder(tmp_path / "job"), JobFolder(tmp_path / "job")
    leaving.claim({"input file": "first"})

    def release_and_be_overtaken(lock, release=FileLock.release, **options):
        monkeypatch.undo()
        release(lock, **options)
        arriving.claim({"input file": "second"})

    monkeypatch.setattr(FileLock, "release", release_and_be_overtaken)
    leaving.release()
    arriving.record([{"status": "ok"}])
    assert arriving.stopped_identity() == {"input file": "second"}
    with pytest.raises(AbsahubError, match="Another process"):
        JobFolder(tmp_path / "job").lock()
