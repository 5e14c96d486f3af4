"""A case is one thing to get right, an aspect or an opinion, with what each run made of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from absahub.errors import AbsahubError
from absahub.records import Sentence, Span
from absahub.store.results import RunResult
from absahub.text.categories import plain_words

CORRECT = "correct"
WRONG_LABEL = "wrong label"


@dataclass(frozen=True)
class Answer:
    kind: str  # CORRECT, or the kind of error
    shown: str  # what the run said, if anything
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
            said = [run.labels[run.predictions[index][position]] for run in runs]
            answers = tuple(Answer(CORRECT if s == gold else WRONG_LABEL, s, s) for s in said)
            if sentences is None:
                cases.append(Case(index, gold, gold, answers))
                continue
            aspect = sentences[index]["aspects"][position]
            subject = subjects(sentences[index])[position]
            spans = () if aspect.get("category") else (aspect,)
            cases.append(Case(index, f"{subject}: {gold}", gold, answers, subject, spans))
    return cases
