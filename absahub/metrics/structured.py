"""The metrics of structured sentiment. SF1 and NSF1 are those of SemEval-2022 Task 10."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from absahub.errors import AbsahubError, unknown_name
from absahub.metrics import exact_match
from absahub.metrics.exact_match import scorable
from absahub.records import Sentence
from absahub.text.opinion_graphs import (
    ROLES,
    Encoding,
    TokenOpinion,
    by_official_rule,
    by_overlap,
    encode_graph,
    space_tokens,
    strays,
)
from absahub.text.words import split_words

Tokens = Literal["spaces", "words"]
Opinions = Sequence[TokenOpinion]

logger = logging.getLogger(__name__)


class GraphCounts(NamedTuple):
    precision_credit: float
    predicted: int
    recall_credit: float
    gold: int


def _cover(ours: TokenOpinion, theirs: TokenOpinion) -> float:
    pairs = zip(ours.roles, theirs.roles, strict=True)
    return sum(len(a & b) / len(a) if a else 1 for a, b in pairs) / len(ROLES)


def _credit(opinion: TokenOpinion, others: Opinions, polar: bool) -> float:
    touching = [other for other in others if opinion.touches(other)]
    if not any(other.polarity == opinion.polarity or not polar for other in touching):
        return 0.0
    # As in the official scorer, the best cover counts even if its own polarity is wrong.
    return max(_cover(opinion, other) for other in touching)


def graph_counts(gold: Opinions, predicted: Opinions, polar: bool = True) -> GraphCounts:
    """One sentence's part in SF1, or in NSF1 if not `polar`."""
    return GraphCounts(
        sum(_credit(opinion, gold, polar) for opinion in predicted),
        len(predicted),
        sum(_credit(opinion, predicted, polar) for opinion in gold),
        len(gold),
    )


def _items(opinions: Opinions, encoding: Encoding) -> dict[str, set]:
    """What each of the other metrics compares, as sets."""
    graph = encode_graph(opinions, encoding)
    return {
        **{f"{role}_f1": {t for o in opinions for t in getattr(o, role)} for role in ROLES},
        "targeted_f1": {(o.target, o.polarity) for o in opinions if o.target},
        "uf1": set(graph),
        "lf1": set(graph.items()),
    }


def _micro_average(counts: Iterable[GraphCounts]) -> tuple[float, float, float]:
    """F1, precision and recall. A ratio of nothing is 0."""
    total = GraphCounts._make(map(sum, zip(GraphCounts(0, 0, 0, 0), *counts, strict=True)))
    precision = total.precision_credit / (total.predicted or 1)
    recall = total.recall_credit / (total.gold or 1)
    return 2 * precision * recall / (precision + recall or 1), precision, recall


def summary(pairs: Sequence[tuple[Opinions, Opinions]], encoding: Encoding) -> dict[str, float]:
    """Every metric, from each sentence's gold and predicted opinions."""
    metrics: dict[str, float] = {}
    for name, polar in (("sf1", True), ("nsf1", False)):
        scores = _micro_average(graph_counts(*pair, polar) for pair in pairs)
        metrics |= zip((name, f"{name}_precision", f"{name}_recall"), scores, strict=True)
    items = [(_items(gold, encoding), _items(predicted, encoding)) for gold, predicted in pairs]
    for name in _items([], encoding):
        sets = ((gold[name], predicted[name]) for gold, predicted in items)
        counts = (GraphCounts(len(g & p), len(p), len(g & p), len(g)) for g, p in sets)
        metrics[name] = _micro_average(counts)[0]
    return metrics


def suits_graphs(gold: Iterable[Sentence]) -> bool:
    """SF1 never credits an opinion with no expression, which some corpora mark on purpose."""
    declared = (sentence for sentence in gold if sentence.get("unlabelled"))
    return all(opinion["expression"] for sentence in declared for opinion in sentence["opinions"])


def token_opinions(sentence: Sentence, tokens: Tokens) -> list[TokenOpinion]:
    if tokens == "spaces":
        words, convert = space_tokens(sentence["text"]), by_official_rule
    else:
        words, convert = split_words(sentence["text"]), by_overlap
    return [convert(opinion, words) for opinion in sentence["opinions"]]


