"""The CPU time and peak memory of all that follows the model in `analyze`.

    python -m benchmarks.analysis_scaling [REVIEWS]

Each review is three invented messages, whose labelled opinions are replayed as a model's.
"""

import csv
import json
import random
import resource
import sys
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from absahub.analysis.encoder import SentenceEncoder
from absahub.analysis.engine import ModelOutput, ThemeOptions, write_analysis
from absahub.analysis.extraction import extract
from absahub.analysis.history import History
from absahub.analysis.inputs.export import ColumnOptions, read_export
from absahub.analysis.inputs.passages import prepare
from absahub.analysis.vectors import TextVectors
from absahub.tasks import model_kind
from benchmarks.ready.data import MESSAGES, messages

SIGNS = {"negative": -1, "neutral": 0, "positive": 1}


def moved(item: Any, by: int) -> Any:
    if isinstance(item, list):
        return [moved(part, by) for part in item]
    if isinstance(item, dict):
        return {k: v + by if k in ("start", "end") else moved(v, by) for k, v in item.items()}
    return item


def labelled_mentions() -> Iterator[tuple[str, list[Any]]]:
    for message in messages(sorted(file.stem for file in MESSAGES.glob("*.txt"))):
        text, opinions = message["text"], list[Any](message["opinions"])
        if prepare(text).text != text:  # its labels' offsets would not be those that a model gives
            continue
        for opinion in opinions:
            opinion["score"] = 0.9
            for span in opinion["expression"]:
                span["text"] = text[span["start"] : span["end"]]
        replay: Any = lambda _, found=opinions: [found]  # noqa: E731
        yield (
            text,
            extract(replay, model_kind("structured"), None, [text])[0]["mentions"],
        )


def write_reviews(count: int, file: Path, journal: Path) -> None:
    pool, rng = list(labelled_mentions()), random.Random(0)
    with file.open("w", encoding="utf-8", newline="") as table, journal.open("w") as outcomes:
        rows = csv.writer(table)
        rows.writerow(["text", "shop", "channel", "day", "stars"])
        for _ in range(count):
            text, mentions = "", list[Any]()
            for words, own in rng.sample(pool, 3):
                text, mentions = f"{text}{words}\n", mentions + moved(own, len(text))
            day = date(2023, 1, 1) + timedelta(rng.randrange(730))
            shop, channel = f"shop {rng.randrange(100)}", rng.choice(["app", "web", "phone"])
            rows.writerow([text, shop, channel, day, rng.randint(1, 5)])
            print(json.dumps({"status": "ok", "mentions": mentions}), file=outcomes)


def main(count: int) -> None:
    with TemporaryDirectory() as scratch:
        file, journal = Path(scratch, "reviews.csv"), Path(scratch, "opinions.jsonl")
        write_reviews(count, file, journal)

        def outcomes() -> Iterator[Any]:
            with journal.open() as lines:
                yield from map(json.loads, lines)

        start, space = time.process_time(), TextVectors(SentenceEncoder())
        export = read_export([file], ColumnOptions({}, ["shop", "channel"], "day", rating="stars"))
        output = ModelOutput(list(outcomes()), SIGNS, "replayed")
        results = write_analysis(
            export, output, ThemeOptions(space, space), History(""), Path(scratch)
        )
        print(
            f"{count:,} reviews, {len(results.tables['mentions']):,} opinions, "
            f"{len(results.tables['findings'])} findings: "
            f"{time.process_time() - start:.0f} CPU seconds, "
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB at the peak, "
            f"a page of {Path(scratch, 'report.html').stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
