"""The plain records that pass between readers, models and metrics.

Every `start` and `end` counts code points of the untouched `text`, and `end` is exclusive.
"""

from typing import Literal, NotRequired, TypedDict

# What a corpus may leave unmarked. A model learns nothing from its absence there.
Unlabelled = Literal["holder", "expression", "implicit_target", "implicit_expression"]
THEME_POLARITIES = "negative", "positive"  # a complaint, and praise


class Span(TypedDict):
    start: int
    end: int


class Aspect(Span):
    label: NotRequired[int]  # an index into the dataset's or the model's label names
    category: NotRequired[str]  # in place of words of the text; the span is then all of it


class Opinion(TypedDict):
    """An implicit target or expression has no span."""

    holder: list[Span]
    target: list[Span]
    expression: list[Span]
    polarity: str | None  # "positive", "negative" or "neutral"
    category: NotRequired[str | None]
    request: NotRequired[bool]  # the expression is a wish, and the polarity is neutral


class QuotedOpinion(TypedDict):
    """An opinion as strings, which its text need not hold. None is implicit."""

    target: str | None
    expression: str | None
    polarity: str | None
    category: str | None


class ThemeLabel(TypedDict):
    theme: str
    polarity: str  # one of THEME_POLARITIES


class Sentence(TypedDict):
    text: str
    id: NotRequired[str]
    aspects: NotRequired[list[Aspect]]
    opinions: NotRequired[list[Opinion]]
    themes: NotRequired[list[ThemeLabel]]
    asked: NotRequired[list[str]]  # the themes that it was labelled for, present or absent
    unlabelled: NotRequired[list[Unlabelled]]
    quoted: NotRequired[list[QuotedOpinion]]  # from a file with no offsets; these are scored
    unit: NotRequired[str]  # in ARTS, the id of the instance that this one was made from
