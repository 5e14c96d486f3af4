"""`absahub evaluate --chat`, against a server with set replies, and against a real one."""

import json
import socket
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import absahub
from absahub import AbsahubError
from absahub.evaluation import chat
from absahub.ranking import rank

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server():
    """It gives its `replies` in turn, fails when they run out, and keeps the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append(body | {"key": self.headers["Authorization"]})
            self.send_response(200 if served.replies else 503)
            self.end_headers()
            message = {"role": "assistant", "content": served.replies and served.replies.pop(0)}
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.replies, served.requests = [], []
        served.url = f"http://127.0.0.1:{served.server_port}/v1"
        Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture
def aspects(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSAHUB_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "data").mkdir()
    for split, rows in {
        "train": ["Fine tea.,tea,positive", "Bad jam.,jam,negative"],
        "validation": ["Nice bun.,bun,positive"],
        "test": ["Cold soup.,soup,negative", "Kind staff.,staff,positive"],
    }.items():
        (folder / f"{split}.csv").write_text("\n".join(["text,aspect,label", *rows]))
    return folder


def test_a_stopped_run_goes_on_and_a_malformed_reply_is_wrong(
    cli, server, aspects, tmp_path, monkeypatch
):
    monkeypatch.setenv("ABSAHUB_CHAT_KEY", "s3cret")
    command = "evaluate", "--chat", "m", "--base-url", server.url, "--dataset", aspects
    command += "--shots", 2, "--output-dir", tmp_path / "run"
    server.replies = ["<think>positive?</think> **Negative.**"]
    status, _, said = cli(*command)
    assert (status, "did not answer" in said) == (2, True)
    server.replies = ["Sorry, I cannot tell."]
    assert cli(*command)[0] == 0

    result = absahub.read_result(tmp_path / "run")
    assert (result.metrics["accuracy"], result.details["malformed"]) == (0.5, 1)
    assert [message["content"] for message in server.requests[-1]["messages"]] == [
        result.details["origin"]["prompt"],
        *("Text: Fine tea.\nAspect: tea", "positive", "Text: Bad jam.\nAspect: jam", "negative"),
        "Text: Kind staff.\nAspect: staff",
    ]
    assert [request["key"] for request in server.requests] == ["Bearer s3cret"] * 3
    assert not any(b"s3cret" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    assert rank([tmp_path / "run"]).methods == ["m"]


def test_another_server_never_gets_the_hubs_token(server, aspects, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_mine")
    server.replies = ["negative", "positive"]
    assert absahub.evaluate_chat("m", aspects, base_url=server.url).metrics["accuracy"] == 1
    assert {request["key"] for request in server.requests} == {"Bearer none"}
    with pytest.raises(AbsahubError, match="--base-url must be"):
        absahub.evaluate_chat("m", aspects, base_url=server.url.removeprefix("http://"))


@pytest.fixture
def files(tmp_path):
    lines = {
        "triplet": "Cold soup .####[([1], [0], 'NEG')]\n",
        "quad": "Cold soup .####[['soup', 'food', 'negative', 'Cold']]\n"
        "Very kind .####[['NULL', 'service', 'positive', 'kind']]\n",
        "themes": "Slow but cheap.####[['speed', 'negative']]\n",
    }
    for task, text in lines.items():
        (tmp_path / f"{task}.txt").write_text(text)
    return {task: tmp_path / f"{task}.txt" for task in lines}


def test_triplets_quads_and_themes(server, files):
    triplet = {"target": "soup", "expression": "Cold", "polarity": "negative"}
    server.replies = [f"Here you are: {json.dumps([triplet, triplet | {'expression': 'cold'}])}"]
    result = absahub.evaluate_chat("m", files["triplet"], base_url=server.url)
    assert result.metrics["triplet_f1"] == pytest.approx(2 / 3)

    right = triplet | {"polarity": "NEG", "category": "food"}
    server.replies = [f"```json\n{json.dumps([right, right | {'target': 'broth'}])}\n```", "[{}]"]
    result = absahub.evaluate_chat("m", files["quad"], base_url=server.url)
    assert (result.metrics["quad_f1"], result.details["malformed"]) == (0.5, 1)
    assert '["food", "service"]' in result.details["origin"]["prompt"]

    themes = [{"theme": theme, "polarity": "Negative"} for theme in ("speed", "unasked")]
    server.replies = [json.dumps(themes)]
    result = absahub.evaluate_chat("m", files["themes"], base_url=server.url)
    assert result.metrics["theme_f1"] == pytest.approx(2 / 3)


def test_the_examples_of_a_list_are_answers_that_would_score_full_marks(server, files, tmp_path):
    (folder := tmp_path / "quads").mkdir()
    for split in ("train", "validation", "test"):
        (folder / f"{split}.txt").write_text(files["quad"].read_text().replace(" .", f" {split} ."))
    server.replies = ["[]", "[]"]
    absahub.evaluate_chat("m", folder, base_url=server.url, shots=2)
    _, *examples, _ = (message["content"] for message in server.requests[0]["messages"])
    assert examples[::2] == ["Text: Cold soup train .", "Text: Very kind train ."]
    server.replies = examples[1::2]
    assert absahub.evaluate_chat("copy", folder, base_url=server.url).metrics["quad_f1"] == 1


@pytest.mark.slow
def test_against_transformers_serve(aspects, files, tmp_path, monkeypatch):
    monkeypatch.setitem(chat._DECODING, "max_tokens", 8)  # so small a model would ramble on
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMOL]
    command += ["--host", address[0], "--port", str(address[1]), "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            while "Uvicorn running" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            url = "http://{}:{}/v1".format(*address)
            result = absahub.evaluate_chat(SMOL, aspects, base_url=url, shots=2)
            others = [absahub.evaluate_chat(SMOL, file, base_url=url) for file in files.values()]
        finally:
            process.kill()
    assert (result.details["replies"], result.details["malformed"]) == (2, 0)
    assert {r.task: r.details["replies"] for r in others} == {"triplet": 1, "quad": 2, "themes": 1}
