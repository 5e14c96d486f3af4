"""Find each opinion's target, expression and polarity."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from absahub.metrics import exact_match
from absahub.metrics.exact_match import Kind
from absahub.metrics.structured import Tokens, suits_graphs, summary, token_opinions
from absahub.records import Opinion, Sentence
from absahub.tasks import structured
from absahub.tasks.counting import F1Counting
from absahub.tasks.task import Measure, Scored, Task
from absahub.text.opinion_graphs import by_overlap, is_pretokenized, space_tokens
from absahub.text.quoted_opinions import placed
from absahub.text.words import split_words


def score_exactly(
    kinds: Sequence[Kind], sentences: Sequence[Sentence], decoded: Sequence[list], config: Any
) -> Scored:
    """The first of `kinds` is the task's own. What was decoded may be `QuotedOpinion`s."""
    tokens: Tokens = "spaces" if is_pretokenized(sentences) else "words"
    pairs = [
        (gold, _predicted(gold, opinions, tokens, kinds[0]))
        for gold, opinions in zip(sentences, decoded, strict=True)
    ]
    metrics = exact_match.summary(pairs, *kinds)
    if suits_graphs(sentences):
        graphs = [(token_opinions(g, "words"), _once(p)) for g, p in pairs]
        scores = summary(graphs, "head-first")
        metrics |= {name: value for name, value in scores.items() if name.startswith("sf1")}
    counts = exact_match.match_counts(pairs, kinds[0])
    return Scored(
        metrics,
        [predicted["opinions"] for _, predicted in pairs],
        details={"tokens": tokens, "features": config.features},
        f1_counts=[(matched, predicted, matched, gold) for matched, predicted, gold in counts],
    )


def _predicted(gold: Sentence, decoded: list, tokens: Tokens, kind: Kind) -> Sentence:
    """Strings are scored as they are, so that those which the text lacks count as wrong."""
    text = gold["text"]
    if all(isinstance(opinion["target"], list) for opinion in decoded):
        return Sentence(text=text, opinions=_distinct(gold, decoded, tokens, kind))
    quoted = list({tuple(opinion.values()): opinion for opinion in decoded}.values())
    opinions = _distinct(gold, placed(text, quoted), tokens, kind)
    return Sentence(text=text, opinions=opinions, quoted=quoted)


def _once(sentence: Sentence) -> list:
    return list(dict.fromkeys(token_opinions(sentence, "words")))


def _distinct(gold: Sentence, decoded: list, tokens: Tokens, kind: Kind) -> list[Opinion]:
    """On the corpus's own tokens. Of those that are then the same, the likeliest stays."""
    # Strings that were quoted from a tokenised text may still words a token.
    by_spaces = tokens == "spaces" and gold.get("quoted") is None
    words = (space_tokens if by_spaces else split_words)(gold["text"])
    likeliest_first = sorted(decoded, key=lambda opinion: -opinion.get("score", 0))
    distinct: dict[tuple, Opinion] = {}
    for opinion in exact_match.scorable(gold, likeliest_first):
        stored = by_overlap(opinion, words).in_characters(words)
        if "category" in opinion:
            stored["category"] = opinion["category"]
        distinct.setdefault(exact_match.identity(gold, stored, kind), stored)
    return list(distinct.values())


TASK = Task(
    name="triplet",
    title="Aspect sentiment triplet extraction",
    short_title="Triplets",
    model=structured.TASK.model,
    score=partial(score_exactly, ["triplet"]),
    select_on="triplet_f1",
    measures=(Measure("triplet_f1", "triplet F1"),),
    counting=F1Counting("triplet_f1"),
    takes_strings=True,
    order=4,
)
