"""A ready model on what it never trained on, through the calls that a user would make."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import absahub
from absahub.ready import DEFAULT, ReadyModel
from benchmarks.ready.data import OTHER_LANGUAGES, TEST_MESSAGES, messages, split
from benchmarks.ready.measures import (
    calibration_error,
    complains,
    complaint_rates,
    judged,
    target_f1,
)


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
