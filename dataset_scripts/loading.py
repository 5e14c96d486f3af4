"""`load_corpus`: any source as typed train, validation and test sets."""

import json
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absahub.dataset_scripts.corpora.declared import CORPORA
from absahub.dataset_scripts.corpora.reading import read_corpus
from absahub.dataset_scripts.examples import Example, Source, as_opinions
from absahub.dataset_scripts.splits import complete_splits
from absahub.dataset_scripts.user.reading import read_user_data
from absahub.dataset_scripts.user.split_files import is_hub_id
from absahub.errors import AbsahubError
from absahub.records import QuotedOpinion
from absahub.tasks import Task, get_task, task_names

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, Features

logger = logging.getLogger(__name__)


def load_corpus(
    name: str | os.PathLike[str],
    task: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
) -> "DatasetDict":
    """A data set as train, validation and test sentences: `id`, `text`, `aspects` or `opinions`.

    `name` is a corpus id, a file, a folder of splits or a Hub id. `task` must be one that the data
    serves, and is by default its own. "aspect" leaves out sentences with no aspect; "tagging"
    keeps them. `columns` maps a role (text, aspect, label, start, end) to a table's column.
    """
    return _all_splits(name, *_read(name, [task] if task else [], columns))


def _all_splits(name: str | os.PathLike[str], source: Source, task: str) -> "DatasetDict":
    if "train" not in source.splits:
        if name in CORPORA:
            return _dataset_dict(name, source.splits, task, source.labels)
        raise AbsahubError(f"{name} has no train split. Add one, such as train.csv.")
    if task == "aspect" and len(source.labels) < 2:
        raise AbsahubError(
            f"{name} has the labels {list(source.labels)}, but a classifier needs two or more. "
            "Add labelled aspects."
        )
    return _dataset_dict(name, complete_splits(source.splits), task, source.labels)


def load_test_set(
    name: str | os.PathLike[str],
    task: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
) -> "Dataset":
    """What to score a model on: the test split of `load_corpus`, but all of an unsplit file."""
    return _test_split(name, *_read(name, [task] if task else [], columns))["test"]


def load_for_model(
    name: str | os.PathLike[str],
    model: str,
    columns: Mapping[str, str] | None = None,
    *,
    test_only: bool = False,
) -> tuple[Task, "DatasetDict"]:
    """The first of the data's tasks that this kind of model does, and the splits for that."""
    source, task = _read(name, task_names(model), columns)
    return get_task(task), (_test_split if test_only else _all_splits)(name, source, task)


def _test_split(name: str | os.PathLike[str], source: Source, task: str) -> "DatasetDict":
    splits = source.splits
    if len(splits) == 1:
        splits = {"test": next(iter(splits.values()))}
    elif "test" not in splits:
        splits = complete_splits({"train": [], **splits})
    return _dataset_dict(name, {"test": splits["test"]}, task, source.labels)


def corpus_name(name: str | os.PathLike[str]) -> str:
    """What results call a data set: its id, or a file's or folder's name, but never a path."""
    if name in CORPORA or is_hub_id(name):
        return str(name)
    return Path(os.path.normpath(Path(name).expanduser().absolute())).name


def label_names(dataset: "Dataset | DatasetDict") -> list[str]:
    """The names that aspects' labels index, or the polarities that opinions have, sorted."""
    splits = list(dataset.values()) if isinstance(dataset, dict) else [dataset]
    if "aspects" in splits[0].features:
        return list(splits[0].features["aspects"].feature["label"].names)
    opinions = (opinion for split in splits for row in split["opinions"][:] for opinion in row)
    return sorted({opinion["polarity"] for opinion in opinions} - {None})


def dropped_counts(dataset: "DatasetDict") -> dict[str, dict[str, int]]:
    """What `load_corpus` left out of each split, as a count for each reason."""
    return {name: json.loads(split.info.description or "{}") for name, split in dataset.items()}


