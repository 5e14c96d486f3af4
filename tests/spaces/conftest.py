import numpy as np
import pytest

import absahub
from absahub.metrics.classification import confusion_matrix, summary
from absahub.store.results import read_result, write_result


@pytest.fixture(scope="package")
def results(tmp_path_factory, checkpoint):
    """Made-up runs on three corpora. Of 60 aspects, ian gets the most right and cnn the fewest."""
    folder, template = tmp_path_factory.mktemp("space") / "runs", read_result(checkpoint)
    gold = np.arange(60) % 3
    for lead, dataset in enumerate(["lap14", "mams", "rest14"]):
        for method, right, seconds in [("ian", 54, 4.0), ("lstm", 42, 2.0), ("cnn", 30, 1.0)]:
            predicted = np.where(np.arange(60) < right + lead, gold, (gold + 1) % 3)
            fields = {
                "method": method,
                "dataset": dataset,
                "metrics": summary(confusion_matrix(gold.tolist(), predicted.tolist(), 3)),
                "seconds_per_epoch": seconds,
                "checkpoint": f"owner/ian-{dataset}" if method == "ian" else None,
                "predictions": predicted.reshape(-1, 2).tolist(),
                "references": gold.reshape(-1, 2).tolist(),
            }
            write_result(template.model_copy(update=fields), folder / dataset / method)
    return folder


@pytest.fixture(scope="package")
def models(tmp_path_factory, tiny_encoder, tiny_settings):
    """A folder with a tiny classifier that has no attention, a tagger and a parser of opinions."""
    folder = tmp_path_factory.mktemp("space-models")
    absahub.train("lstm", "sample-cafes", folder / "lstm", settings=tiny_settings)
    for method, epochs in [("aspect-tagger", 12), ("opinion-slots", 1)]:
        settings = {"encoder": tiny_encoder, "epochs": epochs, "patience": epochs}
        settings |= {"learning_rate": 0.02, "head_learning_rate": 0.02}
        absahub.train(method, "sample-cafes", folder / method, settings=settings)
    return folder
