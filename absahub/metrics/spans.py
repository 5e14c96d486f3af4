"""F1 over exactly matching spans, with their labels and without."""

from collections.abc import Mapping, Sequence
from typing import Any

from absahub.errors import AbsahubError

Aspects = Sequence[Sequence[Mapping[str, Any]]]  # for each sentence, its {start, end, label}
MatchCounts = tuple[int, int, int]  # matched, predicted, gold


def match_counts(references: Aspects, predictions: Aspects, *, labelled: bool) -> list[MatchCounts]:
    """For each sentence. A repeated span counts once."""
    if len(references) != len(predictions):
        raise AbsahubError(f"{len(predictions)} predictions for {len(references)} references.")
    keys = ("start", "end", "label") if labelled else ("start", "end")
    counts = []
    for sentence in zip(references, predictions, strict=True):
        gold, predicted = ({tuple(span[key] for key in keys) for span in side} for side in sentence)
        counts.append((len(gold & predicted), len(predicted), len(gold)))
    return counts


def micro_average(name: str, counts: Sequence[MatchCounts]) -> dict[str, float]:
    matched, predicted, gold = (sum(count[k] for count in counts) for k in range(3))
    return {
        f"{name}_f1": 2 * matched / max(predicted + gold, 1),
        f"{name}_precision": matched / max(predicted, 1),
        f"{name}_recall": matched / max(gold, 1),
    }


def summary(references: Aspects, predictions: Aspects) -> dict[str, float]:
    """`span_...` asks for the right label too, and `extraction_...` does not."""
    spans = micro_average("span", match_counts(references, predictions, labelled=True))
    return spans | micro_average(
        "extraction", match_counts(references, predictions, labelled=False)
    )
