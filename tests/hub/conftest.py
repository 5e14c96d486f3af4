import shutil
import socket
import time

import pytest
from hub_stand_in import TOKEN, StandIn
from huggingface_hub import constants, hf_api


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in Hub, at which this process's real client points. Nothing else can be reached."""
    home, resolve = tmp_path / "hf-home", socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1", f"A test tried to reach {host}"
        return resolve(host, *arguments, **options)

    with StandIn() as server:
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN_PATH": str(home / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", server.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # it keeps its first endpoint
        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
        for name, value in {  # for child processes
            "HF_ENDPOINT": server.url,
            "HF_HOME": str(home),
            "HF_TOKEN": TOKEN,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        for name in ("HUGGING_FACE_HUB_TOKEN", "HF_HUB_CACHE", "HF_DATASETS_CACHE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.chdir(tmp_path)
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, recorded in place of being waited."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def run(checkpoint, tmp_path):
    """A copy of the tiny checkpoint, free to change."""
    return shutil.copytree(checkpoint, tmp_path / "run")


@pytest.fixture
def tiny_options(tiny_settings):
    return [part for name, value in tiny_settings.items() for part in ("--set", f"{name}={value}")]
