"""How often a complaint lands under the reason that it was labelled with.

    python -m benchmarks.themes [CHECKPOINT]

The messages are invented, and their reasons model-labelled. Odd ones chose the settings, and even
ones are the test. Without a checkpoint, the labelled opinions stand for a model's.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import absahub
from absahub.analysis.encoder import SentenceEncoder
from absahub.analysis.themes.assigning import OTHER, assign
from absahub.analysis.themes.phrases import Topic, opinion_topic
from absahub.analysis.themes.space import TopicSpace
from absahub.analysis.vectors import TextVectors
from benchmarks.ready.data import messages

LABELS = Path(__file__).with_name("theme_reasons.json")


def complaints(text: str, opinions: list[Any]) -> Iterator[Topic]:
    for opinion in opinions:
        if opinion["polarity"] == "negative":
            target, expression = (
                " ".join(text[span["start"] : span["end"]] for span in opinion[role])
                for role in ("target", "expression")
            )
            yield opinion_topic(target, expression, text)


def measure(half: int, space: TopicSpace, read: Any = None) -> dict[str, float]:
    """Recall is over the messages whose reason is a theme; precision over the themes given."""
    counts: Counter[str] = Counter()
    for domain, labelled in json.loads(LABELS.read_bytes()).items():
        negative = [m for m in messages([domain]) if any(complaints(m["text"], m["opinions"]))]
        pairs = list(zip(negative, labelled["reasons"].split(), strict=False))
        for message, reason in pairs[half::2]:
            opinions = read(message["text"]) if read else message["opinions"]
            topics = list(complaints(message["text"], opinions))
            given = {theme for theme, _ in assign(topics, labelled["themes"], space)} - {OTHER}
            reasons = set(reason.split("+")) - {OTHER}
            counts.update(
                messages=bool(reasons),
                found=bool(given & reasons),
                given=len(given),
                right=len(given & reasons),
            )
    return {
        "messages": counts["messages"],
        "recall": round(counts["found"] / counts["messages"], 3),
        "precision": round(counts["right"] / counts["given"], 3),
    }


if __name__ == "__main__":
    space = TopicSpace(TextVectors(SentenceEncoder()))
    read = absahub.pipeline(sys.argv[1]) if sys.argv[1:] else None
    for half, name in enumerate(("tuning", "test")):
        print(name, measure(half, space, read))
