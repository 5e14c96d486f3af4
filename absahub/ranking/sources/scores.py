"""The record that every source is read into."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from absahub.errors import AbsahubError
from absahub.metrics.classification import Array
from absahub.ranking.measures import TIME
from absahub.store.results import RunResult
from absahub.tasks import get_task, task_names
from absahub.tasks.counting import Counting

PAPER = "paper"
LEADERBOARD = "leaderboard"
Split = Literal["test", "validation"]


@dataclass(frozen=True, eq=False)
class SentenceCounts:
    """What each test sentence adds to one run's metrics."""

    counting: Counting
    by_sentence: Array

    def observed(self) -> dict[str, float]:
        metrics = self.counting.metrics(self.by_sentence.sum(0))
        return {name: float(value) for name, value in metrics.items()}


@dataclass(frozen=True)
class Score:
    """One method on one dataset with one seed: a run, or a row of a table."""

    task: str
    method: str
    dataset: str
    values: Mapping[str, float]  # by metric; one that was not measured is absent
    source: str
    place: str  # the file or row, for messages
    hardware: str
    seed: str | None = None
    file: Path | None = field(default=None, compare=False)  # that it was read from
    # Only runs have the rest.
    name: str | None = None  # from --name
    split: Split = "test"  # that the values are of
    shots: int | None = None
    transfer_from: str | None = None  # the dataset that it was trained on, under --test-on
    settings: Mapping[str, Any] | None = None
    best_epoch: int | None = None
    test_fingerprint: str | None = None
    trained_on: str | None = None  # the data's fingerprint, unless a checkpoint was only scored
    components: Mapping[str, str] = field(default_factory=dict)  # the encoder, vectors and parser
    checkpoint: str | None = None  # its Hub id, once it is published
    counts: SentenceCounts | None = field(default=None, compare=False, repr=False)


def one_line(name: object) -> str:
    """A name with single spaces, and nothing that a terminal would obey."""
    text = unicodedata.normalize("NFC", str(name))
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def score_of_run(run: RunResult, source: str, place: str, split: Split = "test") -> Score:
    if run.task not in task_names():
        raise AbsahubError(
            f"{place} is of the task {run.task!r}, which this absahub lacks. Upgrade absahub."
        )
    task = get_task(run.task)
    metrics = run.metrics if split == "test" else run.validation_metrics
    values = {name: metrics[name] for name in task.measure_names if name in metrics}
    settings, shots, origin = dict(run.settings), None, None
    if run.seconds_per_epoch is not None:
        values[TIME] = run.seconds_per_epoch
        # These make columns of their own. A checkpoint that was only scored stays a variant.
        origin = settings.pop("trained_on", None)
        shots = settings.pop("shots") if type(settings.get("shots")) is int else None
    components = {"encoder": run.encoder, "vectors": run.vectors, "parser": run.parser}
    machine = run.hardware
    return Score(
        task=run.task,
        method=one_line(run.method),
        dataset=one_line(run.dataset),
        values=values,
        source=source,
        place=place,
        hardware=one_line(
            f"{machine.device}, {machine.precision}, "
            f"{machine.processes} × {machine.threads} thread{'s' * (machine.threads != 1)}"
        ),
        seed=None if run.seed is None else str(run.seed),
        # The leaderboard has one variant of each method, which goes by the method's id.
        name=run.name and one_line(run.method if source == LEADERBOARD else run.name),
        split=split,
        shots=shots,
        transfer_from=origin and one_line(origin),
        settings=settings,
        best_epoch=run.best_epoch,
        trained_on=None if run.seconds_per_epoch is None else run.data_fingerprint,
        test_fingerprint=run.test_fingerprint,
        components={kind: one_line(name) for kind, name in components.items() if name},
        checkpoint=run.checkpoint,
        counts=_counts(task.counting, run, place) if split == "test" else None,
    )


def _counts(counting: Counting, run: RunResult, place: str) -> SentenceCounts | None:
    try:
        by_sentence = counting.of_run(run)
    except AbsahubError as error:
        raise AbsahubError(
            f"{place} is damaged: {error}. Restore it, or delete it and run again."
        ) from None
    return None if by_sentence is None else SentenceCounts(counting, by_sentence)
