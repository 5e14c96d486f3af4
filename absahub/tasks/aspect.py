"""Label each aspect that is given."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics import classification, robustness
from absahub.records import Sentence
from absahub.tasks.counting import LabelCounting
from absahub.tasks.task import Measure, ModelKind, Scored, Shape, Task


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    references = [[aspect["label"] for aspect in sentence["aspects"]] for sentence in sentences]
    predictions = [[aspect["label"] for aspect in aspects] for aspects in decoded]
    confusion = classification.confusion_matrix(
        [label for labels in references for label in labels],
        [label for labels in predictions for label in labels],
        config.num_labels,
    )
    details = classification.breakdown(confusion, config.label_names)
    details["windowed"] = sum("window" in aspect for aspects in decoded for aspect in aspects)
    metrics = classification.summary(confusion)
    if all(sentence.get("unit") for sentence in sentences):
        rows = zip(sentences, references, predictions, strict=True)
        metrics |= robustness.summary((s["id"], s["unit"], a == b) for s, a, b in rows)
    return Scored(metrics, predictions, details, references)


def labelled_aspect(labels: Sequence[str]) -> Shape:
    span = {"start": int, "end": int}
    verdict = {"label": str, "score": float, "scores": dict.fromkeys(labels, float)}
    return {"aspect": str, **span, **verdict, "window": span}


TASK = Task(
    name="aspect",
    title="Aspect-level sentiment classification",
    short_title="Aspect sentiment",
    model=ModelKind(
        name="aspect",
        field="aspects",
        given_aspects=True,
        adds=labelled_aspect,
        hub_tag="text-classification",
        summary="Given a text and its aspects, it labels each aspect {labels}.",
    ),
    score=_score,
    select_on="accuracy",
    measures=(
        Measure("macro_f1", "macro-F1", ("f1_macro", "f1", "f1_score", "macro_f1_score", "mf1")),
        Measure("accuracy", "accuracy", ("acc",)),
    ),
    counting=LabelCounting(),
    stand_ins=(
        ("vectors", "en_core_web_lg", "GloVe"),
        ("parser", "en_core_web_lg", "the papers' parsers"),
    ),
    order=1,
)
