"""The checkpoints that the owner chose. A visitor knows them by name, and can reach no other."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.hub.space import expand_checkpoints
from absahub.inference.devices import Device, choose_device
from absahub.inference.pipelines import pipeline
from absahub.modeling.checkpoint.loading import checkpoint_file, checkpoint_method
from absahub.ranking.statistics.wording import join_names
from absahub.ready import DEFAULT, MULTILINGUAL, READY_MODELS
from absahub.store.results import RESULT_FILE, read_result
from absahub.text.languages import is_english

logger = logging.getLogger(__name__)

MAX_LOADED = 6  # three classifiers side by side, a tagger, a parser and the multilingual model
_READY_KINDS = {"aspect", "tagging", "structured"}


class OfferedModels:
    def __init__(
        self, checkpoints: Sequence[str | Path], *, trust_remote_code: bool, device: Device = None
    ) -> None:
        chosen = choose_device(device)
        self._entries: dict[str, tuple[set[str], str | Path]] = {}  # the kinds and the checkpoint
        for checkpoint in expand_checkpoints(checkpoints):
            method = checkpoint_method(checkpoint, trust_remote_code=trust_remote_code)
            result = checkpoint_file(checkpoint, RESULT_FILE)
            name = f"{method.id} · {read_result(result).dataset}" if result else method.id
            kinds = {method.model.task}
            if checkpoint in READY_MODELS:
                name, kinds = str(checkpoint), _READY_KINDS
            numbered = (name if n == 1 else f"{name} ({n})" for n in count(1))
            self._entries[next(n for n in numbered if n not in self._entries)] = kinds, checkpoint
        if missing := {kind for kind in _READY_KINDS if not self.names(kind)}:
            self._entries[DEFAULT] = missing, DEFAULT  # so that no tab is empty
        self.options: dict[str, Any] = {"trust_remote_code": trust_remote_code, "device": chosen}
        self._load = lru_cache(MAX_LOADED)(lambda checkpoint: pipeline(checkpoint, **self.options))

    def names(self, kind: str) -> list[str]:
        return [name for name, (own, _) in self._entries.items() if kind in own]

    def for_language(self, text: str, names: Sequence[Any]) -> tuple[list[Any], list[str]]:
        """The models that are to read `text`, and a remark on any that were replaced."""
        english = [n for n in names if n in READY_MODELS and READY_MODELS[n].english_only]
        if not english or is_english(text):
            return list(names), []
        return [MULTILINGUAL if name in english else name for name in names], [
            f"This text is not in English, so {MULTILINGUAL} read it in place of "
            f"{join_names(list(dict.fromkeys(english)))}."
        ]

    def checkpoint(self, kind: str, name: str) -> str | Path:
        if name == MULTILINGUAL:
            return name
        if name not in self.names(kind):
            raise AbsahubError(f"{name!r:.80} is not on offer here. Choose a model from the list.")
        return self._entries[name][1]

    def run(self, kind: str, name: str, request: Any, **options: Any) -> list[dict[str, Any]]:
        checkpoint = self.checkpoint(kind, name)
        try:
            loaded = self._load(checkpoint)
            if getattr(loaded.processor, "categories", None):
                request = _as_categories(**request)
            if kind == "tagging" and loaded.model.task != kind:
                request = {"text": request, "aspects": _targets(loaded(request))}
            return loaded(request, **{k: v for k, v in options.items() if k in loaded.options})
        except (AbsahubError, OSError) as error:
            logger.warning(f"{name} failed: {error}")  # it may tell the server's paths
            raise AbsahubError(f"{name} could not be run. The server's log says why.") from None


def _targets(opinions: Sequence[Any]) -> list[dict[str, int]]:
    spans = {(span["start"], span["end"]) for opinion in opinions for span in opinion["target"]}
    return [{"start": start, "end": end} for start, end in sorted(spans)]


def _as_categories(text: str, aspects: Sequence[Any]) -> dict[str, Any]:
    names = [a if isinstance(a, str) else text[a["start"] : a["end"]] for a in aspects]
    return {"text": text, "categories": list({name.casefold(): name for name in names}.values())}
