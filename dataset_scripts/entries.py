"""What every reader yields: a sentence as its file gives it, before anything is checked."""

from dataclasses import dataclass, field
from typing import NamedTuple

from absahub.records import Opinion, QuotedOpinion, Sentence, Unlabelled
from absahub.text.words import normalize

SPLITS = ("train", "validation", "test")
POLARITIES = ("negative", "neutral", "positive")

# Why something that a file holds is not trained on. Each reads after a number.
IMPLICIT = "implicit (NULL) targets"
CONFLICT = "aspects labelled conflict"
REPEATED = "repeats of a span"
DISAGREEING = "spans whose labels disagree"
OUT_OF_SCOPE = "sentences marked out of scope"
NO_ASPECT = "sentences with no usable aspect"
UNUSABLE_TARGET = "opinions with no polarity, or whose target is not in the text"
HELD_OUT = "training texts that are also in a validation or test split"
MISPLACED = "instances whose offsets miss their term"
NO_POLARITY = "opinions with no polarity (but are scored)"
UNLOCATED = "opinions whose words are not in the text (but are scored)"


class Mention(NamedTuple):
    """An aspect, given by its words, its offsets or both, or else as a category."""

    where: str  # the file and the place in it, for messages
    term: str | None
    start: int | None
    end: int | None
    label: str | None
    unusable: str | None = None  # why it cannot be trained on
    category: str | None = None


@dataclass
class Entry:
    where: str
    id: str
    text: str
    mentions: list[Mention] = field(default_factory=list)
    opinions: list[Opinion] | None = None  # None in a file of aspects
    unusable: str | None = None
    problem: str | None = None  # why it is malformed: training stops at it, and prediction goes on
    split: str | None = None  # what a table's split column says
    unlabelled: list[Unlabelled] | None = None
    quoted: list[QuotedOpinion] | None = None
    unit: str | None = None


def to_sentence(entry: Entry) -> Sentence:
    sentence = Sentence(id=entry.id, text=entry.text, opinions=entry.opinions or [])
    if entry.unlabelled is not None:
        sentence["unlabelled"] = entry.unlabelled
    if entry.quoted is not None:
        sentence["quoted"] = entry.quoted
    return sentence


def fold_text(text: str) -> str:
    """A text without regard to case, spacing, or how accents and quotes are typed.

    Held-out splits are drawn by this, so a change would part new runs from stored ones.
    """
    return " ".join(normalize(text).casefold().split())
