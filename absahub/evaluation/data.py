"""A dataset as the plain sentences that training reads, its fingerprints, and samples of it."""

import logging
import os
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from absahub.dataset_scripts.loading import label_names, load_for_model
from absahub.dataset_scripts.names import Names, corpus_name
from absahub.errors import AbsahubError
from absahub.records import Sentence
from absahub.store.files import fingerprint
from absahub.tasks import Task

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

    from absahub.modeling import Method

DataSource: TypeAlias = "Names | DatasetDict | Dataset"
IN_MEMORY = "in-memory"  # what results call data that has no name
Shots = int | Literal["all"]
logger = logging.getLogger(__name__)


def is_in_memory(dataset: object) -> bool:
    return isinstance(dataset, Mapping) or hasattr(dataset, "to_parquet")


def _relabelled(sentence: Sentence, new_label: Sequence[Any]) -> Any:
    if "aspects" not in sentence:
        return sentence
    aspects = [{**aspect, "label": new_label[aspect["label"]]} for aspect in sentence["aspects"]]
    return {**sentence, "aspects": aspects}


@dataclass(frozen=True)
class Data:
    name: str
    task: Task
    labels: list[str]
    splits: dict[str, list[Sentence]]
    files: Sequence[Path] = ()
    options: Sequence[tuple[str, str]] = ()  # the flags that read those files
    shots: int | None = None  # if the training split is a sample, its size
    drawn_from: str | None = None  # and the whole's fingerprint, which every seed's sample goes by

    @classmethod
    def load(
        cls,
        dataset: DataSource,
        model: str | Sequence[str],
        columns: Mapping[str, str] | None,
        encoding: str | None = None,
        *,
        test_only: bool = False,
    ) -> "Data":
        """For the first of the data's tasks that this kind of model does."""
        if is_in_memory(dataset):
            return cls._from_memory(dataset, model, columns, test_only)
        task, corpus, files = load_for_model(dataset, model, columns, encoding, test_only=test_only)
        splits = {name: split.to_list() for name, split in corpus.items()}
        options = [("--column", f"{role}={name}") for role, name in (columns or {}).items()]
        options += [("--encoding", encoding)] if encoding else []
        return cls(corpus_name(dataset), task, label_names(corpus), splits, files, options)

    @classmethod
    def _from_memory(
        cls,
        dataset: Any,
        model: str | Sequence[str],
        columns: Mapping[str, str] | None,
        test_only: bool,
    ) -> "Data":
        """By way of Parquet, so that it has the forms and the checks of a user's files."""
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, IN_MEMORY)
            folder.mkdir()
            splits = dataset if isinstance(dataset, Mapping) else {"train": dataset}
            for name, split in splits.items():
                if not hasattr(split, "to_parquet"):
                    raise AbsahubError(
                        f"The split {name!r} is a {type(split).__name__}. Give a datasets.Dataset."
                    )
                split.to_parquet(folder / f"{Path(str(name)).name}.parquet")
            try:
                return replace(cls.load(folder, model, columns, test_only=test_only), files=())
            except AbsahubError as error:
                message = str(error).replace(f"{scratch}{os.sep}", "").replace(".parquet", "")
                raise AbsahubError(message) from None

    def check_fit(self, method: "Method") -> None:
        sentences = [sentence for split in self.splits.values() for sentence in split]
        by_category = any(a.get("category") for s in sentences for a in s.get("aspects", ()))
        if by_category and method.model.task != self.task.model.name:
            raise AbsahubError(
                f"{self.name} labels categories, and {method.id} labels only words of the text. "
                "Choose an encoder classifier, such as bert-spc."
            )
        aspects_only = any("expression" in s.get("unlabelled", ()) for s in sentences)
        if method.model.needs_expressions and aspects_only:
            raise AbsahubError(
                f"{self.name} holds data for the aspect task, which marks no expressions, and "
                f"{method.id} needs them. Choose opinion-slots, a classifier or aspect-tagger, or "
                "a corpus of opinions, such as aste_rest14."
            )

    def fingerprint(self, *splits: str) -> str:
        """Of the texts and their annotation, however sentences and labels are numbered."""
        if self.drawn_from and not splits:
            return self.drawn_from
        return fingerprint(
            [
                [
                    _relabelled(sentence, self.labels) | {"id": None}
                    for sentence in self.splits[name]
                ]
                for name in splits or sorted(self.splits)
            ]
        )

    def described(self) -> dict[str, Any]:
        """The fields of a result that tell what it was scored on."""
        return {
            "task": self.task.name,
            "dataset": self.name,
            "labels": self.labels,
            "data_options": list(self.options),
            "data_fingerprint": self.fingerprint(),
            "test_fingerprint": self.fingerprint("test"),
        }

    def numbered_as(self, labels: list[str]) -> "Data":
        """The same data with its labels as indices into `labels`, which must have them all."""
        index = [labels.index(name) for name in self.labels]
        splits = {k: [_relabelled(s, index) for s in split] for k, split in self.splits.items()}
        return replace(self, labels=labels, splits=splits)


def sample_sizes(data: Data, shots: Sequence[Shots]) -> list[int | None]:
    """Each size once, with None for all the training sentences."""
    available, sizes = len(data.splits["train"]), list[int | None]()
    for size in (available if size == "all" else size for size in shots):
        if not isinstance(size, int) or size < 1:
            raise AbsahubError(f"--shots has {size!r}. Give numbers of sentences from 1, or all.")
        if size > available:
            logger.warning(
                f"{data.name} has {available:,} training sentences, so {size:,} shots means all."
            )
        sizes.append(size if size < available else None)
    return list(dict.fromkeys(sizes))


def sampled(data: Data, size: int | None, seed: int) -> Data:
    """With one seed, each sample holds the smaller ones, and is the same for every method."""
    if size is None:
        return data
    train = data.splits["train"]
    order = random.Random(f"shots {seed}").sample(range(len(train)), len(train))
    # A plain draw of a few would often miss the rarest label.
    first = {label: index for index in reversed(order) for label in _labels(train[index])}
    leaders = set(first.values())
    order.sort(key=lambda index: index not in leaders)
    splits = data.splits | {"train": [train[index] for index in sorted(order[:size])]}
    return replace(data, splits=splits, shots=size, drawn_from=data.fingerprint())


def _labels(sentence: Sentence) -> list[Any]:
    labels: list[Any] = [aspect["label"] for aspect in sentence.get("aspects", ())]
    return labels or [opinion["polarity"] for opinion in sentence.get("opinions", ())]
