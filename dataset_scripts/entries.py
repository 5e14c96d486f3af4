"""What every reader yields: a sentence as its file gives it, before anything is checked."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, get_args

from absahub.errors import AbsahubError
from absahub.records import Opinion, QuotedOpinion, Sentence, Unlabelled
from absahub.tables.json_objects import open_json
from absahub.text.words import normalize

SPLITS = ("train", "validation", "test")
POLARITIES = ("negative", "neutral", "positive")

# Why something that a file holds is not trained on. Each reads after a number.
IMPLICIT = "implicit (NULL) targets"
CONFLICT = "aspects labelled conflict"
CONFLICT_SENTENCE = "sentences with an opinion labelled conflict"
REPEATED = "repeats of a span"
DISAGREEING = "spans whose labels disagree"
OUT_OF_SCOPE = "sentences marked out of scope"
NO_ASPECT = "sentences with no usable aspect"
UNUSABLE_TARGET = "opinions with no polarity, or whose target is not in the text"
HELD_OUT = "training texts that are also in a validation or test split"
MISPLACED = "instances whose offsets miss their term"
NO_POLARITY = "opinions with no polarity (but are scored)"
UNLOCATED = "opinions whose words are not in the text (but are scored)"
NEUTRAL_THEME = "neutral mentions of a theme"
NO_THEME = "reviews that were labelled for no theme"
_KINDS = get_args(Unlabelled)
_QUOTED = tuple(QuotedOpinion.__annotations__)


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
    asked: list[str] | None = None  # the themes that it was labelled for, if not all of its file's

    @contextmanager
    def recording_problems(self) -> Iterator[None]:
        """A user's mistake within this block becomes the entry's `problem`."""
        try:
            yield
        except AbsahubError as error:
            self.problem = str(error)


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


def with_category(opinion: Opinion, category: object) -> Opinion:
    if not isinstance(category, str | None):
        raise AbsahubError(f"the category is {category!r:.60}; it must be a name.")
    if category:
        opinion["category"] = category
    return opinion


def fill_optional(entry: Entry, record: Mapping[str, Any]) -> None:
    unlabelled, quoted = record.get("unlabelled"), record.get("quoted")
    if isinstance(unlabelled, list):
        if any(kind not in _KINDS for kind in unlabelled):
            raise AbsahubError(
                f"unlabelled is {unlabelled!r:.80}. It may list only {', '.join(_KINDS)}."
            )
        entry.unlabelled = unlabelled
    if isinstance(quoted, list) and all(map(_is_quoted, quoted)):  # or else the user's own column
        entry.quoted = quoted


def _is_quoted(item: object) -> bool:
    return (
        isinstance(item, dict)
        and item.keys() == set(_QUOTED)
        and all(isinstance(value, str | None) for value in item.values())
    )


def json_entries(path: Path, fill: Callable[[Entry, dict[str, Any]], None]) -> Iterator[Entry]:
    """An entry for each object. One that `fill` refuses has a `problem`."""
    for row in open_json(path):
        where, id = f"{path}, row {row.number}", f"{path.stem}-{row.number}"
        entry = Entry(where, id, "", problem=row.problem)
        with entry.recording_problems():
            if not row.problem:
                fill(entry, row.values)
        yield entry