class MetricValues(dict[str, float]):
    """Metrics by name. Those that are `not_applicable` had nothing to count, and are 0."""

    not_applicable: Sequence[str] = ()


def score_sentences(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    encoding: Encoding = "head-first",
    tokens: Tokens = "spaces",
    *,
    own_ids: bool = True,
) -> MetricValues:
    """All the metrics that suit the gold. Ids that are not the data's own may differ by side."""
    for name, value, kind in (("encoding", encoding, Encoding), ("tokens", tokens, Tokens)):
        if value not in get_args(kind):
            raise unknown_name(name, value, get_args(kind))
    expected, found = _by_id("gold", gold), _by_id("predicted", predicted)
    if not own_ids and expected.keys() != found.keys():
        if len(gold) != len(predicted):
            raise AbsahubError(
                f"There are {len(gold):,} gold sentences and {len(predicted):,} predicted ones. "
                "With no ids they are paired in order: give a sentence without opinions an "
                "empty list."
            )
        found = dict(zip(expected, predicted, strict=True))
    for side, ids in (("gold", expected.keys() - found), ("predicted", found.keys() - expected)):
        if ids:
            raise AbsahubError(
                f"Only the {side} sentences include {name_sentences(ids)}. Both sides need the "
                "same sentence ids: give a sentence without opinions an empty list."
            )
    if unlike := [id for id in expected if expected[id]["text"] != found[id]["text"]]:
        logger.warning(f"The gold and predicted texts differ in {name_sentences(unlike)}.")
    _warn_of_polarities(expected.values(), found.values())
    pairs = [(expected[id], found[id]) for id in expected]
    metrics = exact_match.summary(pairs, *exact_match.kinds_in(list(expected.values())))
    if not suits_graphs(expected.values()):
        return MetricValues(metrics)
    if tokens == "spaces":
        _warn_of_cut_tokens("gold", expected)
        _warn_of_cut_tokens("predicted", found)
    graphs = []
    for ours, theirs in pairs:
        marked = Sentence(text=theirs["text"], opinions=scorable(ours, theirs["opinions"]))
        graphs.append((token_opinions(ours, tokens), token_opinions(marked, tokens)))
    scores = MetricValues(summary(graphs, encoding) | metrics)
    items = [_items(opinions, encoding) for pair in graphs for opinions in pair]
    scores.not_applicable = [n for n in _items([], encoding) if not any(i[n] for i in items)]
    if scores.not_applicable:
        names = ", ".join(scores.not_applicable)
        logger.info(f"Not applicable, since neither side has anything to compare: {names}.")
    return scores


def _by_id(side: str, sentences: Sequence[Sentence]) -> dict[str, Sentence]:
    for item in sentences:
        if not (isinstance(item, Mapping) and item.keys() >= {"text", "opinions"}):
            raise AbsahubError(f'Expected a dict with "text" and "opinions", not {item!r:.80}.')
    ids = [sentence.get("id", str(number)) for number, sentence in enumerate(sentences, 1)]
    if repeated := [id for id, count in Counter(ids).items() if count > 1]:
        raise AbsahubError(
            f"The {side} sentences repeat {name_sentences(repeated)}. Give each its own."
        )
    return dict(zip(ids, sentences, strict=True))


def _warn_of_polarities(*sides: Iterable[Sentence]) -> None:
    gold, predicted = ({o["polarity"] for s in side for o in s["opinions"]} for side in sides)
    if unknown := predicted - gold - {"negative", "neutral", "positive"}:
        names = ", ".join(sorted(map(repr, unknown)))
        logger.warning(f"No gold opinion has the predicted polarity {names}. Check the spelling.")


def _warn_of_cut_tokens(side: str, sentences: dict[str, Sentence]) -> None:
    if ids := [id for id, sentence in sentences.items() if any(strays(sentence))]:
        logger.warning(
            f"Some {side} spans start or end inside a token, in {name_sentences(ids)}. The "
            "official rule drops or lengthens them. If the text is not tokenised by spaces, pass "
            "--tokens words."
        )


def name_sentences(ids: Iterable[str]) -> str:
    first, *rest = sorted(ids)
    return f"sentence {first!r}" + (f" and {len(rest):,} more" if rest else "")
