"""`load_corpus`: any source as typed train, validation and test sets."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from absahub.dataset_scripts.corpora.declared import CORPORA
from absahub.dataset_scripts.corpora.reading import read_corpus
from absahub.dataset_scripts.entries import NEUTRAL_THEME, NO_POLARITY, UNLOCATED
from absahub.dataset_scripts.examples import (
    CheckedSentence,
    Source,
    converted,
    served_tasks,
    with_themes,
)
from absahub.dataset_scripts.names import Name, Names, corpus_name, members
from absahub.dataset_scripts.splits import complete_splits, pooled, warn_of_unlike_splits
from absahub.dataset_scripts.user.reading import read_user_data
from absahub.errors import AbsahubError
from absahub.records import THEME_POLARITIES, Aspect, QuotedOpinion, ThemeLabel
from absahub.tasks import ModelKind, Task, get_task, task_names

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, Features


def load_corpus(
    name: Names,
    task: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> "DatasetDict":
    """A dataset as train, validation and test sentences: `id`, `text`, and the task's labels.

    `name` is a corpus id, a file, a folder of splits or a Hub id; several, in a list or joined by
    commas, are pooled. `task` must be one that the data serves, and is by default its own.
    "aspect" leaves out sentences with no aspect; "tagging" keeps them. `columns` maps a role
    (text, aspect, label, start, end, category) to a table's column. `encoding` is that of your
    own text files.
    """
    return _load(name, [task] if task else [], columns, encoding, test_only=False)[1]


def load_test_set(
    name: Names,
    task: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> "Dataset":
    """What to score a model on: the test split of `load_corpus`, but all of an unsplit file."""
    return _load(name, [task] if task else [], columns, encoding, test_only=True)[1]["test"]


def load_for_model(
    name: Names,
    model: str | Sequence[str],
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    *,
    test_only: bool = False,
) -> tuple[Task, "DatasetDict", list[Path]]:
    """The first of the data's tasks that these kinds of model do, its splits, and their files."""
    kinds = [model] if isinstance(model, str) else model
    wanted = [task for kind in kinds for task in task_names(kind)]
    task, dataset, files = _load(name, wanted, columns, encoding, test_only=test_only)
    if not test_only and "train" not in dataset:
        raise AbsahubError(
            f"{corpus_name(name)} was published with no train split, to test models that were "
            "trained on other data. Train on another corpus, then run `absahub evaluate` on this."
        )
    return task, dataset, files


def label_names(dataset: "Dataset | DatasetDict") -> list[str]:
    """The names that aspects' labels index, or the polarities that opinions have, sorted."""
    splits = list(dataset.values()) if isinstance(dataset, dict) else [dataset]
    if "aspects" in splits[0].features:
        return list(splits[0].features["aspects"].feature["label"].names)
    if "themes" in splits[0].features:
        return list(THEME_POLARITIES)
    opinions = (opinion for split in splits for row in split["opinions"][:] for opinion in row)
    return sorted({opinion["polarity"] for opinion in opinions} - {None})


def dropped_counts(dataset: "DatasetDict") -> dict[str, dict[str, int]]:
    """What `load_corpus` left out of each split, as a count for each reason."""
    return {name: json.loads(split.info.description or "{}") for name, split in dataset.items()}


def _load(
    name: Names,
    wanted: Sequence[str],
    columns: Mapping[str, str] | None,
    encoding: str | None,
    *,
    test_only: bool,
) -> tuple[Task, "DatasetDict", list[Path]]:
    wanted = [get_task(task).name for task in wanted]
    names = members(name)
    sources = {
        one: read_user_data(one, columns or {}, encoding) for one in names if one not in CORPORA
    }
    own = {one: (sources.get(one) or CORPORA[str(one)]).tasks for one in names}
    task = _common_task(own, wanted)  # before any download
    views = []
    for one in names:
        source = sources.get(one) or read_corpus(CORPORA[str(one)])
        source = _all_splits(one, source) if not test_only else source
        source = with_themes(source) if task.model.field == "themes" else source
        source = _test_split(source) if test_only else source
        views.append(converted(source, task))
    source = pooled(views)
    shown = ",".join(map(str, names))
    if task.model.given_aspects and len(source.labels) < 2 and not test_only:
        raise AbsahubError(
            f"{shown} has the labels {list(source.labels)}, but a classifier needs two or more. "
            "Add labelled aspects."
        )
    everything = [example for examples in source.splits.values() for example in examples]
    if 0 < sum(len(e.categories) for e in everything) < sum(len(e.aspects) for e in everything):
        raise AbsahubError(f"{shown} mixes aspect terms with categories. Give one kind.")
    for split, examples in source.splits.items():
        if all(example.left_out_of(task.model) for example in examples):
            raise AbsahubError(
                f"{shown} has too few labelled sentences: {split} would be empty. Add more."
            )
        if not any(
            e.aspects or e.quoted or any(o["polarity"] for o in e.opinions) for e in examples
        ):
            lack = f"{shown} has no labelled {task.model.field} in its {split} split"
            if split == "validation":
                raise AbsahubError(f"{lack}, so no epoch could be chosen as the best. Add some.")
            if split == "test":  # a blind one still leaves a model preference having
                logger.warning("%s, so every test score is 0.", lack)
    kept = {k: [e for e in v if not e.left_out_of(task.model)] for k, v in source.splits.items()}
    warn_of_unlike_splits(corpus_name(name), kept)
    dataset = to_dataset_dict(source, task.model)
    if dropped := sum(map(Counter, dropped_counts(dataset).values()), Counter[str]()):
        counts = ", ".join(f"{reason} ({count:,})" for reason, count in dropped.items())
        logger.info("%s: left out %s.", corpus_name(name), counts)
    return task, dataset, [file for read in sources.values() for file in read.files]


