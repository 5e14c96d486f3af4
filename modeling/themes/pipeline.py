"""`pipeline("theme-detection")`"""

from collections.abc import Mapping, Sequence
from typing import Any

from absahub.errors import AbsahubError
from absahub.modeling.pipeline import AbsaPipeline, plain_texts

Finding = dict[str, Any]


class ThemePipeline(AbsaPipeline):
    """Takes a text, or {"text": ...}, and gives its complaints and praise, each with its clause.

    `themes` is a list of names, or maps each name to its examples. By default they are the
    model's own. With `threshold=0` every theme has a finding of each polarity.
    """

    task_name = "theme-detection"
    options = ("themes", "threshold")

    def preprocess(self, inputs: list[Any]) -> list[str]:
        return plain_texts(inputs)

    def _forward(
        self,
        texts: list[str],
        batch_size: int | None,
        themes: Mapping[str, Sequence[str]] | Sequence[str] | None = None,
        threshold: float | None = None,
    ) -> list[list[Finding]]:
        if isinstance(themes, str) or not (themes is None or len(themes)):
            raise AbsahubError(
                f'themes is {themes!r:.80}. Give ["price", "staff"], or {{"price": ["fees"]}}.'
            )
        examples = self.processor.encode([{"text": text, "asked": themes} for text in texts])
        own = self.processor.threshold
        self.processor.threshold = own if threshold is None else threshold
        try:
            return self.model.predict(examples, batch_size)
        finally:
            self.processor.threshold = own

    def postprocess(self, outputs: list[list[Finding]]) -> list[list[Finding]]:
        return outputs
