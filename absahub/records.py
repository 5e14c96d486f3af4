"""The plain records that pass between readers, models and metrics.

Every `start` and `end` counts code points of the untouched `text`, and `end` is exclusive.
"""

from typing import Literal, NotRequired, TypedDict

Task = Literal["aspect", "tagging", "structured"]
# What a corpus may leave unmarked. A model learns nothing from its absence there.
Unlabelled = Literal["holder", "expression", "implicit_target", "implicit_expression"]


class Span(TypedDict):
    start: int
    end: int


class Aspect(Span):
    label: NotRequired[int]  # an index into the data set's or the model's label names


class Opinion(TypedDict):
    """An implicit target or expression has no span."""

    holder: list[Span]
    target: list[Span]
    expression: list[Span]
    polarity: str | None  # "positive", "negative" or "neutral"
    category: NotRequired[str | None]


class Sentence(TypedDict):
    text: str
    id: NotRequired[str]
    aspects: NotRequired[list[Aspect]]
    opinions: NotRequired[list[Opinion]]
    unlabelled: NotRequired[list[Unlabelled]]
