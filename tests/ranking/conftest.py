import numpy as np
import pytest

from absahub.metrics.classification import confusion_matrix, summary
from absahub.ranking import rank
from absahub.store.results import Hardware, RunResult, write_result

LABELS = ["negative", "neutral", "positive"]


@pytest.fixture(scope="session")
def paper():
    return rank(["paper"])


@pytest.fixture
def table(tmp_path):
    """Write lines of text as a file."""

    def write(*lines, name="scores.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def run(tmp_path):
    """Write a run that gets its first `right` aspects right, of `size`, and return its folder."""

    def write(method, dataset, right=30, *, seed=1, under="runs", size=60, each=2, **fields):
        gold = np.arange(size) % 3
        predicted = np.where(np.arange(size) < right, gold, (gold + 1) % 3)
        content = {
            "task": "aspect",
            "metrics": summary(confusion_matrix(gold.tolist(), predicted.tolist(), 3)),
            "seconds_per_epoch": 1.0,
            "labels": LABELS,
            "predictions": predicted.reshape(-1, each).tolist(),
            "references": gold.reshape(-1, each).tolist(),
            "settings": {},
            "data_fingerprint": f"all of {dataset}",
            "test_fingerprint": f"test of {dataset}",
            "versions": {},
            "hardware": Hardware(device="cpu", processes=1, threads=2, precision="fp32"),
        }
        folder = tmp_path / under / dataset / method / f"seed-{seed}"
        result = RunResult(method=method, dataset=dataset, seed=seed, **content | fields)
        write_result(result, folder)
        return folder

    return write


@pytest.fixture
def graph_run(run):
    """Write a structured or tagging run, from each sentence's F1 counts."""

    def write(method, dataset, counts, task="structured", **fields):
        credit, predicted, recalled, gold = np.sum(counts, 0)
        f1 = 2 / (predicted / credit + gold / recalled)
        metrics = {"sf1": f1} if task == "structured" else {"span_f1": f1, "extraction_f1": 0.9}
        stored = {"predictions": [[] for _ in counts], "references": None, "f1_counts": counts}
        return run(method, dataset, task=task, metrics=metrics, **stored, **fields)

    return write
