"""From what a file says to what can be trained on: spans checked, merged, and converted by task."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from absahub.dataset_scripts.entries import (
    DISAGREEING,
    IMPLICIT,
    NO_ASPECT,
    NO_THEME,
    REPEATED,
    UNUSABLE_TARGET,
    Entry,
    Mention,
    fold_text,
)
from absahub.records import THEME_POLARITIES, Opinion, QuotedOpinion, Unlabelled
from absahub.tasks import ModelKind, Task, get_task
from absahub.text.words import plain_words

# What else the data of a task can serve, nearest first. Data for "aspect" alone serves nothing
# else, because it marks only some of a text's targets.
_ALSO_SERVES = {
    "tagging": ("triplet", "structured"),
    "structured": ("triplet", "aspect", "tagging"),
    "triplet": ("structured", "aspect", "tagging"),
    "quad": ("triplet", "structured", "aspect", "tagging", "themes"),
}


@dataclass
class CheckedSentence:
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
    asked: list[str] | None = None

    def left_out_of(self, model: ModelKind) -> str | None:
        """Why this kind of model cannot use this sentence, if it cannot."""
        if self.unusable or self.aspects or model.field != "aspects":
            return self.unusable
        # A sentence that lost its aspects does have some, so it must not teach a tagger otherwise.
        truly_none = all(reason == IMPLICIT for reason in self.dropped)
        return None if truly_none and not model.given_aspects else NO_ASPECT


@dataclass
class Source:
    """A dataset as it was read, with the splits that it came with."""

    splits: dict[str, list[CheckedSentence]]
    labels: Sequence[str]
    tasks: Sequence[str]  # the first is its own
    files: Sequence[Path] = ()  # those of a user's own that were read


def check_entry(entry: Entry) -> CheckedSentence:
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
    return CheckedSentence(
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
        entry.asked,
    )


def _subject(text: str, mention: Mention) -> tuple[int, int, str]:
    """Its span and its category's words."""
    if mention.category:
        return 0, len(text), plain_words(mention.category)
    assert mention.start is not None
    return mention.start, mention.end or mention.start + len(mention.term or ""), ""


def served_tasks(own: Sequence[str]) -> list[str]:
    others = (other for task in own for other in _ALSO_SERVES.get(task, ()))
    return list(dict.fromkeys([*own, *others]))


def converted(source: Source, task: Task) -> Source:
    """The source with the annotation that the task's models read."""
    if task.model.field == "themes":
        return source  # `with_themes` has seen to it
    if any(get_task(own).model.field == task.model.field for own in source.tasks):
        return source
    if task.model.field == "opinions":
        return _each(source, as_opinions)
    source = _each(source, _as_aspects)
    labels = {label for split in source.splits.values() for e in split for *_, label in e.aspects}
    return replace(source, labels=sorted(labels))


def with_themes(source: Source) -> Source:
    """Each category as a theme. It needs all the splits, since a rare theme may be in only one."""
    source = _each(source, _categories_as_opinions)
    examples = (example for split in source.splits.values() for example in split)
    counts = Counter(name for e in examples for o in e.opinions if (name := o.get("category")))
    spellings = {fold_text(name): name for name, _ in reversed(counts.most_common())}
    everything = sorted(spellings.values())

    def spelt(name: str | None) -> str:
        return spellings.get(fold_text(name or ""), name or "")

    def convert(example: CheckedSentence) -> CheckedSentence:
        opinions = [o | {"category": spelt(o.get("category"))} for o in example.opinions]
        opinions = [opinion for opinion in opinions if opinion["category"]]
        asked = everything
        if example.asked is not None:
            named = (*example.asked, *(opinion["category"] for opinion in opinions))
            asked = sorted(set(map(spelt, named)))
        unusable = example.unusable or (None if asked else NO_THEME)
        return replace(example, opinions=opinions, asked=asked, unusable=unusable)

    return replace(_each(source, convert), labels=THEME_POLARITIES)


def _categories_as_opinions(example: CheckedSentence) -> CheckedSentence:
    quoted = [(opinion["category"], opinion["polarity"]) for opinion in example.quoted or ()]
    pairs = quoted or list(zip(example.categories, (a[2] for a in example.aspects), strict=False))
    opinions = [
        Opinion(holder=[], target=[], expression=[], polarity=polarity, category=category)
        for category, polarity in pairs
    ]
    return replace(example, opinions=opinions or example.opinions)


def target_mention(text: str, opinion: Opinion) -> Mention:
    """An opinion's target as an aspect, from its first word to its last."""
    if not opinion["target"]:
        return Mention("", None, None, None, opinion["polarity"], IMPLICIT)
    start = min(span["start"] for span in opinion["target"])
    end = min(max(span["end"] for span in opinion["target"]), len(text))
    usable = opinion["polarity"] and text[start:end].strip()
    return Mention("", None, start, end, opinion["polarity"], None if usable else UNUSABLE_TARGET)


def _each(source: Source, convert: Callable[[CheckedSentence], CheckedSentence]) -> Source:
    return replace(source, splits={k: list(map(convert, v)) for k, v in source.splits.items()})


def as_opinions(example: CheckedSentence) -> CheckedSentence:
    opinions = [
        Opinion(holder=[], target=[{"start": start, "end": end}], expression=[], polarity=label)
        for start, end, label in example.aspects
    ]
    unusable = example.left_out_of(get_task("tagging").model)
    unlabelled = list(get_args(Unlabelled))
    return replace(example, opinions=opinions, unusable=unusable, unlabelled=unlabelled)


def _as_aspects(example: CheckedSentence) -> CheckedSentence:
    mentions = [target_mention(example.text, opinion) for opinion in example.opinions]
    return check_entry(Entry("", example.id, example.text, mentions, unusable=example.unusable))
