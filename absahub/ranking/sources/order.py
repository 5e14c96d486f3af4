"""Whether a file's rows are the test examples, in their order."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from absahub.errors import AbsahubError
from absahub.records import Sentence
from absahub.text.sameness import text_key

# What each example is about: a list for each of "text", "aspect" and "category" that is known.
Subjects = Mapping[str, Sequence[str]]

_LEAST_LIKENESS = 0.6  # of a text that another tool has respelt, as with -LRB- or $T$


def subjects_of(sentences: Sequence[Sentence]) -> Subjects:
    """For each aspect."""
    rows = [(s["text"], aspect) for s in sentences for aspect in s["aspects"]]
    texts = {"text": [text for text, _ in rows]}
    if any(aspect.get("category") for _, aspect in rows):
        return texts | {"category": [aspect["category"] for _, aspect in rows]}
    return texts | {"aspect": [text[aspect["start"] : aspect["end"]] for text, aspect in rows]}


def are_unlike(a: str, b: str) -> bool:
    """Whether they cannot be spellings of one text. An empty cell contradicts nothing."""
    a, b = text_key(a)[:500], text_key(b)[:500]
    return bool(a and b) and SequenceMatcher(None, a, b, autojunk=False).ratio() < _LEAST_LIKENESS


def check_order(name: str, given: Subjects, reference: str, expected: Subjects) -> None:
    """Both have the same number of examples."""
    for role in (role for role in expected if role in given):
        known = set(map(text_key, expected[role]))
        for number, (theirs, ours) in enumerate(zip(given[role], expected[role], strict=True), 1):
            key, wanted = text_key(theirs), text_key(ours)
            if key and wanted and key != wanted and (key in known or are_unlike(theirs, ours)):
                raise AbsahubError(
                    f"{name}: example {number} has the {role} {theirs[:60]!r}, but that of "
                    f"{reference} has {ours[:60]!r}. Give the examples in the test set's order."
                )
