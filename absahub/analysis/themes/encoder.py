"""The sentence encoder. It is the only part of the themes that needs torch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from absahub.console import progress_bar
from absahub.modeling.checkpoint.loading import fetch_encoder
from absahub.modeling.external.pretrained import load_encoder, load_tokenizer
from absahub.ready import MULTILINGUAL, READY_MODELS

_BATCH = 64
_MAX_TOKENS = 64


class SentenceEncoder:
    """It is fetched and loaded when it first has something to read."""

    def __init__(self, *, multilingual: bool = False, device: torch.device | str = "cpu") -> None:
        self._ready = READY_MODELS[MULTILINGUAL if multilingual else "ready-small"]
        self._device = device
        self.name = f"{self._ready.encoder}@{self._ready.revision}"

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        folder = str(fetch_encoder(self._ready))
        return load_tokenizer(folder), load_encoder(folder).to(self._device).eval()

    @torch.inference_mode()
    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        tokenizer, network = self._parts
        vectors = np.empty((len(phrases), network.config.hidden_size), np.float16)
        order = np.argsort([len(phrase) for phrase in phrases], kind="stable")
        with progress_bar() as bar:
            for first in bar.track(range(0, len(order), _BATCH), description="Themes"):
                chosen = order[first : first + _BATCH]
                batch = tokenizer(
                    [phrases[index] for index in chosen],
                    padding=True,
                    truncation=True,
                    max_length=_MAX_TOKENS,
                    return_tensors="pt",
                ).to(self._device)
                states = network(**batch).last_hidden_state * batch["attention_mask"][..., None]
                vectors[chosen] = torch.nn.functional.normalize(states.sum(1)).cpu().numpy()
        return vectors
