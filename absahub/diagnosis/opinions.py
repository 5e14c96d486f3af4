"""Gold and predicted opinions, paired one to one, with the kind of each error."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from absahub.diagnosis.cases import CORRECT, Answer, Case, words_at
from absahub.metrics.structured import token_opinions
from absahub.records import Opinion, Sentence, Span
from absahub.store.results import RunResult
from absahub.text.opinion_graphs import ROLES, by_overlap
from absahub.text.words import split_words

# An error has the first kind that fits it, and pairs are made in this order too.
KINDS = {
    CORRECT: "Every part is exactly right",
    "polarity": "The spans are right, and the polarity is not",
    "category": "Only the category is wrong",
    "boundary": "Each span overlaps the right one, but not all are exact",
    "holder": "The target and expression are found, but not the holder",
    "implicit": "A target or expression is given where none is stated, or the reverse",
    "pairing": "A target and an expression that both sides have are joined differently",
    "target": "The expression is found, with another target",
    "expression": "The target is found, with another expression",
    "missed": "Nothing is predicted for a gold one",
    "spurious": "A prediction stands for no gold one",
}
_ORDER = list(KINDS)
Role = tuple[Hashable, ...]  # its tokens; empty if it is implicit


@dataclass(frozen=True)
class OpinionParts:
    holder: Role
    target: Role
    expression: Role
    polarity: str | None
    category: str | None
    words: tuple[str, ...] = field(default=("", "", ""), compare=False)  # of the three roles
    spans: tuple[Span, ...] = field(default=(), compare=False)

    @property
    def roles(self) -> tuple[Role, Role, Role]:
        return self.holder, self.target, self.expression


def _overlap(a: Role, b: Role) -> bool:
    return not set(a).isdisjoint(b)


def _touch(a: Role, b: Role) -> bool:
    return a == b or _overlap(a, b)


def _crossed(one: OpinionParts, others: Sequence[OpinionParts]) -> bool:
    """Whether the other side has its target and its expression, but in no one opinion."""
    found = {
        (_overlap(one.target, o.target), _overlap(one.expression, o.expression)) for o in others
    }
    return {(True, False), (False, True)} <= found and (True, True) not in found


def _kind(gold: OpinionParts, predicted: OpinionParts, crossed: bool) -> str | None:
    if gold == predicted:
        return CORRECT
    if gold.roles == predicted.roles:
        return "polarity" if gold.polarity != predicted.polarity else "category"
    pairs = [(gold.target, predicted.target), (gold.expression, predicted.expression)]
    target, expression = (_overlap(*pair) for pair in pairs)
    if not (target or expression):
        return None
    if all(_touch(*pair) for pair in pairs):
        return "boundary" if _touch(gold.holder, predicted.holder) else "holder"
    if any(bool(a) != bool(b) for a, b in pairs):
        return "implicit"
    return "pairing" if crossed else "target" if expression else "expression"


def align(
    gold: Sequence[OpinionParts], predicted: Sequence[OpinionParts]
) -> list[tuple[OpinionParts | None, OpinionParts | None, str]]:
    """Each gold opinion in order, with its prediction and kind; then the predictions left over."""
    options = [
        (_ORDER.index(kind), i, j)
        for (i, a), (j, b) in product(enumerate(gold), enumerate(predicted))
        if (kind := _kind(a, b, _crossed(a, predicted) or _crossed(b, gold)))
    ]
    rows: list[tuple[OpinionParts | None, OpinionParts | None, str]]
    rows = [(one, None, "pairing" if _crossed(one, predicted) else "missed") for one in gold]
    left = dict(enumerate(predicted))
    for order, i, j in sorted(options):
        if rows[i][1] is None and j in left:
            rows[i] = gold[i], left.pop(j), _ORDER[order]
    return rows + [(None, o, "pairing" if _crossed(o, gold) else "spurious") for o in left.values()]


def _parts(run: RunResult, sentence: Sentence, given: Sequence[Any]) -> list[OpinionParts]:
    """In the units that the task's own metric compares: characters, tokens or strings."""
    text, found = sentence["text"], []
    for one in given:
        roles: Sequence[Role]
        if "opinions" not in sentence:
            opinion = Opinion(holder=[], target=[one], expression=[], polarity=one["label"])
        else:
            opinion = one
        words = tuple(words_at(text, opinion[role]) for role in ROLES)
        if "opinions" not in sentence:
            roles = [(), tuple(range(one["start"], one["end"])), ()]
        elif run.task == "structured":
            alone = Sentence(text=text, opinions=[opinion])
            [tokens] = token_opinions(alone, run.details.get("tokens", "words"))
            roles = [tuple(sorted(role)) for role in tokens.roles]
        elif sentence.get("quoted") is None:
            tokens = by_overlap(opinion, split_words(text))
            roles = [(), tuple(sorted(tokens.target)), tuple(sorted(tokens.expression))]
        else:
            roles = [(), *(tuple(string.split()) for string in words[1:])]
        spans = tuple(span for role in ROLES for span in opinion[role])
        category = opinion.get("category") if run.task == "quad" else None
        holder, target, expression = roles
        found.append(
            OpinionParts(holder, target, expression, opinion["polarity"], category, words, spans)
        )
    return found


