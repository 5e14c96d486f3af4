"""`load_corpus`: any source as typed train, validation and test sets."""

import json
import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from absahub.dataset_scripts.builtin import read_corpus
from absahub.dataset_scripts.corpora import CORPORA
from absahub.dataset_scripts.examples import Example
from absahub.errors import AbsahubError, unknown_name
from absahub.records import Task

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, Features

logger = logging.getLogger(__name__)


def load_corpus(name: str | os.PathLike[str], task: Task | None = None) -> "DatasetDict":
    """A corpus as train, validation and test sets of sentences."""
    if task is not None and task not in get_args(Task):
        raise unknown_name("task", task, get_args(Task))
    if name not in CORPORA:
        raise unknown_name("data set", str(name), CORPORA)
    corpus = CORPORA[str(name)]
    task = _served_task(corpus.id, task, corpus.tasks)
    splits, labels = read_corpus(corpus), corpus.labels

    from datasets import DatasetDict

    dataset = DatasetDict({split: _dataset(splits[split], task, labels) for split in splits})
    if dropped := sum(map(Counter, dropped_counts(dataset).values()), Counter()):
        counts = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        logger.info("%s: left out %s.", corpus_name(name), counts)
    return dataset


def corpus_name(name: str | os.PathLike[str]) -> str:
    """What results call a data set: its id, or a file's or folder's name, but never a path."""
    if isinstance(name, str) and name in CORPORA:
        return name
    return Path(name).name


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


def _served_task(name: str, task: Task | None, served: Sequence[Task]) -> Task:
    if task is not None and task not in served:
        others = ", ".join(corpus.id for corpus in CORPORA.values() if task in corpus.tasks)
        raise AbsahubError(
            f"{name} is data for the {' or '.join(served)} task, not for the {task} task. "
            f"Choose a model of its task, or one of these corpora: {others}."
        )
    return task or served[0]


def _dataset(examples: list[Example], task: Task, labels: Sequence[str]) -> "Dataset":
    from datasets import Dataset, DatasetInfo

    kept = [example for example in examples if not example.left_out_of(task)]
    dropped = Counter(reason for e in examples if task != "structured" for reason in e.dropped)
    dropped.update(reason for example in examples if (reason := example.left_out_of(task)))
    columns: dict[str, list] = {"id": [e.id for e in kept], "text": [e.text for e in kept]}
    if task == "structured":
        columns["opinions"] = [example.opinions for example in kept]
    else:
        index = {label: number for number, label in enumerate(labels)}
        columns["aspects"] = [
            [{"start": start, "end": end, "label": index[label]} for start, end, label in e.aspects]
            for e in kept
        ]
    # Built in memory: the library's own caches would serve old rows after a file has changed.
    info = DatasetInfo(description=json.dumps(dropped), features=_features(task, labels))
    return Dataset.from_dict(columns, features=info.features, info=info)


def _features(task: Task, labels: Sequence[str]) -> "Features":
    from datasets import ClassLabel, Features, List, Value

    sentence = {"id": Value("string"), "text": Value("string")}
    span = {"start": Value("int32"), "end": Value("int32")}
    if task == "structured":
        roles = {role: List(span) for role in ("holder", "target", "expression")}
        return Features({**sentence, "opinions": List({**roles, "polarity": Value("string")})})
    return Features(
        {**sentence, "aspects": List({**span, "label": ClassLabel(names=list(labels))})}
    )
