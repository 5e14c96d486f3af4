"""How a ready model's opinions are judged, on validation and on test data alike."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from absahub.records import Sentence

Found = Sequence[Sequence[Any]]  # the opinions of each text
_BINS = 10


def target_f1(records: Sequence[Sentence], found: Found) -> float:
    """Of explicit targets with their polarity, matched exactly."""

    def targets(opinions: Sequence[Any]) -> set[tuple[int, int, str]]:
        return {(t["start"], t["end"], o["polarity"]) for o in opinions for t in o["target"]}

    pairs = [
        (targets(r["opinions"]), targets(ours)) for r, ours in zip(records, found, strict=True)
    ]
    matched = sum(len(gold & ours) for gold, ours in pairs)
    return 2 * matched / sum(len(gold) + len(ours) for gold, ours in pairs)


def complains(opinions: Sequence[Any]) -> bool:
    return any(opinion["polarity"] == "negative" for opinion in opinions)


def complaint_rates(records: Sequence[Sentence], found: Found) -> tuple[float, float]:
    """The shares that give a complaint, of the texts that hold one and of the others."""
    pairs = [(complains(r["opinions"]), complains(o)) for r, o in zip(records, found, strict=True)]
    return fmean(o for gold, o in pairs if gold), fmean(o for gold, o in pairs if not gold)


def judged(records: Sequence[Sentence], found: Found) -> tuple[list[float], list[bool]]:
    """Each opinion's score, and whether a gold one has its polarity and a word in the same role."""

    def agree(ours: Any, gold: Any) -> bool:
        spans = (
            (a, b) for role in ("target", "expression") for a in ours[role] for b in gold[role]
        )
        overlap = any(a["start"] < b["end"] and b["start"] < a["end"] for a, b in spans)
        placed = ours["target"] or ours["expression"]
        return ours["polarity"] == gold["polarity"] and (overlap or not placed)

    pairs = [(r, o) for r, opinions in zip(records, found, strict=True) for o in opinions]
    right = [any(agree(ours, gold) for gold in record["opinions"]) for record, ours in pairs]
    return [ours["score"] for _, ours in pairs], right


def calibration_error(scores: Sequence[float], right: Sequence[bool]) -> float:
    """The expected gap between a score and the share that is right, over ten equal bins."""
    bins = np.minimum(np.multiply(scores, _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, np.subtract(scores, right))).sum() / len(scores))
