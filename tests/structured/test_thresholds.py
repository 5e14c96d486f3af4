"""Training chooses the threshold on validation data, and the checkpoint keeps it."""

import pytest

import absahub
from absahub.evaluation.data import Data
from absahub.modeling import load_model


def train(folder, encoder, **own):
    settings = {"lstm_size": 32, "lstm_layers": 1, "slot_size": 32, "head_learning_rate": 1e-2}
    settings |= {"encoder": encoder, "layout": "paired", "epochs": 10, "batch_size": 4}
    settings |= {"dropout": 0, "word_dropout": 0, "learning_rate": 3e-3}
    return absahub.train("opinion-slots", "sample-cafes", folder, settings=settings | own)


def test_the_saved_threshold_is_the_best_for_the_kept_epoch(tmp_path, tiny_encoder):
    result = train(tmp_path, tiny_encoder)
    model, data = load_model(tmp_path), Data.load("sample-cafes", "structured", None)
    saved, sentences = model.processor.threshold, data.splits["validation"]
    scores = {}
    for model.processor.threshold in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        predicted = model.predict(model.processor.encode(sentences))
        metrics = data.task.score(sentences, predicted, model.config).metrics
        scores[model.processor.threshold] = metrics["sf1"]
    assert len(set(scores.values())) > 2
    assert scores[saved] == max(scores.values()) == pytest.approx(result.validation_metrics["sf1"])
    assert model.config.threshold == saved


def test_a_threshold_that_the_user_sets_stays(tmp_path, tiny_encoder):
    train(tmp_path, tiny_encoder, threshold=0.33, epochs=1)
    assert load_model(tmp_path).processor.threshold == 0.33
