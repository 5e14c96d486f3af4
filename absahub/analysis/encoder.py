"""The sentence encoder. torch is imported only once it has something to read."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from absahub.console import progress_bar
from absahub.ready import MULTILINGUAL, READY_MODELS

_BATCH = 64
_MAX_TOKENS = 64


class SentenceEncoder:
    def __init__(self, *, multilingual: bool = False, device: Any = "cpu") -> None:
        self._ready = READY_MODELS[MULTILINGUAL if multilingual else "ready-small"]
        self._device = device
        self.name = f"{self._ready.encoder}@{self._ready.revision}"

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from absahub.inference.devices import choose_device
        from absahub.modeling.checkpoint.loading import fetch_encoder
        from absahub.modeling.external.pretrained import load_encoder, load_tokenizer

        folder = str(fetch_encoder(self._ready))
        return load_tokenizer(folder), load_encoder(folder).to(choose_device(self._device)).eval()

    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        import torch

        tokenizer, network = self._parts
        vectors = np.empty((len(phrases), network.config.hidden_size), np.float16)
        order = np.argsort([len(phrase) for phrase in phrases], kind="stable")
        with progress_bar() as bar, torch.inference_mode():
            for first in bar.track(range(0, len(order), _BATCH), description="Clauses"):
                chosen = order[first : first + _BATCH]
                batch = tokenizer(
                    [phrases[index] for index in chosen],
                    padding=True,
                    truncation=True,
                    max_length=_MAX_TOKENS,
                    return_tensors="pt",
                ).to(network.device)
                states = network(**batch).last_hidden_state * batch["attention_mask"][..., None]
                vectors[chosen] = torch.nn.functional.normalize(states.sum(1)).cpu().numpy()
        return vectors
