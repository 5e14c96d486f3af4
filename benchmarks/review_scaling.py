"""Reviews a second and peak memory of `absahub predict`, by model and size of file.

    python -m benchmarks.review_scaling REVIEWS.csv [--sizes 10000,100000] [--models A,B]

The reviews are shuffled, and repeated as often as a size needs. Each run is a process of one
thread. A run on one review gives the cost of starting, which the rate leaves out.
"""

import argparse
import csv
import os
import random
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from absahub.ready import DEFAULT
from benchmarks.predict_scaling import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--column", default="text")
    parser.add_argument("--sizes", default="10000,100000")
    parser.add_argument("--models", default=DEFAULT)
    parser.add_argument("--runtime", default="auto")
    arguments = parser.parse_args()
    with arguments.reviews.open(encoding="utf-8-sig", newline="") as file:
        texts = [text for row in csv.DictReader(file) if (text := row[arguments.column]).strip()]
    random.Random(0).shuffle(texts)
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

    def run(model: str, size: int) -> tuple[float, float]:
        with TemporaryDirectory() as scratch:
            rows = Path(scratch, "reviews.csv")
            with rows.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([["text"], *zip(islice(cycle(texts), size))])
            options = "--runtime", arguments.runtime, "--device", "cpu"
            return measure(model, rows, rows.with_suffix(".jsonl"), *options)

    print("| model | reviews | words in each | start (s) | reviews a second | peak (MB) |")
    print("|---|--:|--:|--:|--:|--:|")
    for model in arguments.models.split(","):
        _, start = run(model, 1)
        for size in map(int, arguments.sizes.split(",")):
            megabytes, seconds = run(model, size)
            words = mean(len(text.split()) for text in islice(cycle(texts), size))
            figures = (
                f"{words:.0f} | {start:.1f} | {size / (seconds - start):.1f} | {megabytes:,.0f}"
            )
            print(f"| `{model}` | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