def _named(aspects: Sequence[Any], labels: Sequence[str]) -> list[dict[str, Any]]:
    return [{**aspect, "label": labels[aspect["label"]]} for aspect in aspects]


def _gold(run: RunResult, sentence: Sentence, labels: Sequence[str]) -> list[OpinionParts]:
    if "opinions" not in sentence:
        return list(dict.fromkeys(_parts(run, sentence, _named(sentence["aspects"], labels))))
    located = _parts(run, sentence, sentence["opinions"])
    if run.task == "structured" or (quoted := sentence.get("quoted")) is None:
        return located
    spans, found = {parts: parts.spans for parts in located}, []
    for one in quoted:  # the text need not hold these
        words = ("", one["target"] or "", one["expression"] or "")
        category = one["category"] if run.task == "quad" else None
        key = (), tuple(words[1].split()), tuple(words[2].split()), one["polarity"], category
        found.append(OpinionParts(*key, words, spans.get(OpinionParts(*key), ())))
    return found


def _shown(parts: OpinionParts | None, sentence: Sentence) -> str:
    if parts is None:
        return ""
    holder, target, expression = parts.words
    if "opinions" not in sentence:
        return f"{target}: {parts.polarity}"
    core = f"{target or '(implicit)'} ← {expression or '(implicit)'}: {parts.polarity}"
    return ", ".join(filter(None, [core, parts.category, holder and f"held by {holder}"]))


def opinion_cases(
    runs: Sequence[RunResult], sentences: Sequence[Sentence], labels: Sequence[str]
) -> list[Case]:
    """Of the tasks that find spans. A tagged aspect is an opinion with only a target."""
    cases = []
    for index, sentence in enumerate(sentences):
        gold, aligned = _gold(runs[0], sentence, labels), []
        for run in runs:
            given = run.predictions[index]
            given = given if "opinions" in sentence else _named(given, run.labels)
            aligned.append(
                [
                    (
                        predicted,
                        Answer(
                            kind,
                            _shown(predicted, sentence),
                            predicted.polarity if predicted else None,
                        ),
                    )
                    for _, predicted, kind in align(gold, _parts(run, sentence, given))
                ]
            )
        stated = "opinions" not in sentence or "expression" in (sentence.get("unlabelled") or ())
        for position, one in enumerate(gold):
            answers = tuple(rows[position][1] for rows in aligned)
            implicit = not (one.target and (stated or one.expression))
            shown, subject = _shown(one, sentence), one.words[1] or None
            cases.append(Case(index, shown, one.polarity, answers, subject, one.spans, implicit))
        extras = [dict(rows[len(gold) :]) for rows in aligned]
        for predicted in filter(
            None, dict.fromkeys(predicted for extra in extras for predicted in extra)
        ):
            answered = tuple(extra.get(predicted) for extra in extras)
            cases.append(Case(index, None, None, answered, spans=predicted.spans))
    return cases
