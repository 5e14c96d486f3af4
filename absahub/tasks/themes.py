"""Say which themes a review complains about, and which it praises."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics import themes
from absahub.records import Sentence
from absahub.tasks.counting import F1Counting
from absahub.tasks.task import Measure, ModelKind, Scored, Task


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    references = [sentence["themes"] for sentence in sentences]
    predictions = [
        [{key: label[key] for key in ("theme", "polarity")} for label in labels]
        for labels in decoded
    ]
    counts = themes.match_counts(references, predictions)
    return Scored(
        themes.summary(references, predictions),
        predictions,
        f1_counts=[(matched, predicted, matched, gold) for matched, predicted, gold in counts],
    )


TASK = Task(
    name="themes",
    title="Category detection with polarity",
    short_title="Themes",
    model=ModelKind(
        name="themes",
        field="themes",
        given_aspects=False,
        adds=lambda labels: {
            "themes": [{"theme": str, "polarity": str, "score": float, "start": int, "end": int}]
        },
        hub_tag="text-classification",
        summary="Given a review and a list of themes, it finds the complaints and the praise.",
    ),
    score=_score,
    select_on="theme_f1",
    measures=(Measure("theme_f1", "theme F1"), Measure("complaint_f1", "complaint F1", (), True)),
    counting=F1Counting("theme_f1"),
)
