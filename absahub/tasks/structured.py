"""Scoring models of structured sentiment."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics.structured import Tokens, graph_counts, summary, token_opinions
from absahub.records import Sentence
from absahub.tasks import Scored, TaskSpec
from absahub.text.opinion_tokens import by_overlap, is_pretokenized, space_tokens
from absahub.text.words import split_words


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    tokens: Tokens = "spaces" if is_pretokenized(sentences) else "words"
    pairs, predictions = [], []
    for sentence, opinions in zip(sentences, decoded, strict=True):
        cut = (space_tokens if tokens == "spaces" else split_words)(sentence["text"])
        predicted = list(dict.fromkeys(by_overlap(opinion, cut) for opinion in opinions))
        pairs.append((token_opinions(sentence, tokens), predicted))
        predictions.append([opinion.in_characters(cut) for opinion in predicted])
    encoding: Any = getattr(config, "encoding", "head-first")
    return Scored(
        summary(pairs, encoding),
        predictions,
        details={"tokens": tokens, "encoding": encoding, "features": config.features},
        f1_counts=[graph_counts(*pair) for pair in pairs],
    )


TASK = TaskSpec("sf1", _score)
