"""A ready model on what it never trained on, through the calls that a user would make."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import absahub
from absahub.ready import DEFAULT, ReadyModel
from absahub.records import Sentence
from benchmarks.ready.data import OTHER_LANGUAGES, TEST_MESSAGES, messages, split

Found = Sequence[Sequence[Any]]  # the opinions of each text
_BINS = 10


def measure(ready: ReadyModel, starred: Path | None) -> Iterator[tuple[str, float]]:
    """Each score with its name. `starred` is a CSV file with the columns Review and Rating."""
    read = absahub.pipeline(ready.name, runtime="torch")  # in fp32 on any machine
    reviews, written = split("dmaste_book", "test"), messages(TEST_MESSAGES)
    in_reviews, in_written = (read([r["text"] for r in records]) for records in (reviews, written))
    yield "book_target_f1", target_f1(reviews, in_reviews)
    yield from zip(
        ("complaints", "false_complaints"), complaint_rates(written, in_written), strict=True
    )
    bare = (found for r, found in zip(written, in_written, strict=True) if not r["opinions"])
    yield "silent", fmean(not found for found in bare)
    yield (
        "calibration_error",
        calibration_error(*judged(reviews + written, in_reviews + in_written)),
    )
    for corpus in ("rest14", "lap14", *(() if ready.english_only else OTHER_LANGUAGES)):
        yield corpus, absahub.evaluate(ready.name, corpus).metrics["accuracy"]
    if starred:
        with starred.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for name, stars in (("one_star", "1"), ("five_stars", "5")):
            found = read([row["Review"] for row in rows if row["Rating"] == stars])
            yield name, fmean(map(complains, found))
    for corpus in ("arts_rest14", "arts_lap14") if ready.name == DEFAULT else ():
        yield corpus, absahub.evaluate(ready.name, corpus).metrics["ars"]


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
