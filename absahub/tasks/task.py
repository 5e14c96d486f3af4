"""All that the rest of the package knows of a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from absahub.records import Sentence
from absahub.tasks.counting import Counting

# Fields and their types. A type is str, int, float, a `Shape`, or a list that holds one type.
Shape = dict[str, Any]


@dataclass
class Scored:
    """The fields of the same names in a `RunResult`."""

    metrics: dict[str, float]
    predictions: list[list[Any]]
    details: dict[str, Any] = field(default_factory=dict)
    references: list[list[int]] | None = None
    f1_counts: list[tuple[float, int, float, int]] | None = None


@dataclass(frozen=True)
class Measure:
    """A metric that is ranked."""

    name: str
    title: str  # as it is written within a sentence
    spellings: tuple[str, ...] = ()  # its other names in users' tables
    secondary: bool = False  # ranked and exported, but in the verdict only if --priority names it


@dataclass(frozen=True)
class ModelKind:
    """What models take and give, whichever of their tasks they were trained for."""

    name: str  # a model's `task` attribute, and the name of the kind's first task
    field: Literal["aspects", "opinions", "themes"]  # of a sentence, which holds the annotation
    given_aspects: bool  # or else it takes bare text
    adds: Callable[[Sequence[str]], Shape]  # to a row in `predict`, given the model's labels
    hub_tag: str
    summary: str  # on a card, with its labels in place of {labels}


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    title: str  # on cards
    short_title: str  # in the Space
    model: ModelKind
    # Takes the gold sentences, what the processor decoded for each, and the model's config.
    score: Callable[[Sequence[Sentence], Sequence[list[Any]], Any], Scored]
    select_on: str  # the metric that chooses the best epoch
    measures: tuple[Measure, ...]  # in the order in which they decide between two methods
    counting: Counting
    takes_strings: bool = False  # `score` also takes opinions whose spans are only quoted
    leaderboard_note: str | None = None  # goes wherever the shipped results are shown
    # In the shipped results: a kind of component, what ran, and what the papers had.
    stand_ins: tuple[tuple[str, str, str], ...] = ()
    order: int = 100  # a new task comes last, so that it never changes what is ranked by default

    def __reduce__(self) -> tuple[Any, ...]:
        """A sweep's other processes look it up by name, since it may hold lambdas."""
        from absahub.tasks import get_task

        return get_task, (self.name,)

    @property
    def measure_names(self) -> tuple[str, ...]:
        return tuple(measure.name for measure in self.measures)
