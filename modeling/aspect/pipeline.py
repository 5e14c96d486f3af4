"""`pipeline("aspect-sentiment")`"""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

from absahub.errors import AbsahubError
from absahub.modeling.pipeline import AbsaPipeline
from absahub.text.words import (
    Word,
    check_limits,
    covering_words,
    find_aspect,
    normalize,
    plain_words,
    split_words,
)

Finding = dict[str, Any]
Request = tuple[str, list[Finding]]

_UNSCORED = {"label": None, "score": None, "scores": None}

logger = logging.getLogger(__name__)


def _finding(aspect: str | None, status: str, start: Any = None, end: Any = None) -> Finding:
    return {"aspect": aspect, "start": start, "end": end, **_UNSCORED, "status": status}


def _locate(text: str, words: list[Word], aspect: Any) -> Finding:
    given = {"aspect": aspect} if isinstance(aspect, str) else aspect
    if not isinstance(given, Mapping) or not isinstance(given.get("aspect"), str | None):
        raise AbsahubError(f'The aspect {aspect!r} is neither a string nor {{"start", "end"}}.')
    name, start, end = given.get("aspect"), given.get("start"), given.get("end")
    if not words:
        return _finding(name, "blank_text")
    if start is None and end is None:
        if (span := find_aspect(text, name or "")) is None:
            return _finding(name, "not_found")
        return _finding(name, "ok", **span)

    if end is None and name and isinstance(start, Integral):
        end = int(start) + len(name)
    if not (isinstance(start, Integral) and isinstance(end, Integral)):
        return _finding(name, "bad_offsets")
    start, end = int(start), int(end)
    covered = text[start:end]
    agrees = name is None or normalize(name).casefold() == normalize(covered).casefold()
    inside = 0 <= start < end <= len(text) and covering_words(words, {"start": start, "end": end})
    if not (agrees and inside):
        return _finding(name, "bad_offsets")
    return _finding(name or covered, "ok", start, end)


def _category(words: list[Word], name: Any) -> Finding:
    if not isinstance(name, str):
        raise AbsahubError(f"The category {name!r:.80} is not a string.")
    status = "ok" if plain_words(name) else "not_found"
    return {"category": name, **_UNSCORED, "status": status if words else "blank_text"}


def _text_and_list(item: Any, key: str) -> tuple[str, Sequence[Any]]:
    text = item.get("text") if isinstance(item, Mapping) else None
    if not isinstance(text, str) or not isinstance(item.get(key), list | tuple):
        raise AbsahubError(
            f'Expected {{"text": "...", "{key}": ["..."]}}, since this model was trained on {key}, '
            f"but got {item!r:.80}."
        )
    check_limits(text, len(item[key]))
    return text, item[key]


def aspect_request(item: Any) -> Request:
    """The text, and a finding with no label yet for each of its aspects."""
    text, aspects = _text_and_list(item, "aspects")
    words = split_words(text)
    return text, [_locate(text, words, aspect) for aspect in aspects]


def name_label(finding: Finding, prediction: Mapping[str, Any], labels: list[str]) -> None:
    index, scores = prediction["label"], prediction["scores"]
    finding |= prediction
    finding |= {"label": labels[index], "score": scores[index]}
    finding["scores"] = dict(zip(labels, scores, strict=True))


class AspectPipeline(AbsaPipeline):
    """Takes {"text": ..., "aspects": [...]}, and gives one finding for each aspect, in order.

    A model that was trained on categories takes {"text": ..., "categories": [...]} instead.
    With `return_attention=True`, each has the model's weights over the words, or None if the
    method does not attend.
    """

    task_name = "aspect-sentiment"
    options = ("return_attention",)
    _has_warned = False

    def preprocess(self, inputs: list[Any]) -> list[Request]:
        read = self._category_request if self.processor.categories else aspect_request
        return [read(item) for item in inputs]

    def _category_request(self, item: Any) -> Request:
        text, names = _text_and_list(item, "categories")
        words = split_words(text)
        findings = [_category(words, name) for name in names]
        self._warn_of_new_categories(names)
        return text, findings

    @cached_property
    def _known_categories(self) -> set[str]:
        return {"", *map(plain_words, self.processor.categories)}

    def _warn_of_new_categories(self, names: Sequence[str]) -> None:
        for name in names:
            if not self._has_warned and plain_words(name) not in self._known_categories:
                self._has_warned = True
                logger.warning(
                    f"This model was not trained on the category {name!r:.60}, so expect less of "
                    f"it there. It knows: {', '.join(self.processor.categories):.300}."
                )

    def _forward(
        self, requests: list[Request], batch_size: int | None, return_attention: bool = False
    ) -> list[list[Finding]]:
        found = [[f for f in findings if f["status"] == "ok"] for _, findings in requests]
        sentences = [
            {"text": text, "aspects": aspects}
            for (text, _), aspects in zip(requests, found, strict=True)
        ]
        examples = self.processor.encode(sentences)
        predicted = self.model.predict(examples, batch_size, output_attentions=return_attention)
        for findings, predictions in zip(found, predicted, strict=True):
            for finding, prediction in zip(findings, predictions, strict=True):
                finding |= {"attention": None} if return_attention else {}
                name_label(finding, prediction, self.model.config.label_names)
        return [findings for _, findings in requests]

    def postprocess(self, outputs: list[list[Finding]]) -> list[list[Finding]]:
        return outputs
