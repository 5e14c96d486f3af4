"""A frozen encoder's states on disk, so that all runs on a corpus compute them just once."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from absahub.store.cache import Cache
from absahub.store.files import fingerprint


def weights_hash(weights: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for weight in weights:
        digest.update(weight.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def cached_states(
    encoder: str,
    layers: Sequence[int],
    windows: Sequence[Tensor],
    compute: Callable[[list[Tensor]], list[Tensor]],
) -> list[Tensor]:
    """The states (tokens, layers, width) of each window of ids. `encoder` names the weights."""
    keys = [[fingerprint([layer, window.tolist()]) for layer in layers] for window in windows]
    cache = Cache(f"states/{encoder}")
    stored = cache.get(key for window in keys for key in window)
    if missing := [i for i, window in enumerate(keys) if not stored.keys() >= set(window)]:
        computed = zip(missing, compute([windows[index] for index in missing]), strict=True)
        fresh = {
            key: layer.numpy().tobytes()
            for index, states in computed
            for key, layer in zip(keys[index], states.float().cpu().unbind(1), strict=True)
        }
        cache.put(fresh)
        stored |= fresh

    def states_of(window: Tensor, own: list[str]) -> Tensor:
        arrays = [np.frombuffer(stored[key], np.float32).reshape(len(window), -1) for key in own]
        return torch.from_numpy(np.stack(arrays, 1))

    return list(map(states_of, windows, keys))
