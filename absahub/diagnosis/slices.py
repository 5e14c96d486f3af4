"""The parts of a test set on which methods are known to differ."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from absahub.dataset_scripts import CORPORA
from absahub.diagnosis.cases import Case, subjects
from absahub.evaluation.data import Data
from absahub.metrics.robustness import kind_of
from absahub.text.words import split_words, text_key

_SHORT, _LONG = 15, 30  # words
# With the forms that are typed, or tokenised, without their apostrophe.
_NEGATION = re.compile(
    r"no|not|n'?t|never|none|nothing|nobody|nowhere|neither|nor|cannot|without|hardly|barely|"
    r"scarcely|(do|does|did|is|are|was|were|ca|could|wo|would|should|has|have)nt"
)
_ARTS = {
    "original": "ARTS: the sentence as it was",
    "revtgt": "ARTS: the aspect's sentiment is reversed",
    "revnon": "ARTS: the other aspects' sentiment is reversed",
    "adddiff": "ARTS: aspects of the opposite sentiment are added",
}


class Rule(NamedTuple):
    meaning: str
    holds: Callable[[Case], bool]


def slice_rules(cases: Sequence[Case], data: Data | None, training: Data | None) -> dict[str, Rule]:
    """By name. Without `data` there are only those that the gold labels tell."""
    labels = defaultdict(list)
    for case in cases:
        if case.gold is not None:
            labels[case.sentence].append(case.label)
    rules = {
        "all": Rule("The whole test set", lambda case: True),
        "single": Rule("Alone in its sentence", lambda case: len(labels[case.sentence]) == 1),
        "uniform": Rule(
            "One of several in a sentence, all with one label",
            lambda case: len(labels[case.sentence]) > len(set(labels[case.sentence])) == 1,
        ),
        "mixed": Rule(
            "In a sentence whose labels differ", lambda case: len(set(labels[case.sentence])) > 1
        ),
        "neutral": Rule("Labelled neutral", lambda case: str(case.label).casefold() == "neutral"),
    }
    if data and data.task.model.field == "opinions":
        rules["implicit"] = Rule("With no stated target or expression", lambda case: case.implicit)
    return rules | (_text_rules(data) if data else {}) | (_seen_rules(training) if training else {})


def _text_rules(data: Data) -> dict[str, Rule]:
    sentences = data.splits["test"]
    words = [
        [
            word.form.casefold()
            for word in split_words(s["text"])
            if any(map(str.isalnum, word.form))
        ]
        for s in sentences
    ]

    def length(meaning: str, least: float, most: float) -> Rule:
        return Rule(
            f"In a sentence of {meaning}", lambda c: least <= len(words[c.sentence]) <= most
        )

    def arts(kind: str) -> Rule:
        return Rule(_ARTS[kind], lambda case: kind_of(sentences[case.sentence]["id"]) == kind)

    rules = {}
    if data.name not in CORPORA or CORPORA[data.name].language == "en":
        rules["negation"] = Rule(
            "In a sentence with an English word such as not, no or never",
            lambda case: any(map(_NEGATION.fullmatch, words[case.sentence])),
        )
    rules["short"] = length(f"up to {_SHORT} words", 0, _SHORT)
    rules["medium"] = length(f"{_SHORT + 1} to {_LONG} words", _SHORT + 1, _LONG)
    rules["long"] = length(f"over {_LONG} words", _LONG + 1, float("inf"))
    if all(sentence.get("unit") for sentence in sentences):
        rules |= {kind: arts(kind) for kind in _ARTS}
    return rules


def _seen_rules(training: Data) -> dict[str, Rule]:
    known = {text_key(name) for sentence in training.splits["train"] for name in subjects(sentence)}
    noun = "An aspect" if training.task.model.field == "aspects" else "A target"

    def rule(seen: bool) -> Rule:
        return Rule(
            f"{noun} that the train split of {training.name} {'has' if seen else 'lacks'}",
            lambda case: case.subject is not None and (text_key(case.subject) in known) == seen,
        )

    return {"seen": rule(True), "unseen": rule(False)}
