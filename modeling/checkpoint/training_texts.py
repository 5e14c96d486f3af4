"""Short hashes of the texts that a model was trained on, by which a leaked test set is known."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from transformers.utils import cached_file

from absahub.store.checkpoints import TRAINING_TEXTS_FILE
from absahub.store.formats import TRAINING_TEXTS, DamagedFile
from absahub.text.words import text_key

_HASH_LENGTH = 12  # hex digits: with a million training texts, one false match in 280 million


def _hash(text: str) -> str:
    return hashlib.sha256(text_key(text).encode()).hexdigest()[:_HASH_LENGTH]


@dataclass(frozen=True)
class TrainingTexts:
    """With no arguments: nothing is known of the training."""

    hashes: frozenset[str] = frozenset()
    complete: bool = False  # if not, the model may have been trained on others too

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        return cls(frozenset(map(_hash, texts)), complete=True)

    def __or__(self, other: "TrainingTexts") -> "TrainingTexts":
        return TrainingTexts(self.hashes | other.hashes, self.complete and other.complete)

    def count_among(self, texts: Iterable[str]) -> int | None:
        """How many of these were trained on, or None if none is known to be but some may be."""
        count = sum(_hash(text) in self.hashes for text in texts)
        return count if count or self.complete else None

    def save(self, folder: str | os.PathLike[str]) -> None:
        file = Path(folder, TRAINING_TEXTS_FILE)
        if self == TrainingTexts():
            file.unlink(missing_ok=True)  # it would be an earlier model's
            return
        TRAINING_TEXTS.write(file, {"complete": self.complete, "hashes": sorted(self.hashes)})

    @classmethod
    def load(cls, checkpoint: str | os.PathLike[str], **hub_options: Any) -> Self:
        """From a folder or a Hub id, which need not have the file."""
        file = cached_file(
            str(checkpoint),
            TRAINING_TEXTS_FILE,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
            **hub_options,
        )
        if file is None:
            return cls()
        remedy = "Copy it again, or delete it: it serves only to count leaked test texts."
        match TRAINING_TEXTS.read(Path(file), remedy):
            case {"complete": bool(complete), "hashes": list(hashes)}:
                return cls(frozenset(map(str, hashes)), complete)
        raise DamagedFile(f"{file} is damaged. {remedy}")
