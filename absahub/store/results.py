"""`result.json`: all that one run found, and all that a rerun needs. It holds no corpus text."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from absahub.errors import AbsahubError
from absahub.store.checkpoints import RESULT_FILE
from absahub.store.files import write_text
from absahub.store.formats import RESULT


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Hardware(_Part):
    """Times can be compared only between runs that agree on all of this."""

    device: str
    processes: int
    threads: int
    precision: str


class Epoch(_Part):
    loss: float
    seconds: float  # training only
    validation: dict[str, float]


class RunResult(_Part):
    format_version: int = RESULT.version
    task: str
    method: str
    dataset: str
    seed: int | None  # None for a checkpoint whose training run is unknown
    name: str | None = None  # what a ranking calls it, in place of its method and settings

    metrics: dict[str, float]  # on the test split, as fractions
    details: dict[str, Any] = {}  # such as per-class figures and the confusion matrix
    leaked_test_texts: int | None = None  # those that were trained on; None if that is unknown
    validation_metrics: dict[str, float] = {}
    best_epoch: int | None = None  # counted from 1
    seconds_per_epoch: float | None = None  # None where a saved model was only scored
    history: list[Epoch] = []

    # One list for each test sentence, in order. It holds indices into `labels` for the aspect
    # task, `Aspect` records for tagging, and `Opinion` records for structured sentiment.
    labels: list[str]
    predictions: list[list[Any]]
    references: list[list[int]] | None = None  # the aspect task's gold labels
    # The other tasks' main F1, by sentence: precision credit, predicted, recall credit, gold.
    f1_counts: list[tuple[float, int, float, int]] | None = None

    # Every setting that the run had. `encoder`, `vectors` and `parser` are among them, as asked
    # for; below, they are what really ran. `shots` is the size of a sample that was trained on,
    # and `trained_on` names the training data where `dataset` does not.
    settings: dict[str, Any]
    data_options: list[tuple[str, str]] = []  # how to read a file of your own, as flags and values
    data_fingerprint: str  # of all the splits that the run read
    test_fingerprint: str  # of the test split alone
    encoder: str | None = None
    vectors: str | None = None
    parser: str | None = None
    versions: dict[str, str]
    hardware: Hardware
    checkpoint: str | None = None  # the Hub id that the run's weights are published under
    # From a migration: the defaults of an earlier release, with which its runs count as finished.
    old_defaults: dict[str, Any] = Field({}, exclude=True, repr=False)


def write_result(result: RunResult, folder: Path) -> None:
    """One line for each field keeps the file both small and readable."""
    lines = [
        f'  "{name}": {json.dumps(value, ensure_ascii=False, separators=(",", ":"))}'
        for name, value in result.model_dump(mode="json").items()
    ]
    write_text(folder / RESULT_FILE, "{\n" + ",\n".join(lines) + "\n}\n")


def read_result(path: str | Path) -> RunResult:
    """Read a result file, or the one in a run's folder."""
    file = Path(path) / RESULT_FILE if Path(path).is_dir() else Path(path)
    remedy = "Restore it, or delete it and run again."
    content = RESULT.read(file, remedy)
    try:
        return RunResult.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        raise AbsahubError(f"{file} is damaged at {field}: {fault['msg']}. {remedy}") from error
