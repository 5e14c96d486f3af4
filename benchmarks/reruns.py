"""The CPU time and peak memory of `absahub analyze`: the first run, and those that follow it.

    python -m benchmarks.reruns REVIEWS.csv FOLDER [--size 5000] [--grown 100000] [--model ready]

The texts are the file's first different ones. Their shops, dates and ratings are drawn at random.
Each run is a process of one thread. The grown export repeats the stored texts, which saves hours
of reading, and 1% of its rows are new. FOLDER must be new, and keeps the analysis.
"""

import argparse
import csv
import os
import random
import shutil
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import cycle, islice
from pathlib import Path

from benchmarks.predict_scaling import measure_command

THEMES = "theme,examples\nprice,fees; expensive\nsupport,no reply; helpful\napp,crashes; log in\n"


def write_export(texts: Sequence[str], file: Path) -> None:
    rng = random.Random(0)
    with file.open("w", encoding="utf-8", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["id", "text", "shop", "channel", "day", "stars"])
        for number, text in enumerate(texts):
            shop, channel = f"shop {rng.randrange(20)}", rng.choice(["app", "web", "phone"])
            day = date(2023, 1, 1) + timedelta(rng.randrange(730))
            rows.writerow([number, text, shop, channel, day, rng.randint(1, 5)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("reviews", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--column", default="text")
    parser.add_argument("--size", type=int, default=5000)
    parser.add_argument("--grown", type=int, default=100_000, help="0 leaves that run out")
    parser.add_argument("--model", default="ready")
    arguments = parser.parse_args()
    folder, size, grown = arguments.folder, arguments.size, arguments.grown
    with arguments.reviews.open(encoding="utf-8-sig", newline="") as file:
        texts = list(dict.fromkeys(row[arguments.column] for row in csv.DictReader(file)))
    known = size + size // 100
    if len(texts) < (needed := known + grown // 100):
        parser.error(f"{arguments.reviews} has {len(texts):,} different texts, of {needed:,}.")
    repeated = [*islice(cycle(texts[:known]), grown - grown // 100), *texts[known:needed]]
    folder.mkdir(parents=True)
    (folder / "mine.csv").write_text(THEMES)
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

    print("| run | rows | CPU time | of the first run | peak memory |\n|---|--:|--:|--:|--:|")
    first, found = 0.0, folder / "found.csv"
    for name, own, options in (
        ("The first", texts[:size], ["--group-by", "shop"]),
        ("Other options", texts[:size], ["--group-by", "channel"]),
        ("1% new rows", texts[:known], ["--group-by", "shop"]),
        ("Other themes", texts[:known], ["--group-by", "shop", "--themes", folder / "mine.csv"]),
        *[("1% new rows", repeated, ["--group-by", "shop", "--themes", found])] * bool(grown),
    ):
        write_export(own, export := folder / "reviews.csv")
        options += ["--date", "day", "--rating", "stars", "--output-dir", folder / "findings"]
        megabytes, seconds = measure_command("analyze", arguments.model, export, *options)
        if not first:
            first = seconds
            shutil.copy(folder / "findings/themes.csv", found)
        figures = f"{seconds:,.0f} s | {seconds / first:.0%} | {megabytes:,.0f} MB"
        print(f"| {name} | {len(own):,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
