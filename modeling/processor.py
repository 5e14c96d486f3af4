"""What every task's processor does: sentences to tensors, and a model's output to predictions."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from transformers import BatchFeature, ProcessorMixin

from absahub.errors import AbsahubError
from absahub.modeling.checkpoint.shim import SHIM, NeverCopied
from absahub.modeling.external.parsing import Parse, load_parser
from absahub.store.formats import PROCESSOR

logger = logging.getLogger(__name__)


def _check_whole(file: Path) -> None:
    try:
        json.loads(file.read_bytes())
    except ValueError as error:
        raise AbsahubError(f"{file} is cut off or damaged ({error}). Copy it again.") from error


class AbsaProcessor(NeverCopied, ProcessorMixin):
    """Attributes named like a parameter of a subclass's `__init__` are saved with it."""

    parser: str | None = None
    parser_version: str | None = None
    config_fields: Mapping[str, Any] = {}  # those of the model's that were stored with this
    _parser_checked = False

    def encode(self, sentences: Sequence[Any]) -> list[Any]:
        """One `Example` for each sentence, with labels where the sentence has them."""
        raise NotImplementedError

    def collate(self, examples: Sequence[Any]) -> BatchFeature:
        raise NotImplementedError

    def decode(self, output: Any, examples: Sequence[Any]) -> list[Any]:
        """For each example, the list of what was predicted, in character offsets."""
        raise NotImplementedError

    def __call__(self, sentences: Any, return_tensors: str = "pt") -> BatchFeature:
        """A model's inputs for one sentence or several. This also serves as a data collator."""
        if return_tensors != "pt":
            raise AbsahubError(f"return_tensors={return_tensors!r} is not offered. Use 'pt'.")
        batch = [sentences] if isinstance(sentences, Mapping) else list(sentences)
        return self.collate(self.encode(batch))

    @property
    def parser_description(self) -> str | None:
        return f"{self.parser} {self.parser_version}" if self.parser else None

    def use_parser(self, name: str) -> None:
        parser = load_parser(name)
        self.parser, self.parser_version = parser.name, parser.version

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Parse]:
        assert self.parser is not None
        parser = load_parser(self.parser)
        if parser.version != self.parser_version and not self._parser_checked:
            logger.warning(
                f"This model was trained with the parser {self.parser_description}, but version "
                f"{parser.version} is installed. Some predictions may differ."
            )
        self._parser_checked = True
        return parser.parse(sentences)

    def to_dict(self) -> dict[str, Any]:
        auto_map = {"AutoProcessor": f"{SHIM}.Processor"}
        return PROCESSOR.stamped(super().to_dict() | {"auto_map": auto_map})

    @classmethod
    def class_for(cls, saved: Mapping[str, Any]) -> type[Self]:
        """The class that wrote these settings, where a method has more than one."""
        return cls

    @classmethod
    def get_processor_dict(cls, source: Any, **kwargs: Any) -> Any:
        saved, unused = super().get_processor_dict(source, **kwargs)
        if not saved:
            raise AbsahubError(f"{source} lacks processor_config.json. Copy the whole checkpoint.")
        return PROCESSOR.upgraded(saved, f"The processor of {source}"), unused

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> Self:
        try:
            saved, _ = cls.get_processor_dict(pretrained_model_name_or_path, **kwargs)
            load = super(AbsaProcessor, cls.class_for(saved)).from_pretrained
            processor = load(pretrained_model_name_or_path, **kwargs)
        except Exception:  # which names no file
            for file in sorted(Path(pretrained_model_name_or_path).glob("*.json")):
                _check_whole(file)
            raise
        # Without its files, a tokenizer loads with special tokens alone, and reads no word.
        if len(processor.tokenizer) <= len(processor.tokenizer.all_special_ids):
            raise AbsahubError(
                f"{pretrained_model_name_or_path} lacks tokenizer.json. Copy the whole checkpoint."
            )
        processor.config_fields = saved.get("config", {})
        return processor
