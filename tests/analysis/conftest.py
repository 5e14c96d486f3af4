import copy

import pytest
from table_model import GERMAN, OPINIONS, REQUESTS, TableReader, opinions_in

from absahub.inference.pipelines import load_predictor
from absahub.inference.processes import join_processes


@pytest.fixture(scope="module")
def read():
    """The texts that the models were given. They answer from the tables of `table_model`."""
    texts = []

    def load(checkpoint, options):
        def pipeline(batch):
            texts.extend(batch)
            known = OPINIONS | REQUESTS if checkpoint == "ready-small" else GERMAN
            return [list(opinions_in(text, known)) for text in batch]

        join_processes()  # as loading a real one does
        predictor = copy.copy(load_predictor("ready-small", options))
        predictor.pipeline = pipeline
        return predictor

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("absahub.inference.pipelines.load_predictor", load)
        patch.setattr("absahub.analysis.reviews.ReadyReader", TableReader)
        yield texts


@pytest.fixture(autouse=True)
def no_full_collection(monkeypatch):
    """statsmodels runs one for each Holm correction, which is slow once torch is loaded."""
    monkeypatch.setattr("gc.collect", lambda: 0)
