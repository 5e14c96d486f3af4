"""What `absahub errors` finds.

A case is one thing to get right, an aspect or an opinion, with what each run made of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.records import Sentence, Span
from absahub.store.formats import DIAGNOSIS
from absahub.store.results import RunResult
from absahub.text.words import plain_words

CORRECT = "correct"
WRONG_LABEL = "wrong label"


@dataclass(frozen=True)
class Answer:
    kind: str  # CORRECT, or the kind of error
    shown: str  # what the run predicted, if anything
    label: str | None = None


@dataclass(frozen=True)
class Case:
    sentence: int
    gold: str | None  # as it is shown; None for a prediction that stands for nothing in the gold
    label: str | None
    answers: tuple[Answer | None, ...]  # one for each run; None where there is no gold to answer
    subject: str | None = None  # the aspect or target; None if it is implicit or unknown
    spans: tuple[Span, ...] = ()  # to highlight
    implicit: bool = False

    def right(self, run: int) -> bool:
        answer = self.answers[run]
        return answer is not None and answer.kind == CORRECT

    @property
    def kinds(self) -> list[str]:
        """Of the runs' errors."""
        return sorted({answer.kind for answer in self.answers if answer} - {CORRECT})


def subjects(sentence: Sentence) -> list[str]:
    """What a sentence's aspects, or its opinions' targets, are called."""
    text = sentence["text"]
    aspects = [
        plain_words(aspect["category"]) if aspect.get("category") else words_at(text, [aspect])
        for aspect in sentence.get("aspects", ())
    ]
    return aspects + [words_at(text, o["target"]) for o in sentence.get("opinions", ())]


def words_at(text: str, spans: Sequence[Span]) -> str:
    return " ".join(word for span in spans for word in text[span["start"] : span["end"]].split())


def label_cases(runs: Sequence[RunResult], sentences: Sequence[Sentence] | None) -> list[Case]:
    """Of the aspect task, whose results hold the gold labels, so that the texts may be lacking."""
    first, cases = runs[0], []
    references = first.references or []
    sizes = [len(sentence["aspects"]) for sentence in sentences or ()] or list(map(len, references))
    if any(list(map(len, run.predictions)) != sizes for run in runs):
        raise AbsahubError("The predictions do not fit the test aspects. Score the runs again.")
    for index, labels in enumerate(references):
        for position, label in enumerate(labels):
            gold = first.labels[label]
            predicted = [run.labels[run.predictions[index][position]] for run in runs]
            answers = tuple(Answer(CORRECT if s == gold else WRONG_LABEL, s, s) for s in predicted)
            if sentences is None:
                cases.append(Case(index, gold, gold, answers))
                continue
            aspect = sentences[index]["aspects"][position]
            subject = subjects(sentences[index])[position]
            spans = () if aspect.get("category") else (aspect,)
            cases.append(Case(index, f"{subject}: {gold}", gold, answers, subject, spans))
    return cases


@dataclass(frozen=True)
class Slice:
    meaning: str
    members: frozenset[int] = field(repr=False)  # indices into the cases
    accuracies: tuple[float, ...]  # one for each run; none if the slice is empty
    p: float | None = None  # that two runs differ here
    p_holm: float | None = None


@dataclass(frozen=True)
class RunErrors:
    name: str  # as it was given
    method: str  # or its --name
    confusion: list[list[int]]  # gold by predicted, over the `labels` of the diagnosis
    kinds: Mapping[str, int]  # empty for the aspect task, whose only error is a wrong label


@dataclass(frozen=True)
class Diagnosis:
    task: str
    dataset: str
    labels: list[str]
    runs: list[RunErrors]
    slices: Mapping[str, Slice]
    notes: list[str]
    cases: list[Case] = field(repr=False)
    texts: list[str] | None = field(repr=False)  # of the test sentences, if they were found
    files_read: list[Path] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain values with no corpus text, as in `absahub errors --json`.

        A key is about the first run, and its twin that ends in `_b` about the second.
        """
        content: dict[str, Any] = {"format_version": DIAGNOSIS.version, "task": self.task}
        content |= {"dataset": self.dataset, "labels": self.labels}
        for run, suffix in zip(self.runs, ("", "_b"), strict=False):
            own = {"run": run.name, "method": run.method}
            about = own | {"confusion_matrix": run.confusion, "kinds": dict(run.kinds)}
            content |= {key + suffix: value for key, value in about.items()}
        slices = {name: self._slice_dict(part) for name, part in self.slices.items()}
        return content | {"slices": slices, "notes": self.notes}

    def _slice_dict(self, part: Slice) -> dict[str, Any]:
        first, second = (*part.accuracies, None, None)[:2]
        content = {"meaning": part.meaning, "count": len(part.members), "accuracy": first}
        paired = {"accuracy_b": second, "p": part.p, "p_holm": part.p_holm}
        return content | paired if self.runs[1:] else content
