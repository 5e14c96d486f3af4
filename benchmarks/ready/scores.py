"""A ready model on what it never trained on, under the runtime that a user gets by default."""

import csv
import html
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from absahub.evaluation.data import Data
from absahub.ready import DEFAULT, ReadyModel
from absahub.records import Sentence
from benchmarks.ready.data import OTHER_LANGUAGES, behaviour, fabsa, split
from benchmarks.ready.staging import pipeline

Found = Sequence[Sequence[Any]]  # the opinions of each text
Scores = Iterator[tuple[str, float]]
_BINS = 10
_RESPELT = 150  # sentences of each of two corpora


def measure(ready: ReadyModel, name: str, limit: int | None, starred: Path | None) -> Scores:
    """On the split `name`. `starred` is a CSV file with the columns Review and Rating."""
    read = pipeline(ready)
    yield from _behaviour(read, name)
    for corpus in ("rest14", "lap14", *(() if ready.english_only else OTHER_LANGUAGES)):
        yield corpus, _aspect_metrics(read.model, corpus, name, limit)["accuracy"]
    books, reviews = split("dmaste_book", name)[:limit], fabsa(name)[:limit]
    found = read(texts_of(books))
    yield "book_target_f1", target_f1(books, found)
    yield "calibration_error", calibration_error(*judged(books, found))
    yield "complaint_f1", complaint_f1(reviews, read(texts_of(reviews)))
    yield "follows_edits", _follows_edits(read, split("cebab", name), limit)
    yield from _spellings(read, name, limit or _RESPELT)
    if starred:
        with starred.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for key, stars in (("one_star", "1"), ("five_stars", "5")):
            found = read([row["Review"] for row in rows if row["Rating"] == stars][:limit])
            yield key, fmean(map(complains, found))
    for corpus in ("arts_rest14", "arts_lap14") if (ready.name, name) == (DEFAULT, "test") else ():
        yield corpus, _aspect_metrics(read.model, corpus, name, limit)["ars"]


def texts_of(records: Sequence[Any]) -> list[str]:
    return [record["text"] for record in records]


def _aspect_metrics(model: Any, corpus: str, name: str, limit: int | None) -> dict[str, float]:
    data = Data.load(corpus, "aspect", None, test_only=name == "test")
    sentences = data.splits[name][:limit]
    predicted = model.predict(model.processor.encode(sentences))
    return data.task.score(sentences, predicted, model.config).metrics


def _signs(opinions: Sequence[Any]) -> list[str]:
    return sorted(o["polarity"] for o in opinions if o["polarity"] != "neutral")


def _behaviour(read: Any, name: str) -> Scores:
    cases, by_kind = behaviour(name), defaultdict(list)
    for case, opinions in zip(cases, read(texts_of(cases)), strict=True):
        by_kind[case["kind"]].append((case["meant"], opinions))
    for kind in ("phrase", "emoji"):
        signs = [({meant}, set(_signs(opinions))) for meant, opinions in by_kind[kind]]
        yield f"{kind}_right", fmean(meant == found for meant, found in signs)
        yield f"{kind}_opposite", fmean(bool(found - meant) for meant, found in signs)
    yield "non_answers", fmean(complains(opinions) for _, opinions in by_kind["non-answer"])
    for key, kind in (("requests", "request"), ("false_requests", "no request")):
        yield key, fmean(any(o.get("request") for o in found) for _, found in by_kind[kind])


def _spellings(read: Any, name: str, count: int) -> Scores:
    def in_html(text: str) -> str:
        first, _, rest = html.escape(text).partition(" ")
        return f"<p><b>{first}</b> {rest.replace(' ', '&nbsp;', 3)}<br/></p>"

    texts = [t for corpus in ("rest14", "lap14") for t in texts_of(split(corpus, name)[:count])]
    plain = list(map(_signs, read(texts)))
    for key, respell in (("capitals", str.upper), ("html", in_html)):
        respelt = map(_signs, read([respell(text) for text in texts]))
        yield key, fmean(a == b for a, b in zip(plain, respelt, strict=True))


def _follows_edits(read: Any, reviews: Sequence[Any], limit: int | None) -> float:
    """Of the edits that reverse just one theme, those that move praise less complaints that way."""

    def reversal(before: Any, after: Any) -> int:
        old, new = ({t["theme"]: t["polarity"] for t in r["themes"]} for r in (before, after))
        changed = [new[theme] for theme in old.keys() & new.keys() if old[theme] != new[theme]]
        return (changed == ["positive"]) - (changed == ["negative"])

    originals = {r["id"].partition("_")[0]: r for r in reviews if r["id"].endswith("_000000")}
    pairs = ((originals.get(review["id"].partition("_")[0]), review) for review in reviews)
    edits = [(a["text"], b["text"], way) for a, b in pairs if a and (way := reversal(a, b))]
    edits = edits[:limit]
    texts = sorted({text for edit in edits for text in edit[:2]})
    signs = zip(texts, map(_signs, read(texts)), strict=True)
    balance = {text: own.count("positive") - own.count("negative") for text, own in signs}
    return fmean(way * (balance[after] - balance[before]) > 0 for before, after, way in edits)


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


def complaint_f1(reviews: Sequence[Any], found: Found) -> float:
    """Of whether a review complains at all."""
    pairs = [(complains(r["themes"]), complains(o)) for r, o in zip(reviews, found, strict=True)]
    return 2 * sum(map(all, pairs)) / max(sum(map(sum, pairs)), 1)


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
