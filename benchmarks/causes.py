"""How many planted causes `analyze` recovers among real reviews.

    python -m benchmarks.causes FOLDER [rides|banking|travel] [CHECKPOINT]

Each wording is a review of its own, among those of one of FABSA's industries. `rides` is the test,
and the other two sets chose the settings. FOLDER keeps the opinions, so a second run is quick. It
needs ABSAHUB_CORPORA.
"""

import os
import sys
from pathlib import Path

import pandas as pd

import absahub

FABSA = "kontonag86/fabsa-dataset/data/fabsa_dataset.csv"
INDUSTRIES = {"rides": "Ride Hailing", "banking": "Banking", "travel": "Travel Booking"}
PURITY = 0.8
FEWEST_FOUND = 1 / 3  # of a cause's wordings, in one group


def planted(part: str) -> pd.DataFrame:
    blocks = Path(__file__).with_name("planted_causes.txt").read_text("utf-8").split("\n\n")
    lines = [block.splitlines() for block in blocks if block.startswith(f"[{part}]")]
    pairs = [(text, heading.split("] ")[1]) for heading, *texts in lines for text in texts]
    return pd.DataFrame(pairs, columns=["text", "planted"])


def reviews(part: str) -> pd.DataFrame:
    real = pd.read_csv(Path(os.environ["ABSAHUB_CORPORA"], FABSA))
    real = real[real["industry"] == INDUSTRIES[part]][["text"]].assign(planted="")
    return pd.concat([real, planted(part)]).sample(frac=1, random_state=0, ignore_index=True)


def recovered(truth: pd.Series, groups: list[tuple[str, list[int]]]) -> pd.DataFrame:
    """For each planted cause, the group that has most of it. A group lists reviews' positions."""
    lines = []
    for cause, size in truth[truth != ""].value_counts().sort_index().items():
        found, name, own = max(((truth[own] == cause).sum(), name, own) for name, own in groups)
        lines.append((cause, name if found else "", found / size, found / len(own)))
    table = pd.DataFrame(lines, columns=["planted", "label", "found", "purity"])
    return table.assign(recovered=(table["found"] >= FEWEST_FOUND) & (table["purity"] >= PURITY))


def main(folder: str, part: str = "rides", checkpoint: str = "ready") -> None:
    frame = reviews(part)
    causes = absahub.analyze(checkpoint, frame[["text"]], folder).tables["causes"]
    rows = ([int(row) - 1 for row in cell.split()] for cell in causes["rows"])
    table = recovered(frame["planted"], list(zip(causes["cause"], rows, strict=True)))
    print(table.round(2).to_string(index=False))
    print(
        f"{table['recovered'].sum()} of {len(table)} recovered, among {len(causes)} causes in "
        f"{len(frame):,} reviews. Mean found {table['found'].mean():.0%}, "
        f"mean purity {table['purity'].mean():.0%}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
