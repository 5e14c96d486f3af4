"""From what a file says to what can be trained on: spans checked, merged and accounted for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from absahub.dataset_scripts.entries import (
    DISAGREEING,
    IMPLICIT,
    NO_ASPECT,
    REPEATED,
    Entry,
    Mention,
)
from absahub.records import Opinion, QuotedOpinion, Unlabelled
from absahub.tasks import ModelKind
from absahub.text.categories import plain_words


@dataclass
class Example:
    id: str
    text: str
    aspects: list[tuple[int, int, str]]  # start, end and label, sorted
    opinions: list[Opinion] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # a reason for each mention left out
    unusable: str | None = None
    unlabelled: list[Unlabelled] | None = None
    quoted: list[QuotedOpinion] | None = None
    unit: str | None = None
    categories: list[str] = field(default_factory=list)  # one for each aspect, or none

    def left_out_of(self, model: ModelKind) -> str | None:
        """Why this kind of model cannot use this sentence, if it cannot."""
        if self.unusable or self.aspects or model.field == "opinions":
            return self.unusable
        # A sentence that lost its aspects does have some, so it must not teach a tagger otherwise.
        truly_none = all(reason == IMPLICIT for reason in self.dropped)
        return None if truly_none and not model.given_aspects else NO_ASPECT


@dataclass
class Source:
    """A data set as it was read, with the splits that it came with."""

    splits: dict[str, list[Example]]
    labels: Sequence[str]
    tasks: Sequence[str]  # the first is its own
    files: Sequence[Path] = ()  # those of a user's own that were read


def to_example(entry: Entry) -> Example:
    """Merge the repeats of a span, and drop a span whose labels disagree."""
    dropped = [mention.unusable for mention in entry.mentions if mention.unusable]
    repeats: dict[tuple[int, int, str], list[Mention]] = defaultdict(list)
    for mention in entry.mentions:
        if not mention.unusable:
            repeats[_subject(entry.text, mention)].append(mention)
    aspects, categories = [], []
    for (start, end, _), given in sorted(repeats.items()):
        dropped += [REPEATED] * (len(given) - 1)
        if len({mention.label for mention in given}) == 1:
            aspects.append((start, end, given[0].label or ""))
            categories += [given[0].category] if given[0].category else []
        else:
            dropped.append(DISAGREEING)
    return Example(
        entry.id,
        entry.text,
        aspects,
        entry.opinions or [],
        dropped,
        entry.unusable,
        entry.unlabelled,
        entry.quoted,
        entry.unit,
        categories,
    )


def _subject(text: str, mention: Mention) -> tuple[int, int, str]:
    """Its span and its category's words."""
    if mention.category:
        return 0, len(text), plain_words(mention.category)
    assert mention.start is not None
    return mention.start, mention.end or mention.start + len(mention.term or ""), ""