def _all_splits(name: Name, source: Source) -> Source:
    if "train" in source.splits:
        return replace(source, splits=complete_splits(source.splits))
    if name in CORPORA:
        return source
    raise AbsahubError(f"{name} has no train split. Add one, such as train.csv.")


def _test_split(source: Source) -> Source:
    splits = source.splits
    if len(splits) == 1:
        splits = {"test": next(iter(splits.values()))}
    elif "test" not in splits:
        splits = complete_splits({"train": [], **splits})
    return replace(source, splits={"test": splits["test"]})


def _common_task(own: Mapping[Name, Sequence[str]], wanted: Sequence[str]) -> Task:
    """Of the tasks wanted, if any are, the one that is nearest to every dataset's own."""
    served = {name: served_tasks(tasks) for name, tasks in own.items()}
    for name, tasks in served.items():
        if wanted and not set(wanted) & set(tasks):
            others = ", ".join(c.id for c in CORPORA.values() if set(wanted) & set(c.tasks))
            raise AbsahubError(
                f"{name} is data for the {' or '.join(own[name])} task, not for the {wanted[0]} "
                f"task. Choose a model of its task, or one of these corpora: {others}."
            )
    common = [t for t in wanted or task_names() if all(t in tasks for tasks in served.values())]
    if not common:
        raise AbsahubError(f"{', '.join(map(str, own))} have no task in common. Leave one out.")
    # On a tie the later task wins: triplets can be scored where graphs and aspects cannot.
    return get_task(min(reversed(common), key=lambda t: max(s.index(t) for s in served.values())))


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
    examples: list[CheckedSentence], model: ModelKind, labels: Sequence[str], features: "Features"
) -> "Dataset":
    from datasets import Dataset, DatasetInfo

    kept = [example for example in examples if not example.left_out_of(model)]
    columns = {name: [getattr(example, name, None) for example in kept] for name in features}
    if model.field == "aspects":
        index = {label: number for number, label in enumerate(labels)}
        columns["aspects"] = [_aspects(example, index) for example in kept]
    elif model.field == "themes":
        columns["themes"] = list(map(_themes, kept))
    elif "unlabelled" in columns:
        columns["unlabelled"] = [kinds or [] for kinds in columns["unlabelled"]]
    # Built in memory: the library's own caches would serve old rows after a file has changed.
    info = DatasetInfo(description=json.dumps(_dropped(examples, model)), features=features)
    return Dataset.from_dict(columns, features=info.features, info=info)


def _aspects(example: CheckedSentence, index: dict[str, int]) -> list[Aspect]:
    aspects = [Aspect(start=a, end=b, label=index[label]) for a, b, label in example.aspects]
    for aspect, category in zip(aspects, example.categories, strict=False):
        aspect["category"] = category
    return aspects


def _themes(example: CheckedSentence) -> list[ThemeLabel]:
    pairs = {(str(opinion["category"]), str(opinion["polarity"])) for opinion in example.opinions}
    return [{"theme": t, "polarity": p} for t, p in sorted(pairs) if p in THEME_POLARITIES]


def _dropped(examples: list[CheckedSentence], model: ModelKind) -> Counter[str]:
    dropped = Counter[str]()
    for example in examples:
        if model.field == "themes":
            dropped[NEUTRAL_THEME] += sum(o["polarity"] == "neutral" for o in example.opinions)
        elif model.field == "aspects" or "expression" in (example.unlabelled or ()):
            dropped.update(example.dropped)
        elif example.quoted and not example.unusable:
            dropped[UNLOCATED] += len(example.quoted) - len(example.opinions)
        if model.field == "opinions":
            dropped[NO_POLARITY] += sum(not opinion["polarity"] for opinion in example.opinions)
    dropped.update(reason for example in examples if (reason := example.left_out_of(model)))
    return +dropped


def _features(
    examples: list[CheckedSentence], model: ModelKind, labels: Sequence[str]
) -> "Features":
    """A field that the data does not have gets no column."""
    from datasets import ClassLabel, Features, List, Value

    string = Value("string")
    span = {"start": Value("int32"), "end": Value("int32")}
    if model.field == "themes":
        own = {"themes": List({"theme": string, "polarity": string}), "asked": List(string)}
        optional = {}
    elif model.field == "opinions":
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
