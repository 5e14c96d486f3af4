import hashlib
import threading
from types import SimpleNamespace

import pytest

from absahub.dataset_scripts import CORPORA, load_corpus
from absahub.dataset_scripts.corpora import reading
from absahub.dataset_scripts.corpora.declared import CorpusFile
from absahub.errors import AbsahubError

BODY = b"the pinned content"
FILE = CorpusFile("train", "own/repo", "c0ffee", "a/b.xml", hashlib.sha256(BODY).hexdigest(), 18)
GOOD = 200, {}, BODY


@pytest.fixture
def upstream(serve, monkeypatch, tmp_path):
    """A list of answers to give, and the paths asked for. None stands for a stall."""
    answers, asked, finished = [], [], threading.Event()

    def answer(path):
        asked.append(path)
        if (given := answers.pop(0)) is None:
            finished.wait(30)
        return given or (500, {}, b"")

    monkeypatch.setattr(reading, "UPSTREAM", serve(answer))
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.delenv("ABSAHUB_CORPORA", raising=False)
    monkeypatch.setenv("ABSAHUB_CACHE", str(tmp_path / "cache"))
    yield answers, asked
    finished.set()


def fetch():
    return reading.fetch(CORPORA["rest14"], FILE)


def test_a_file_is_downloaded_once_and_again_if_the_cache_is_spoilt(upstream):
    answers, asked = upstream
    answers += [GOOD, GOOD]
    assert fetch().read_bytes() == fetch().read_bytes() == BODY
    assert asked == ["/own/repo/c0ffee/a/b.xml"]
    fetch().write_bytes(b"spoilt")
    assert fetch().read_bytes() == BODY


def test_a_busy_server_and_a_cut_transfer_are_retried(upstream):
    upstream[0].extend([(503, {}, b""), (200, {"Content-Length": 18}, BODY[:5]), GOOD])
    assert fetch().read_bytes() == BODY


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([(200, {}, b"other content")] * 3, "does not match the known hash"),
        ([(404, {}, b"")] * 3, "404"),
        ([None], "timed out"),
    ],
)
def test_a_failed_download_leaves_nothing(upstream, monkeypatch, tmp_path, answers, cause):
    if answers == [None]:
        monkeypatch.setattr(reading, "TIMEOUT_SECONDS", 0.2)
        monkeypatch.setattr(reading, "RETRIES", 0)
    upstream[0].extend(answers)
    with pytest.raises(AbsahubError, match=f"{cause}.*ABSAHUB_CORPORA"):
        fetch()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_mirror_is_checked_and_replaces_the_network(upstream, monkeypatch, write, tmp_path):
    monkeypatch.setenv("ABSAHUB_CORPORA", str(tmp_path))
    with pytest.raises(AbsahubError, match="mirror, but it lacks"):
        fetch()
    assert write("own/repo/a/b.xml", BODY.decode()) == fetch()
    write("own/repo/a/b.xml", "changed")
    with pytest.raises(AbsahubError, match="SHA-256"):
        fetch()
    assert not upstream[1]


@pytest.mark.parametrize("name", ["mpqa", "darmstadt_unis"])
def test_licensed_corpora_are_never_downloaded(upstream, name):
    with pytest.raises(AbsahubError, match=r"needs a licence.*folder of train\.json"):
        load_corpus(name)
    assert not upstream[1]