def _read(
    name: str | os.PathLike[str], wanted: Sequence[str], columns: Mapping[str, str] | None
) -> tuple[Source, str]:
    """The data, and the first of its tasks among those `wanted`, if any are."""
    wanted = [get_task(task).name for task in wanted]
    if isinstance(name, str) and name in CORPORA:
        if "structured" in wanted and CORPORA[name].tasks == ("aspect", "tagging"):
            source = read_corpus(CORPORA[name])
            source.splits = {k: list(map(as_opinions, v)) for k, v in source.splits.items()}
            return source, "structured"
        task = _served_task(name, wanted, CORPORA[name].tasks)  # before any download
        return read_corpus(CORPORA[name]), task
    source = read_user_data(name, columns or {})
    return source, _served_task(str(name), wanted, source.tasks)


def _served_task(name: str, wanted: Sequence[str], served: Sequence[str]) -> str:
    for task in served:
        if task in wanted or not wanted:
            return task
    others = ", ".join(corpus.id for corpus in CORPORA.values() if set(wanted) & set(corpus.tasks))
    raise AbsahubError(
        f"{name} is data for the {' or '.join(served)} task, not for the {wanted[0]} task. "
        f"Choose a model of its task, or one of these corpora: {others}."
    )


def _dataset_dict(
    name: str | os.PathLike[str],
    splits: dict[str, list[Example]],
    task: str,
    labels: Sequence[str],
) -> "DatasetDict":
    task = get_task(task).model.name  # the tasks of one kind of model read the same records
    for split, examples in splits.items():
        if all(example.left_out_of(task) for example in examples):
            raise AbsahubError(
                f"{name} has too few labelled sentences: {split} would be empty. Add more."
            )

    from datasets import DatasetDict

    features = _features([e for examples in splits.values() for e in examples], task, labels)
    dataset = DatasetDict({s: _dataset(splits[s], task, labels, features) for s in splits})
    dropped = sum(map(Counter, dropped_counts(dataset).values()), Counter[str]())
    if dropped:
        counts = ", ".join(f"{reason} ({count:,})" for reason, count in dropped.items())
        logger.info("%s: left out %s.", corpus_name(name), counts)
    return dataset


def _dataset(
    examples: list[Example], task: str, labels: Sequence[str], features: "Features"
) -> "Dataset":
    from datasets import Dataset, DatasetInfo

    kept = [example for example in examples if not example.left_out_of(task)]
    dropped = Counter(reason for e in examples if task != "structured" for reason in e.dropped)
    dropped.update(reason for example in examples if (reason := example.left_out_of(task)))
    columns = {column: [getattr(example, column) for example in kept] for column in features}
    if task != "structured":
        index = {label: number for number, label in enumerate(labels)}
        columns["aspects"] = [
            [{"start": start, "end": end, "label": index[label]} for start, end, label in e.aspects]
            for e in kept
        ]
    # Built in memory: the library's own caches would serve old rows after a file has changed.
    info = DatasetInfo(description=json.dumps(dropped), features=features)
    return Dataset.from_dict(columns, features=info.features, info=info)


def _features(examples: list[Example], task: str, labels: Sequence[str]) -> "Features":
    """A field that the data does not have gets no column."""
    from datasets import ClassLabel, Features, List, Value

    string = Value("string")
    span = {"start": Value("int32"), "end": Value("int32")}
    if task == "structured":
        opinion = {role: List(span) for role in ("holder", "target", "expression")}
        opinion["polarity"] = string
        if any("category" in given for example in examples for given in example.opinions):
            opinion["category"] = string
        quoted = dict.fromkeys(QuotedOpinion.__annotations__, string)
        own = {"opinions": List(opinion)}
        optional = {"unlabelled": List(string), "quoted": List(quoted)}
    else:
        own = {"aspects": List({**span, "label": ClassLabel(names=list(labels))})}
        optional = {"unit": string}
    for column, feature in optional.items():
        if any(getattr(example, column) is not None for example in examples):
            own[column] = feature
    return Features({"id": string, "text": string, **own})
