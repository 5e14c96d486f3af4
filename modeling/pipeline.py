"""What every task's pipeline shares."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar

from transformers import Pipeline

from absahub.errors import AbsahubError, unknown_name

_CHUNK = 1024  # inputs that are sorted by length together


def plain_texts(inputs: list[Any]) -> list[str]:
    texts: list[Any] = [i.get("text") if isinstance(i, Mapping) else i for i in inputs]
    for item, text in zip(inputs, texts, strict=True):
        if not isinstance(text, str):
            raise AbsahubError(f'Expected a string or {{"text": "..."}}, but got {item!r:.80}.')
    return texts


class AbsaPipeline(Pipeline):
    """One input gives a list of findings, a list gives a list of such lists, an iterator streams.

    Batches are made by the model's own processor, so the three steps work on lists of inputs.
    """

    task_name: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ()  # keywords that go to `_forward`

    # The model carries its processor.
    _load_processor = _load_tokenizer = _load_image_processor = False
    _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: Any, processor: Any = None, **kwargs: Any) -> None:
        if getattr(getattr(model, "pipeline_class", None), "task_name", None) != self.task_name:
            raise AbsahubError(
                f"{type(model).__name__} is not a model for {self.task_name!r}. "
                "`absahub.pipeline(checkpoint)` chooses the right pipeline."
            )
        model.processor = processor or model.processor
        super().__init__(model, processor=model.processor, **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        return {}, {name: options[name] for name in self.options if name in options}, {}

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **options: Any) -> Any:
        for name in options.keys() - set(self.options):
            raise unknown_name("option", name, ["batch_size", *self.options])
        options = {"batch_size": batch_size or self._batch_size} | self._forward_params | options
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return next(self._stream([inputs], options))
        outputs = self._stream(inputs, options)
        return outputs if isinstance(inputs, Iterator) else list(outputs)

    def _stream(self, inputs: Iterable[Any], options: dict[str, Any]) -> Iterator[Any]:
        waiting = iter(inputs)
        while chunk := list(islice(waiting, _CHUNK)):
            yield from self.postprocess(self._forward(self.preprocess(chunk), **options))

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
