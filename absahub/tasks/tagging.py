"""Find the aspects in a text, and label each."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics import spans
from absahub.records import Sentence
from absahub.tasks.aspect import labelled_aspect
from absahub.tasks.counting import F1Counting
from absahub.tasks.task import Measure, ModelKind, Scored, Task


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    references = [sentence["aspects"] for sentence in sentences]
    predictions = [
        [{key: aspect[key] for key in ("start", "end", "label")} for aspect in aspects]
        for aspects in decoded
    ]
    counts = spans.match_counts(references, predictions, labelled=True)
    return Scored(
        spans.summary(references, predictions),
        predictions,
        f1_counts=[(matched, predicted, matched, gold) for matched, predicted, gold in counts],
    )


TASK = Task(
    name="tagging",
    title="Aspect extraction with sentiment",
    short_title="Aspect tagging",
    model=ModelKind(
        name="tagging",
        field="aspects",
        given_aspects=False,
        adds=lambda labels: {"aspects": [labelled_aspect(labels)]},
        hub_tag="token-classification",
        summary="Given a text, it finds the aspects, and labels each {labels}.",
    ),
    score=_score,
    select_on="span_f1",
    measures=(Measure("span_f1", "span F1"), Measure("extraction_f1", "extraction F1")),
    counting=F1Counting("span_f1"),
    order=3,
)
