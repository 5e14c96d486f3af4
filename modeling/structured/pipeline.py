"""`pipeline("structured-sentiment")`"""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from absahub.errors import AbsahubError
from absahub.modeling.pipeline import AbsaPipeline
from absahub.modeling.structured.processor import MAX_WORDS
from absahub.records import Span
from absahub.text.opinion_graphs import ROLES
from absahub.text.opinion_tokens import on_space_tokens, space_tokens
from absahub.text.sentences import cut_to_length, split_sentences
from absahub.text.words import split_words

Finding = dict[str, Any]


class StructuredPipeline(AbsaPipeline):
    """Takes a text or {"text": ...}, and gives its opinions in reading order.

    With `pretokenized=True` a text is one sentence with spaces between its tokens, as in SemEval's
    files, and every span is made of whole tokens.
    """

    task_name = "structured-sentiment"
    options = ("pretokenized",)

    def preprocess(self, inputs: list[Any]) -> list[str]:
        texts = []
        for item in inputs:
            text = item.get("text") if isinstance(item, Mapping) else item
            if not isinstance(text, str):
                raise AbsahubError(f'Expected a string or {{"text": "..."}}, but got {item!r:.80}.')
            texts.append(text)
        return texts

    def _forward(
        self, texts: list[str], batch_size: int | None, pretokenized: bool = False
    ) -> list[tuple[str, list[Finding]]]:
        parts = [(_whole if pretokenized else split_sentences)(text) for text in texts]
        sentences = [
            {"text": text[part["start"] : part["end"]]}
            for text, spans in zip(texts, parts, strict=True)
            for part in spans
        ]
        predicted = iter(self.model.predict(self.processor.encode(sentences), batch_size))
        outputs = []
        for text, spans in zip(texts, parts, strict=True):
            by_part = zip(spans, islice(predicted, len(spans)), strict=True)
            opinions = [_moved(o, part["start"]) for part, found in by_part for o in found]
            outputs.append((text, _widened(text, opinions) if pretokenized else opinions))
        return outputs

    def postprocess(self, outputs: list[tuple[str, list[Finding]]]) -> list[list[Finding]]:
        for text, opinions in outputs:
            for span in (span for opinion in opinions for role in ROLES for span in opinion[role]):
                span["text"] = text[span["start"] : span["end"]]
        return [opinions for _, opinions in outputs]


def _whole(text: str) -> list[Span]:
    """One part, unless no model could read that much."""
    parts = cut_to_length(split_words(text), MAX_WORDS)
    return [{"start": words[0].start, "end": words[-1].end} for words in parts]


def _moved(opinion: Finding, by: int) -> Finding:
    return opinion | {
        role: [{"start": span["start"] + by, "end": span["end"] + by} for span in opinion[role]]
        for role in ROLES
    }


def _widened(text: str, opinions: list[Any]) -> list[Finding]:
    """Opinions that differed only within a token become one."""
    tokens = space_tokens(text)
    distinct: dict[str, Finding] = {}
    for opinion in opinions:
        whole = on_space_tokens(opinion, tokens)
        distinct.setdefault(repr(whole), {**whole, "score": opinion["score"]})
    return list(distinct.values())
