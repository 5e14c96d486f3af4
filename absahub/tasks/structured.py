"""Find whole opinions: holder, target, expression and polarity."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics.structured import Tokens, graph_counts, summary, token_opinions
from absahub.records import Sentence
from absahub.tasks.counting import F1Counting
from absahub.tasks.task import Measure, ModelKind, Scored, Shape, Task
from absahub.text.opinion_graphs import by_overlap, is_pretokenized, space_tokens
from absahub.text.words import split_words


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    tokens: Tokens = "spaces" if is_pretokenized(sentences) else "words"
    pairs, predictions = [], []
    for sentence, opinions in zip(sentences, decoded, strict=True):
        words = (space_tokens if tokens == "spaces" else split_words)(sentence["text"])
        predicted = list(dict.fromkeys(by_overlap(opinion, words) for opinion in opinions))
        pairs.append((token_opinions(sentence, tokens), predicted))
        predictions.append([opinion.in_characters(words) for opinion in predicted])
    encoding: Any = getattr(config, "encoding", "head-first")
    return Scored(
        summary(pairs, encoding),
        predictions,
        details={"tokens": tokens, "encoding": encoding, "features": config.features},
        f1_counts=[graph_counts(*pair) for pair in pairs],
    )


def _opinions(labels: Sequence[str]) -> Shape:
    quoted = [{"start": int, "end": int, "text": str}]
    roles = dict.fromkeys(("holder", "target", "expression"), quoted)
    return {"opinions": [{**roles, "polarity": str, "score": float}]}


TASK = Task(
    name="structured",
    title="Structured sentiment analysis",
    short_title="Opinion graphs",
    model=ModelKind(
        name="structured",
        field="opinions",
        given_aspects=False,
        adds=_opinions,
        hub_tag="token-classification",
        summary="Given a text, it finds each opinion's holder, target, expression and polarity.",
    ),
    score=_score,
    select_on="sf1",
    measures=(
        Measure("sf1", "SF1", ("sentiment_graph_f1",)),
        *(Measure(name, name.upper(), secondary=True) for name in ("nsf1", "lf1", "uf1")),
        *(
            Measure(f"{part}_f1", f"{part} F1", (part,), secondary=True)
            for part in ("targeted", "expression", "target", "holder")
        ),
    ),
    counting=F1Counting("sf1"),
    leaderboard_note="The leaderboard's parsers have the smaller sizes of --preset cpu. Its graph "
    "parsers lack pretrained word vectors, and on Basque also tags and lemmas.",
    order=2,
)
