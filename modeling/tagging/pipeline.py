"""`pipeline("aspect-extraction")`"""

from itertools import chain, islice
from typing import Any

from absahub.modeling.pipeline import AbsaPipeline, plain_texts
from absahub.modeling.tagging.processor import TaggingExample

Finding = dict[str, Any]


class ExtractionPipeline(AbsaPipeline):
    """Takes a text, or {"text": ...}, and gives a finding for each aspect in it, in order.

    In a text of several sentences, a finding's `window` is its sentence.
    """

    task_name = "aspect-extraction"

    def preprocess(self, inputs: list[Any]) -> list[str]:
        return plain_texts(inputs)

    def _forward(self, texts: list[str], batch_size: int | None) -> list[tuple[str, list[Finding]]]:
        examples = self.processor.encode([{"text": text} for text in texts])
        # Apart from their texts, sentences can be batched with others of their length.
        sentences = [TaggingExample.of([w]) for example in examples for w in example.windows]
        found = iter(self.model.predict(sentences, batch_size))
        return [
            (text, list(chain.from_iterable(islice(found, len(example.windows)))))
            for text, example in zip(texts, examples, strict=True)
        ]

    def postprocess(self, outputs: list[tuple[str, list[Finding]]]) -> list[list[Finding]]:
        return [[self._finding(text, **found) for found in aspects] for text, aspects in outputs]

    def _finding(
        self, text: str, start: int, end: int, label: int, scores: list[float], **window: Any
    ) -> Finding:
        names = self.model.config.label_names
        return {
            "aspect": text[start:end],
            "start": start,
            "end": end,
            "label": names[label],
            "score": scores[label],
            "scores": dict(zip(names, scores, strict=True)),
            "status": "ok",
            **window,
        }
