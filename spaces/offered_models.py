"""The checkpoints that the owner chose. A visitor knows them by name, and can reach no other."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.modeling.checkpoint.loading import checkpoint_file, checkpoint_method
from absahub.publishing.space_settings import expand_checkpoints
from absahub.results import RESULT_FILE, read_result
from absahub.runtime.devices import Device, choose_device
from absahub.runtime.pipelines import pipeline

logger = logging.getLogger(__name__)

MAX_LOADED = 5  # three classifiers side by side, a tagger and a parser of opinions


class OfferedModels:
    def __init__(
        self, checkpoints: Sequence[str | Path], *, trust_remote_code: bool, device: Device = None
    ) -> None:
        chosen = choose_device(device)
        self._entries: dict[str, tuple[str, str | Path]] = {}  # the kind and the checkpoint
        for checkpoint in expand_checkpoints(checkpoints):
            method = checkpoint_method(checkpoint, trust_remote_code=trust_remote_code)
            result = checkpoint_file(checkpoint, RESULT_FILE)
            name = f"{method.id} · {read_result(result).dataset}" if result else method.id
            numbered = (name if n == 1 else f"{name} ({n})" for n in count(1))
            free = next(name for name in numbered if name not in self._entries)
            self._entries[free] = method.model.task, checkpoint
        self._load = lru_cache(MAX_LOADED)(
            lambda checkpoint: pipeline(
                checkpoint, trust_remote_code=trust_remote_code, device=chosen
            )
        )

    def names(self, kind: str) -> list[str]:
        return [name for name, (own, _) in self._entries.items() if own == kind]

    def run(self, kind: str, name: str, request: Any, **options: Any) -> list[dict[str, Any]]:
        if name not in self.names(kind):
            raise AbsahubError(f"{name!r:.80} is not on offer here. Choose a model from the list.")
        try:
            loaded = self._load(self._entries[name][1])
            if getattr(loaded.processor, "categories", None):
                request = _as_categories(**request)
            return loaded(request, **options)
        except (AbsahubError, OSError) as error:
            logger.warning(f"{name} failed: {error}")  # it may tell the server's paths
            raise AbsahubError(f"{name} could not be run. The server's log says why.") from None


def _as_categories(text: str, aspects: Sequence[Any]) -> dict[str, Any]:
    names = [a if isinstance(a, str) else text[a["start"] : a["end"]] for a in aspects]
    return {"text": text, "categories": names}
