"""Examples as typed `datasets` objects."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from absahub.dataset_scripts.entries import NO_POLARITY, UNLOCATED
from absahub.dataset_scripts.examples import Example, Source
from absahub.records import Aspect, QuotedOpinion
from absahub.tasks import ModelKind

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, Features


def to_dataset_dict(source: Source, model: ModelKind) -> "DatasetDict":
    from datasets import DatasetDict

    everything = [example for examples in source.splits.values() for example in examples]
    features = _features(everything, model, source.labels)
    return DatasetDict(
        {
            split: _dataset(examples, model, source.labels, features)
            for split, examples in source.splits.items()
        }
    )


def _dataset(
    examples: list[Example], model: ModelKind, labels: Sequence[str], features: "Features"
) -> "Dataset":
    from datasets import Dataset, DatasetInfo

    kept = [example for example in examples if not example.left_out_of(model)]
    columns = {column: [getattr(example, column) for example in kept] for column in features}
    if model.field == "aspects":
        index = {label: number for number, label in enumerate(labels)}
        columns["aspects"] = [_aspects(example, index) for example in kept]
    elif "unlabelled" in columns:
        columns["unlabelled"] = [kinds or [] for kinds in columns["unlabelled"]]
    # Built in memory: the library's own caches would serve old rows after a file has changed.
    info = DatasetInfo(description=json.dumps(_dropped(examples, model)), features=features)
    return Dataset.from_dict(columns, features=info.features, info=info)


def _aspects(example: Example, index: dict[str, int]) -> list[Aspect]:
    aspects = [Aspect(start=a, end=b, label=index[label]) for a, b, label in example.aspects]
    for aspect, category in zip(aspects, example.categories, strict=False):
        aspect["category"] = category
    return aspects


def _dropped(examples: list[Example], model: ModelKind) -> Counter[str]:
    dropped = Counter[str]()
    for example in examples:
        if model.field == "aspects" or "expression" in (example.unlabelled or ()):
            dropped.update(example.dropped)
        elif example.quoted:
            dropped[UNLOCATED] += len(example.quoted) - len(example.opinions)
        if model.field == "opinions":
            dropped[NO_POLARITY] += sum(not opinion["polarity"] for opinion in example.opinions)
    dropped.update(reason for example in examples if (reason := example.left_out_of(model)))
    return +dropped


def _features(examples: list[Example], model: ModelKind, labels: Sequence[str]) -> "Features":
    """A field that the data does not have gets no column."""
    from datasets import ClassLabel, Features, List, Value

    string = Value("string")
    span = {"start": Value("int32"), "end": Value("int32")}
    if model.field == "opinions":
        opinion = {role: List(span) for role in ("holder", "target", "expression")}
        opinion["polarity"] = string
        if any("category" in given for example in examples for given in example.opinions):
            opinion["category"] = string
        quoted = dict.fromkeys(QuotedOpinion.__annotations__, string)
        own = {"opinions": List(opinion)}
        optional = {"unlabelled": List(string), "quoted": List(quoted)}
    else:
        aspect = {**span, "label": ClassLabel(names=list(labels))}
        if any(example.categories for example in examples):
            aspect["category"] = string
        own = {"aspects": List(aspect)}
        optional = {"unit": string}
    for column, feature in optional.items():
        if any(getattr(example, column) is not None for example in examples):
            own[column] = feature
    return Features({"id": string, "text": string, **own})
