"""What differs between tasks in training: how predictions are scored, and how they are stored.

Each task has a module of its name here, with its `TASK`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from absahub.records import Sentence, Task


@dataclass
class Scored:
    """The fields of the same names in a `RunResult`."""

    metrics: dict[str, float]
    predictions: list[list[Any]]
    details: dict[str, Any] = field(default_factory=dict)
    references: list[list[int]] | None = None
    f1_counts: list[tuple[float, int, float, int]] | None = None


@dataclass(frozen=True)
class TaskSpec:
    main_metric: str  # chooses the best epoch
    # Takes the gold sentences, what the processor decoded for each, and the model's config.
    score: Callable[[Sequence[Sentence], Sequence[list[Any]], Any], Scored]


def get_task(name: Task) -> TaskSpec:
    return import_module(f"{__name__}.{name}").TASK
