"""`pipeline("structured-sentiment")`"""

import logging
from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import chain, islice
from statistics import mode
from typing import Any

from absahub.errors import AbsahubError
from absahub.modeling.aspect.pipeline import Request, aspect_request, name_label
from absahub.modeling.pipeline import AbsaPipeline
from absahub.modeling.structured.processor import MAX_WORDS
from absahub.ready import MULTILINGUAL
from absahub.records import Span
from absahub.text.opinion_graphs import ROLES, on_space_tokens, space_tokens
from absahub.text.sentences import cut_to_length, split_sentences
from absahub.text.words import split_words

Finding = dict[str, Any]
_LANGUAGE_SAMPLE = 64  # texts of a call whose language is checked
_STRAY_SHARE = 0.05  # of them may seem not to be English without a warning, as names and slang do

logger = logging.getLogger(__name__)


class StructuredPipeline(AbsaPipeline):
    """Takes a text or {"text": ...}, and gives its opinions in reading order.

    With `pretokenized=True` a text is one sentence with spaces between its tokens, as in SemEval's
    files, and every span is made of whole tokens. A model that is of the aspect kind too takes
    {"text": ..., "aspects": [...]}, and answers as the aspect pipeline does.
    """

    task_name = "structured-sentiment"
    options = ("pretokenized",)
    _has_warned = False

    def preprocess(self, inputs: list[Any]) -> list[str | Request]:
        requests = [self._request(item) for item in inputs]
        if not self._has_warned and list(self.model.config.languages) == ["en"]:
            self._check_language([r if isinstance(r, str) else r[0] for r in requests])
        return requests

    def _check_language(self, texts: list[str]) -> None:
        try:
            from absahub.text.languages import ENGLISH, detect_language
        except ImportError:  # this code came with a checkpoint, and has no language identifier
            return
        sample = texts[:: len(texts) // _LANGUAGE_SAMPLE + 1]
        others = [language for language in map(detect_language, sample) if language != ENGLISH]
        if len(others) > _STRAY_SHARE * len(sample):
            self._has_warned = True
            logger.warning(
                f"Some text seems to be in the language {mode(others)!r}, but this model knows "
                f"only English. Use the model {MULTILINGUAL}."
            )

    def _request(self, item: Any) -> str | Request:
        text = item.get("text") if isinstance(item, Mapping) else item
        if not isinstance(text, str):
            raise AbsahubError(f'Expected a string or {{"text": "..."}}, but got {item!r:.80}.')
        if self.model.config.labels_aspects and isinstance(item, Mapping) and "aspects" in item:
            return aspect_request(item)
        return text

    def _forward(
        self, requests: list[str | Request], batch_size: int | None, pretokenized: bool = False
    ) -> list[list[Finding]]:
        texts = [request for request in requests if isinstance(request, str)]
        named = [request for request in requests if not isinstance(request, str)]
        found = iter(self._find(texts, batch_size, pretokenized))
        labelled = iter(self._label(named, batch_size))
        return [next(found if isinstance(request, str) else labelled) for request in requests]

    def postprocess(self, outputs: list[list[Finding]]) -> list[list[Finding]]:
        return outputs

    def _parts(self, text: str, split: Callable[[str], list[Span]]) -> list[Span]:
        plain = self.processor.plain_text(text)
        bounds = (plain.original_span(part["start"], part["end"]) for part in split(plain.text))
        return [{"start": start, "end": end} for start, end in bounds]

    def _find(
        self, texts: list[str], batch_size: int | None, pretokenized: bool
    ) -> list[list[Finding]]:
        parts = [self._parts(text, _whole if pretokenized else split_sentences) for text in texts]
        sentences = [
            text[part["start"] : part["end"]]
            for text, spans in zip(texts, parts, strict=True)
            for part in spans
        ]
        distinct = list(dict.fromkeys(sentences))  # reviews repeat the likes of "Good food."
        examples = self.processor.encode([{"text": sentence} for sentence in distinct])
        read = dict(zip(distinct, self.model.predict(examples, batch_size), strict=True))
        predicted = (read[sentence] for sentence in sentences)
        outputs = []
        for text, spans in zip(texts, parts, strict=True):
            by_part = zip(spans, islice(predicted, len(spans)), strict=True)
            opinions = [_moved(o, part) for part, found in by_part for o in found]
            outputs.append(_quoted(text, _widened(text, opinions) if pretokenized else opinions))
        return outputs

    def _label(self, requests: list[Request], batch_size: int | None) -> list[list[Finding]]:
        """Each aspect is read in its own sentence, which is read once for all that it holds."""
        sentences, waiting = [], []
        for text, findings in requests:
            parts = self._parts(text, split_sentences) or [{"start": 0, "end": len(text)}]
            for (start, end), held in _by_sentence(parts, findings).items():
                spans = [{"start": f["start"] - start, "end": f["end"] - start} for f in held]
                sentences.append({"text": text[start:end], "aspects": spans})
                waiting += held
        predicted = self.model.predict(self.processor.encode(sentences), batch_size)
        for finding, prediction in zip(waiting, chain.from_iterable(predicted), strict=True):
            name_label(finding, prediction, self.model.config.label_names)
        return [findings for _, findings in requests]


def _by_sentence(
    parts: list[Span], findings: list[Finding]
) -> dict[tuple[int, int], list[Finding]]:
    """An aspect that runs over a sentence's end is read with the sentence in which it starts."""
    ends = [part["end"] for part in parts[:-1]]  # an aspect may lie in markup after the last
    held: dict[tuple[int, int], list[Finding]] = {}
    for finding in findings:
        if finding["status"] == "ok":
            part = parts[bisect_right(ends, finding["start"])]
            held.setdefault((part["start"], part["end"]), []).append(finding)
    return held


def _quoted(text: str, opinions: list[Finding]) -> list[Finding]:
    for span in (span for opinion in opinions for role in ROLES for span in opinion[role]):
        span["text"] = text[span["start"] : span["end"]]
    return opinions


def _whole(text: str) -> list[Span]:
    """One part, unless no model could read that much."""
    parts = cut_to_length(split_words(text), MAX_WORDS)
    return [{"start": words[0].start, "end": words[-1].end} for words in parts]


def _moved(opinion: Finding, part: Span) -> Finding:
    """An opinion with no span is placed by its `sentence`."""
    by = part["start"]
    roles = {
        role: [{"start": span["start"] + by, "end": span["end"] + by} for span in opinion[role]]
        for role in ROLES
    }
    return opinion | roles | ({} if any(roles.values()) else {"sentence": dict(part)})


def _widened(text: str, opinions: list[Any]) -> list[Finding]:
    """Opinions that differed only within a token become one."""
    tokens = space_tokens(text)
    distinct: dict[str, Finding] = {}
    for opinion in opinions:
        whole = on_space_tokens(opinion, tokens)
        distinct.setdefault(repr((whole, opinion.get("category"))), opinion | whole)
    return list(distinct.values())
