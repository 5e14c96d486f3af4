"""A data set as the plain sentences that training reads, with the fingerprints that name it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absahub.dataset_scripts.loading import label_names, load_for_model
from absahub.dataset_scripts.names import Names, corpus_name
from absahub.errors import AbsahubError
from absahub.records import Sentence
from absahub.storage import fingerprint
from absahub.tasks import Task

if TYPE_CHECKING:
    from absahub.modeling import Method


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

    @classmethod
    def load(
        cls,
        dataset: Names,
        model: str | Sequence[str],
        columns: Mapping[str, str] | None,
        encoding: str | None = None,
        *,
        test_only: bool = False,
    ) -> "Data":
        """For the first of the data's tasks that this kind of model does."""
        task, corpus, files = load_for_model(dataset, model, columns, encoding, test_only=test_only)
        splits = {name: split.to_list() for name, split in corpus.items()}
        options = [("--column", f"{role}={name}") for role, name in (columns or {}).items()]
        options += [("--encoding", encoding)] if encoding else []
        return cls(corpus_name(dataset), task, label_names(corpus), splits, files, options)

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
