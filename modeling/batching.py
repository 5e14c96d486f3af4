"""Batches of similar length, so that little of the work is spent on padding."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

Fits = Callable[[int, int], bool]


@dataclass
class Example:
    """One encoded sentence. Each task's processor adds its own fields."""

    size: int  # what it counts for in a batch: its aspects, or 1
    length: int

    @property
    def group(self) -> tuple[str, ...]:
        """Examples of one group are batched together where that can be done."""
        return ()


def pad(arrays: Sequence[ArrayLike], fill: int = 0) -> torch.Tensor:
    """Stack arrays of equal rank, padding every axis on the right."""
    parts = [np.asarray(array) for array in arrays]
    shape = [max(sizes) for sizes in zip(*(part.shape for part in parts), strict=True)]
    stacked = np.full((len(parts), *shape), fill, parts[0].dtype)
    for index, part in enumerate(parts):
        corner: tuple[Any, ...] = (index, *map(slice, part.shape))
        stacked[corner] = part
    return torch.from_numpy(stacked)


def _by_length(examples: Sequence[Example], indices: Iterable[int]) -> list[int]:
    return sorted(indices, key=lambda index: (examples[index].group, examples[index].length))


def _pack(
    examples: Sequence[Example], indices: Iterable[int], batch_size: int, fits: Fits
) -> list[list[int]]:
    batches: list[list[int]] = []
    size = longest = 0
    for index in indices:
        example = examples[index]
        longest = max(longest, example.length)
        if not batches or size >= batch_size or not fits(size + example.size, longest):
            batches.append([])
            size, longest = 0, example.length
        batches[-1].append(index)
        size += example.size
    return batches


def prediction_batches(examples: Sequence[Example], batch_size: int, fits: Fits) -> list[list[int]]:
    return _pack(examples, _by_length(examples, range(len(examples))), batch_size, fits)


def training_batches(
    examples: Sequence[Example], batch_size: int, fits: Fits, bucket: int, rng: random.Random
) -> list[list[int]]:
    """Shuffle, sort by length within buckets of about `bucket` batches, and shuffle the batches.

    A sentence's aspects stay together, so a batch may run over `batch_size` by part of a sentence.
    """
    order = rng.sample(range(len(examples)), len(examples))
    if bucket == 1:  # sorting would leave each bucket's longest sentences in a batch of their own
        return _pack(examples, order, batch_size, fits)
    buckets = max(sum(example.size for example in examples) // (batch_size * bucket), 1)
    batches = [
        batch
        for first in range(buckets)
        for batch in _pack(examples, _by_length(examples, order[first::buckets]), batch_size, fits)
    ]
    rng.shuffle(batches)
    return batches
