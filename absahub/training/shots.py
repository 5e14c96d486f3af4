"""`--shots`: training on a few sentences."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.records import Sentence

Shots = int | Literal["all"]

logger = logging.getLogger(__name__)


def sample_sizes(data: Data, shots: Sequence[Shots]) -> list[int | None]:
    """Each size once, with None for all the training sentences."""
    available, sizes = len(data.splits["train"]), list[int | None]()
    for size in (available if size == "all" else size for size in shots):
        if not isinstance(size, int) or size < 1:
            raise AbsahubError(f"--shots has {size!r}. Give numbers of sentences from 1, or all.")
        if size > available:
            logger.warning(
                f"{data.name} has {available:,} training sentences, so {size:,} shots means all."
            )
        sizes.append(size if size < available else None)
    return list(dict.fromkeys(sizes))


def sampled(data: Data, size: int | None, seed: int) -> Data:
    """With one seed, each sample holds the smaller ones, and is the same for every method."""
    if size is None:
        return data
    train = data.splits["train"]
    order = random.Random(f"shots {seed}").sample(range(len(train)), len(train))
    # A plain draw of a few would often miss the rarest label.
    first = {label: index for index in reversed(order) for label in _labels(train[index])}
    leaders = set(first.values())
    order.sort(key=lambda index: index not in leaders)
    splits = data.splits | {"train": [train[index] for index in sorted(order[:size])]}
    return replace(data, splits=splits, shots=size, drawn_from=data.fingerprint())


def _labels(sentence: Sentence) -> list[Any]:
    labels: list[Any] = [aspect["label"] for aspect in sentence.get("aspects", ())]
    return labels or [opinion["polarity"] for opinion in sentence.get("opinions", ())]
