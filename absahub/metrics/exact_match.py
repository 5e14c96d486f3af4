"""Triplet and quad F1: an opinion is right only if all its parts are. Micro-averaged."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, NamedTuple

from absahub.metrics.spans import micro_average
from absahub.records import Opinion, Sentence, Span
from absahub.text.opinion_graphs import by_overlap
from absahub.text.words import split_words

Kind = Literal["triplet", "quad"]
Pair = tuple[Sentence, Sentence]  # gold and predicted


class _Quad(NamedTuple):
    """An implicit target or expression is empty."""

    target: Hashable
    expression: Hashable
    polarity: str | None
    category: str | None


def kinds_in(gold: Sequence[Sentence]) -> list[Kind]:
    """Opinions with categories are quads, and those of a corpus without holders triplets."""
    if any(o.get("category") for s in gold for o in s.get("quoted") or s["opinions"]):
        return ["quad", "triplet"]
    return ["triplet"] if any("holder" in (s.get("unlabelled") or ()) for s in gold) else []


def scorable(gold: Sentence, opinions: Iterable[Opinion]) -> list[Opinion]:
    """The opinions without the parts and kinds that the gold's corpus never marks."""
    unlabelled = gold.get("unlabelled") or ()
    kept = []
    for given in opinions:
        opinion = given.copy()
        if "holder" in unlabelled:
            opinion["holder"] = []
        if "expression" in unlabelled:
            opinion["expression"] = []
        if _is_marked(gold, opinion["target"], opinion["expression"]):
            kept.append(opinion)
    return kept


def _is_marked(gold: Sentence, target: object, expression: object) -> bool:
    unlabelled = gold.get("unlabelled") or ()
    if not target and "implicit_target" in unlabelled:
        return False
    return bool(expression) or "expression" in unlabelled or "implicit_expression" not in unlabelled


def _as_words(text: str, opinions: Iterable[Opinion]) -> list[_Quad]:
    words = split_words(text)
    return [_Quad(*by_overlap(o, words)[1:4], o.get("category")) for o in opinions]


def _as_strings(text: str, opinions: Iterable[Opinion]) -> list[_Quad]:
    def string(spans: list[Span]) -> str | None:
        return " ".join(word for s in spans for word in text[s["start"] : s["end"]].split()) or None

    return [
        _Quad(string(o["target"]), string(o["expression"]), o["polarity"], o.get("category"))
        for o in opinions
    ]


def _quads(gold: Sentence, predicted: Sentence) -> tuple[list[_Quad], list[_Quad]]:
    """Compared as strings if either side has only strings, as ASQP's published scores are."""
    expected, found = gold.get("quoted"), predicted.get("quoted")
    convert = _as_words if expected is None and found is None else _as_strings
    return (
        convert(gold["text"], gold["opinions"])
        if expected is None
        else [_Quad(**quoted) for quoted in expected],
        convert(predicted["text"], scorable(gold, predicted["opinions"]))
        if found is None
        else [_Quad(**q) for q in found if _is_marked(gold, q["target"], q["expression"])],
    )


def _tally(quads: list[_Quad], kind: Kind) -> Counter[tuple]:
    """A repeat stays in the count, but quads that differ only in category are one triplet."""
    tally: Counter[tuple] = Counter()
    for quad, count in Counter(quads).items():
        key = quad if kind == "quad" else quad[:3]
        tally[key] = max(tally[key], count)
    return tally


def identity(gold: Sentence, opinion: Opinion, kind: Kind) -> tuple:
    """Equal for two predictions that are one and the same to the metric."""
    convert = _as_words if gold.get("quoted") is None else _as_strings
    [key] = _tally(convert(gold["text"], [opinion]), kind)
    return key


def match_counts(pairs: Iterable[Pair], kind: Kind) -> list[tuple[int, int, int]]:
    """For each sentence: matched, predicted and gold."""
    counts = []
    for pair in pairs:
        gold, predicted = (_tally(side, kind) for side in _quads(*pair))
        counts.append(((gold & predicted).total(), predicted.total(), gold.total()))
    return counts


def summary(pairs: Sequence[Pair], *kinds: Kind) -> dict[str, float]:
    scores = (micro_average(kind, match_counts(pairs, kind)) for kind in kinds)
    return {name: value for of_kind in scores for name, value in of_kind.items()}
