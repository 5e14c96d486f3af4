"""The record that every source is read into."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from absahub.ranking.measures import TASK_SCORES, TIME
from absahub.ranking.statistics.bootstrap import Counts, counts_of_run
from absahub.records import Task
from absahub.results import RunResult

PAPER = "paper"
LEADERBOARD = "leaderboard"


@dataclass(frozen=True)
class Score:
    """One method on one data set with one seed: a run, or a row of a table."""

    task: Task
    method: str
    dataset: str
    values: Mapping[str, float]  # by metric; one that was not measured is absent
    source: str
    place: str  # the file or row, for messages
    hardware: str
    seed: str | None = None
    # Only runs have the rest.
    settings: Mapping[str, Any] | None = None
    test_fingerprint: str | None = None
    components: Mapping[str, str] = field(default_factory=dict)  # the encoder, vectors and parser
    counts: Counts | None = field(default=None, compare=False, repr=False)


def one_line(name: object) -> str:
    """A name with single spaces, and nothing that a terminal would obey."""
    text = unicodedata.normalize("NFC", str(name))
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def score_of_run(run: RunResult, source: str, place: str) -> Score:
    values = {name: run.metrics[name] for name in TASK_SCORES[run.task] if name in run.metrics}
    if run.seconds_per_epoch is not None:
        values[TIME] = run.seconds_per_epoch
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
        settings=run.settings,
        test_fingerprint=run.test_fingerprint,
        components={kind: one_line(name) for kind, name in components.items() if name},
        counts=counts_of_run(run, place),
    )
