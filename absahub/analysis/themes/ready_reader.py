"""The ready theme reader. It is loaded, and torch with it, only for a text that is new."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from absahub.analysis.themes.clauses import Clauses, in_eight_bits
from absahub.ready import READY_MODELS, THEMES
from absahub.store.checkpoints import model_identity
from absahub.store.files import fingerprint


@lru_cache(maxsize=1)
def _load(device: Any, runtime: str) -> Any:
    from absahub.inference.pipelines import pipeline

    return pipeline(THEMES, device=device, runtime=runtime).model


class ReadyReader:
    def __init__(self, device: Any = None, runtime: str = "auto") -> None:
        folder = READY_MODELS[THEMES].folder
        runtime = "auto" if runtime == "int8" else runtime
        self.name = fingerprint([*model_identity(THEMES, folder.joinpath).values(), runtime])
        self._options = device, runtime

    def clauses(self, texts: Sequence[str]) -> list[Clauses]:
        return [
            Clauses(
                np.array([(span["start"], span["end"]) for span in spans], np.int32).reshape(-1, 2),
                in_eight_bits(vectors),
            )
            for spans, vectors in _load(*self._options).encode_clauses(texts)
        ]

    def weights(self, wordings: Sequence[str]) -> np.ndarray:
        return _load(*self._options).encode_themes(wordings)
