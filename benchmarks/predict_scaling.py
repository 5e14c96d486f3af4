"""Peak memory and CPU time of `absahub predict` on 10,000 rows and on 100,000.

    python benchmarks/predict_scaling.py [--checkpoint DIR] [--formats jsonl,csv,parquet]

Without a checkpoint it trains a tiny LSTM, so that the cost of reading and writing is not hidden
by the model's. Every text is different, and brings a new word. A run on one row gives the cost of
starting, which the last column takes off.
"""

import argparse
import csv
import itertools
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

SIZES = (1, 10_000, 100_000)
MEMORY_LIMIT, TIME_LIMIT = 1.2, 11

# A child's peak memory starts at its parent's, so torch is never imported in this process.
TRAIN = """
import sys
from pathlib import Path
import absahub
from absahub.contract.stand_ins import make_vectors

folder = Path(sys.argv[1])
settings = {"vectors": make_vectors(folder / "vectors.txt"), "hidden_size": 16, "epochs": 1}
absahub.train("atae-lstm", "sample-cafes", folder / "model", settings=settings)
"""
NOUNS = ("soup", "bread", "wine list", "staff", "view", "room", "table")
TEMPLATES = (
    "The {} was lovely on visit {}.",
    "We thought that the {} was very poor, and said so twice before paying bill {}.",
    "Fine {}, order {}",
)


def write_rows(path: Path, count: int) -> None:
    cases = zip(range(count), itertools.cycle(NOUNS), itertools.cycle(TEMPLATES), strict=False)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "aspect"])
        writer.writerows((n, template.format(noun, n), noun) for n, noun, template in cases)


def measure(checkpoint: str | Path, file: Path, output: Path, *options: str) -> tuple[float, float]:
    return measure_command("predict", checkpoint, file, "--output", output, *options)


def measure_command(*arguments: object) -> tuple[float, float]:
    """Peak resident megabytes, and seconds of CPU time."""
    command = [sys.executable, "-m", "absahub", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as child:
        assert child.stderr is not None
        messages = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(messages)
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * unit / 1e6, usage.ru_utime + usage.ru_stime


def compare(checkpoint: Path, folder: Path, suffix: str) -> bool:
    (_, start), (small_mb, small), (large_mb, large) = (
        measure(checkpoint, folder / f"{size}.csv", folder / f"out-{size}.{suffix}")
        for size in SIZES
    )
    print(
        f"| {suffix} | {small_mb:.0f} MB, {small:.1f} s | {large_mb:.0f} MB, {large:.1f} s "
        f"| {large_mb / small_mb:.2f} | {large / small:.1f} "
        f"| {(large - start) / (small - start):.1f} |",
        flush=True,
    )
    return large_mb <= MEMORY_LIMIT * small_mb and large <= TIME_LIMIT * small


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--formats", default="jsonl,csv,parquet")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if arguments.checkpoint is None:
            subprocess.run([sys.executable, "-c", TRAIN, folder], check=True)
        for size in SIZES:
            write_rows(folder / f"{size}.csv", size)
        print("| output | 10,000 rows | 100,000 rows | memory ratio | time ratio | less start-up |")
        print("|---" * 6 + "|")
        checkpoint = arguments.checkpoint or folder / "model"
        flat = [compare(checkpoint, folder, suffix) for suffix in arguments.formats.split(",")]
    if not all(flat):
        sys.exit(f"Past the limits: {MEMORY_LIMIT} times the memory, {TIME_LIMIT} times the time.")


if __name__ == "__main__":
    main()
