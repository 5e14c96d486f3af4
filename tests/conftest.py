import logging
import os
import sys
from pathlib import Path

import absl.logging
import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")

# OpenVINO imports absl, whose handler closes its stream when a Gradio server resets logging.
# Left alone, that stream is pytest's capture file, and every later test of the process fails.
absl.logging.get_absl_handler().python_handler.setStream(sys.__stderr__)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["ABSAHUB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def _folder_named_by(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is unset, and its data cannot be shipped with the project")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def corpora():
    return _folder_named_by("ABSAHUB_CORPORA")


@pytest.fixture(scope="session")
def oracles():
    return _folder_named_by("ABSAHUB_ORACLES")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `absahub ...` in this process, and return its exit status, stdout and stderr."""
    from absahub.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["absahub", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    # The command line sets up logging for its process, which later tests must not inherit.
    logger = logging.getLogger("absahub")
    level, handlers, propagate = logger.level, logger.handlers, logger.propagate
    yield run
    logger.setLevel(level)
    logger.handlers, logger.propagate = handlers, propagate


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a tiny random BERT, for `encoder` or `vectors`."""
    from absahub.contract.stand_ins import make_encoder

    return make_encoder(tmp_path_factory.mktemp("parts") / "tiny-bert")


@pytest.fixture(scope="session")
def tiny_settings(tiny_encoder):
    """Settings under which a word-vector method trains on the sample in a moment."""
    return {"vectors": str(tiny_encoder), "hidden_size": 8, "epochs": 2}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, tiny_settings):
    """A finished run of a tiny atae-lstm on sample-cafes. Copy it before changing it."""
    import absahub

    folder = tmp_path_factory.mktemp("runs") / "atae-lstm"
    absahub.train("atae-lstm", "sample-cafes", folder, settings=tiny_settings)
    return folder
