"""Several machines share one analysis."""

import json
import shutil

import pytest

import absahub
from absahub import AbsahubError
from absahub.analysis import extraction
from absahub.inference import chunks
from absahub.store.jobs import JobFolder

NOUNS, ADJECTIVES = ("soup", "bread", "room"), ("great", "fine", "cold", "cold", "great")


@pytest.fixture
def file(write_csv, monkeypatch):
    """Eight chunks, the last of them short."""
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 4)
    texts = [f"The {NOUNS[n % 3]} was {ADJECTIVES[n % 5]}." if n != 9 else " " for n in range(30)]
    return write_csv(("id", "text"), *enumerate(texts))


@pytest.fixture
def shards(tagger, file, tmp_path):
    return [absahub.analyze(tagger, file, tmp_path / "out", shard=(i, 2)).report for i in (1, 2)]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize("count", [3, 9])
def test_merged_shards_give_the_same_files(cli, tagger, file, tmp_path, monkeypatch, count):
    absahub.analyze(tagger, file, tmp_path / "whole")
    for index in range(1, count + 1):
        own = tmp_path / f"machine-{index}"
        assert (
            cli("analyze", tagger, file, "--output-dir", own, "--shard", f"{index}/{count}")[0] == 0
        )
        shutil.copytree(own, tmp_path / "merged", dirs_exist_ok=True)
    monkeypatch.setattr(extraction, "extract", lambda *_: pytest.fail("a review was read again"))
    assert absahub.analyze(tagger, file, tmp_path / "merged").statuses == {
        "ok": 29,
        "blank_text": 1,
    }
    assert contents(tmp_path / "merged") == contents(tmp_path / "whole")


def test_a_stopped_shard_goes_on(tagger, file, shards, tmp_path, monkeypatch):
    def record(self, outcomes, record=JobFolder.record):
        record(self, outcomes)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(JobFolder, "record", record)
        absahub.analyze(tagger, file, tmp_path / "again", shard=(2, 2))
    resumed = absahub.analyze(tagger, file, tmp_path / "again", shard=(2, 2))
    assert resumed.report.read_bytes() == shards[1].read_bytes()


def test_a_missing_damaged_or_newer_shard_is_named(tagger, file, shards, tmp_path):
    whole = shards[1].read_bytes()
    newer = json.dumps({"format_version": 99}).encode()
    for content, message in [(whole[:-9], "cut off"), (b"", "cut off"), (newer, "Upgrade")]:
        shards[1].write_bytes(content)
        with pytest.raises(AbsahubError, match=rf"2-of-2\.jsonl.*{message}"):
            absahub.analyze(tagger, file, tmp_path / "out")
    shutil.copy(shards[0], shards[1])
    with pytest.raises(AbsahubError, match="lacks the shard 2/2"):
        absahub.analyze(tagger, file, tmp_path / "out")


def test_shards_of_different_runtimes_are_not_merged(tagger, file, shards, tmp_path):
    absahub.analyze(
        tagger, file, tmp_path / "out", shard=(2, 2), runtime="openvino", overwrite=True
    )
    with pytest.raises(AbsahubError, match=r"1-of-2\.jsonl: torch, 2-of-2\.jsonl: openvino"):
        absahub.analyze(tagger, file, tmp_path / "out")


def test_stored_opinions_are_not_those_of_another_runtime(tagger, file, tmp_path):
    def rows_read(**options):
        counts, options["group_by"] = [], ["id", "text"]
        absahub.analyze(
            tagger, file, tmp_path, on_progress=lambda n, _: counts.append(n), **options
        )
        return max(counts, default=0)

    assert [rows_read(), rows_read(), rows_read(runtime="openvino")] == [29, 0, 29]


def test_another_jobs_shards_are_not_merged(tagger, file, shards, tmp_path):
    file.write_text("text\nThe soup was cold.\n")
    with pytest.raises(AbsahubError, match="differs in its input file"):
        absahub.analyze(tagger, file, tmp_path / "out")
    assert absahub.analyze(tagger, file, tmp_path / "out", overwrite=True).statuses == {"ok": 1}


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1/0", "half"])
def test_a_shard_that_cannot_be_is_refused(cli, tagger, file, tmp_path, shard):
    status, _, errors = cli("analyze", tagger, file, "--output-dir", tmp_path, "--shard", shard)
    assert (status, shard in errors) == (2, True)
