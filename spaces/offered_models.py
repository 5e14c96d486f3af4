"""The checkpoints that the owner chose. A visitor knows them by name, and can reach no other."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.hub.space import expand_checkpoints
from absahub.inference.devices import Device, choose_device
from absahub.inference.pipelines import ModelOptions, Predictor, load_predictor
from absahub.inference.row_predictions import by_category
from absahub.modeling.checkpoint.loading import (
    checkpoint_config,
    checkpoint_file,
    checkpoint_method,
)
from absahub.ready import DEFAULT, MULTILINGUAL, READY_MODELS
from absahub.store.results import RESULT_FILE, read_result
from absahub.text.languages import ENGLISH, is_english

logger = logging.getLogger(__name__)

MAX_LOADED = 6  # three classifiers side by side, a tagger, a parser and the multilingual model
_KINDS = {"aspect", "tagging", "structured"}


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
            name = str(checkpoint) if checkpoint in READY_MODELS else name
            # A parser that labels aspects can also stand in for a tagger.
            has_both = (
                method.model.task == "structured" and checkpoint_config(checkpoint).labels_aspects
            )
            kinds = _KINDS if has_both else {method.model.task}
            numbered = (name if n == 1 else f"{name} ({n})" for n in count(1))
            self._entries[next(n for n in numbered if n not in self._entries)] = kinds, checkpoint
        if missing := {kind for kind in _KINDS if not self.names(kind)}:
            self._entries[DEFAULT] = missing, DEFAULT  # so that no tab is empty
        self.options: dict[str, Any] = {"trust_remote_code": trust_remote_code, "device": chosen}
        self._load = lru_cache(MAX_LOADED)(
            partial(load_predictor, options=ModelOptions(**self.options))
        )

    def names(self, kind: str) -> list[str]:
        return [name for name, (own, _) in self._entries.items() if kind in own]

    def load(self, kind: str, name: str) -> Predictor:
        """While this cache holds it, `analyze` shares it too."""
        if name not in (*self.names(kind), MULTILINGUAL):
            raise AbsahubError(f"{name!r:.80} is not on offer here. Choose a model from the list.")
        with _hiding_paths(name):
            return self._load(name if name == MULTILINGUAL else self._entries[name][1])

    def for_language(self, kind: str, name: str, text: str) -> str:
        """The model that is to read `text`: this one, unless it knows only another language."""
        english_only = self.load(kind, name).model.config.languages == [ENGLISH]
        return MULTILINGUAL if english_only and not is_english(text) else name

    def run(self, kind: str, name: str, request: Any, **options: Any) -> list[dict[str, Any]]:
        loaded = self.load(kind, name).pipeline
        with _hiding_paths(name):
            if by_category(loaded.model):
                request = _as_categories(**request)
            if kind == "tagging" and loaded.model.task != kind:
                request = {"text": request, "aspects": _targets(loaded(request))}
            return loaded(request, **{k: v for k, v in options.items() if k in loaded.options})


@contextmanager
def _hiding_paths(name: str) -> Iterator[None]:
    try:
        yield
    except (AbsahubError, OSError) as error:
        logger.warning(f"{name} failed: {error}")
        raise AbsahubError(f"{name} could not be run. The server's log says why.") from None


def _targets(opinions: Sequence[Any]) -> list[dict[str, int]]:
    spans = {(span["start"], span["end"]) for opinion in opinions for span in opinion["target"]}
    return [{"start": start, "end": end} for start, end in sorted(spans)]


def _as_categories(text: str, aspects: Sequence[Any]) -> dict[str, Any]:
    names = [a if isinstance(a, str) else text[a["start"] : a["end"]] for a in aspects]
    return {"text": text, "categories": list({name.casefold(): name for name in names}.values())}
