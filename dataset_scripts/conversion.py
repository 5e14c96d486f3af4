"""Aspects as opinions, and opinions as aspects, for the models of the other kind."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import get_args

from absahub.dataset_scripts.entries import IMPLICIT, UNUSABLE_TARGET, Entry, Mention
from absahub.dataset_scripts.examples import Example, Source, to_example
from absahub.records import Opinion, Unlabelled
from absahub.tasks import Task, get_task

# What else the data of a task can serve, nearest first. Data for "aspect" alone serves nothing
# else, because it marks only some of a text's targets.
_ALSO_SERVES = {
    "tagging": ("triplet", "structured"),
    "structured": ("triplet", "aspect", "tagging"),
    "triplet": ("structured", "aspect", "tagging"),
    "quad": ("triplet", "structured", "aspect", "tagging"),
}


def served_tasks(own: Sequence[str]) -> list[str]:
    others = (other for task in own for other in _ALSO_SERVES.get(task, ()))
    return list(dict.fromkeys([*own, *others]))


def converted(source: Source, task: Task) -> Source:
    """The source with the annotation that the task's models read."""
    if any(get_task(own).model.field == task.model.field for own in source.tasks):
        return source
    if task.model.field == "opinions":
        return _each(source, as_opinions)
    source = _each(source, _as_aspects)
    labels = {label for split in source.splits.values() for e in split for *_, label in e.aspects}
    return replace(source, labels=sorted(labels))


def target_mention(text: str, opinion: Opinion) -> Mention:
    """An opinion's target as an aspect, from its first word to its last."""
    if not opinion["target"]:
        return Mention("", None, None, None, opinion["polarity"], IMPLICIT)
    start = min(span["start"] for span in opinion["target"])
    end = min(max(span["end"] for span in opinion["target"]), len(text))
    usable = opinion["polarity"] and text[start:end].strip()
    return Mention("", None, start, end, opinion["polarity"], None if usable else UNUSABLE_TARGET)


def _each(source: Source, convert: Callable[[Example], Example]) -> Source:
    return replace(source, splits={k: list(map(convert, v)) for k, v in source.splits.items()})


def as_opinions(example: Example) -> Example:
    opinions = [
        Opinion(holder=[], target=[{"start": start, "end": end}], expression=[], polarity=label)
        for start, end, label in example.aspects
    ]
    unusable = example.left_out_of(get_task("tagging").model)
    unlabelled = list(get_args(Unlabelled))
    return replace(example, opinions=opinions, unusable=unusable, unlabelled=unlabelled)


def _as_aspects(example: Example) -> Example:
    mentions = [target_mention(example.text, opinion) for opinion in example.opinions]
    return to_example(Entry("", example.id, example.text, mentions, unusable=example.unusable))
