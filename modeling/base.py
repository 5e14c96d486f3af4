"""What every method of every task is: a `PreTrainedModel` whose checkpoint is whole."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from safetensors import SafetensorError
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel

from absahub.errors import AbsahubError
from absahub.modeling.batching import Example, prediction_batches
from absahub.modeling.checkpoint.pushing import PushesWhole
from absahub.modeling.checkpoint.shim import SHIM, NeverCopied, write_shim
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.modeling.pipeline import AbsaPipeline
from absahub.modeling.processor import AbsaProcessor
from absahub.records import Sentence
from absahub.store.formats import CHECKPOINT

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")


class Bounds:
    """A setting's limits (`gt`, `ge`, `lt`) for pydantic, which only training needs."""

    def __init__(self, **limits: float) -> None:
        self.limits = limits

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | self.limits


Count = Annotated[int, Bounds(gt=0)]
Size = Annotated[int, Bounds(ge=0)]
Fraction = Annotated[float, Bounds(ge=0, lt=1)]
Probability = Annotated[float, Bounds(gt=0, lt=1)]
Weight = Annotated[float, Bounds(ge=0)]
Decode = Callable[[Any, Sequence[Example]], list[Any]]  # a batch's output to its predictions


class AbsaConfig(NeverCopied, PreTrainedConfig):
    """Each field is a setting that `--set` can change, except those named in `derived`.

    The derived ones here state what the model can do. Training fills them in.
    """

    derived: ClassVar[tuple[str, ...]] = (
        "format_version",
        "labels_aspects",
        "finds_holders",
        "finds_requests",
        "categories",
        "languages",
        "reads_sentences",
        "half_precision",
        "fine_tuning",
    )

    format_version: int = CHECKPOINT.version
    dropout: Fraction = 0.1
    initializer: Literal["xavier", "uniform"] = "xavier"

    labels_aspects: bool = False  # it gives the polarity of aspects that the caller names
    finds_holders: bool = False
    finds_requests: bool = False  # it tells a wish from praise and complaints
    categories: Sequence[str] = ()  # those that it was trained on
    languages: Sequence[str] = ()  # ISO codes, or "multilingual"; empty if that is not known
    reads_sentences: bool = False  # it learnt from single sentences, so longer texts are split
    half_precision: bool = False  # its answers were measured to hold in 16 bits
    fine_tuning: Mapping[str, Any] | None = None  # settings for training that starts from it

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        content = CHECKPOINT.upgraded(CHECKPOINT.stamped(config_dict), "This checkpoint")
        return super().from_dict(content, **kwargs)

    @property
    def label_names(self) -> list[str]:
        return [self.id2label[index] for index in range(self.num_labels)]


class AbsaModel(PushesWhole, NeverCopied, PreTrainedModel):
    """A model that carries its processor, and saves and loads it along with the weights.

    `recipe` holds the settings in which a method departs from the defaults, and `presets` those
    of each preset. Both add to what the base classes declare.
    """

    config: AbsaConfig
    method: ClassVar[Any]  # its `Method`, set by `register`
    task: ClassVar[str]  # its kind: a `ModelKind`'s name
    auto_class: ClassVar[type]
    processor_class: ClassVar[type[AbsaProcessor]]
    pipeline_class: ClassVar[type[AbsaPipeline]]
    needs_expressions: ClassVar[bool] = False  # if so, it refuses a corpus of aspects
    recipe: ClassVar[Mapping[str, Any]] = {}
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {}, "cpu": {}}

    processor: Any = None
    fast_encoder: Any = None  # set by a runtime, to take the place of `torch_states` at prediction
    training_texts = TrainingTexts()
    accepts_loss_kwargs = False  # so that `transformers.Trainer` scales accumulated losses

    @classmethod
    def create(cls, config: Any, sentences: Sequence[Sentence]) -> Self:
        """A model ready to train, with its pretrained parts and a processor fit to `sentences`."""
        raise NotImplementedError

    @classmethod
    def defaults_for(cls, sentences: Sequence[Sentence], given: Mapping[str, Any]) -> dict:
        """The defaults that depend on the training data, or on the settings that were `given`."""
        return {}

    @classmethod
    def setting_types(cls) -> dict[str, Any]:
        """The config's fields that a user may set."""
        hidden = {field.name for field in fields(PreTrainedConfig)}
        hidden.update(*(getattr(base, "derived", ()) for base in cls.config_class.__mro__))
        return {f.name: f.type for f in fields(cls.config_class) if f.name not in hidden}

    def frozen_parameters(self) -> list[nn.Parameter]:
        """Those that training leaves alone. Loading forgets `requires_grad`, so it asks again."""
        return []

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of model that it can serve as, its own first."""
        return tuple(dict.fromkeys([self.task, *["aspect"] * self.config.labels_aspects]))

    @property
    def thresholds(self) -> Sequence[float]:
        """Those among which training chooses on validation data. The earlier wins a tie."""
        return ()

    def set_threshold(self, threshold: float) -> None:
        self.config.threshold = self.processor.threshold = threshold

    def extended_for(self, sentences: Sequence[Sentence]) -> Self:
        """This model, or a copy with room for whatever new `sentences` have to teach."""
        return self

    def fits_in_batch(self, size: int, length: int) -> bool:
        """Whether memory allows a batch of this total size, padded to this length."""
        return True

    @property
    def has_encoder(self) -> bool:
        return isinstance(getattr(self, "encoder", None), nn.Module)

    def sources(self) -> dict[str, str]:
        """The `encoder`, `vectors` and `parser` that this model was made with."""
        names = {name: getattr(self.config, name, None) for name in ("encoder", "vectors")}
        names["parser"] = self.processor.parser_description
        return {name: source for name, source in names.items() if source}

    def post_init(self) -> None:
        super().post_init()
        self.freeze()

    def freeze(self) -> None:
        for parameter in self.frozen_parameters():
            parameter.requires_grad_(False)

    def _init_weights(self, module: nn.Module) -> None:
        """Start the new layers. An encoder has its own rule, and other modules keep PyTorch's."""
        if not isinstance(module, nn.Linear | nn.Conv1d | nn.RNNBase | nn.RNNCellBase):
            return
        for parameter in module.parameters(recurse=False):
            if self.config.initializer == "uniform":
                nn.init.uniform_(parameter, -0.01, 0.01)
            elif parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
            else:
                nn.init.zeros_(parameter)

    @torch.no_grad()
    def predict(
        self,
        examples: Sequence[Example],
        batch_size: int | None = None,
        *,
        decode: Decode | None = None,
        **options: Any,
    ) -> list:
        """The decoded output for each of the processor's examples, in their order."""
        # A few rows keep a CPU busy with an encoder, and small batches need less padding.
        batch_size = batch_size or (16 if self.device.type == "cpu" and self.has_encoder else 64)
        decode, was_training = decode or self.processor.decode, self.training
        self.eval()
        predictions: list[Any] = [None] * len(examples)
        # A CPU gains nothing from large batches of long texts, which would set the peak of memory.
        factor = 4 if self.device.type == "cpu" else 1
        batches = prediction_batches(
            examples, batch_size, lambda size, length: self.fits_in_batch(factor * size, length)
        )
        for indices in batches:
            batch = [examples[index] for index in indices]
            output = self(**self.processor.collate(batch).to(self.device), **options)
            for index, decoded in zip(indices, decode(output, batch), strict=True):
                predictions[index] = decoded
        self.train(was_training)
        return predictions

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        auto = self.auto_class.__name__
        self.config.auto_map = {
            "AutoConfig": f"{SHIM}.Config",
            "AutoModel": f"{SHIM}.Model",
            auto: f"{SHIM}.Model",
        }
        self.config.custom_pipelines = {
            self.pipeline_class.task_name: {"impl": f"{SHIM}.Pipeline", "pt": [auto]}
        }
        if kwargs.get("is_main_process", True):
            write_shim(Path(save_directory), self.method, self.name_or_path)
            self.training_texts.save(save_directory)
            if self.processor is not None:
                self.processor.save_pretrained(save_directory)
        # Else transformers would write weights under the names that they were loaded from.
        super().save_pretrained(save_directory, **{"save_original_format": False, **kwargs})
        if kwargs.get("is_main_process", True):
            for weights in Path(save_directory).glob("model*.safetensors"):  # written as 0600
                shutil.copymode(Path(save_directory, "config.json"), weights)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: Any, **kwargs: Any
    ) -> Any:
        """As in transformers, but a missing part is an error, where it would be a line in a log."""
        source = pretrained_model_name_or_path
        wants_info = kwargs.pop("output_loading_info", False)
        hub_options = {name: kwargs[name] for name in HUB_OPTIONS if kwargs.get(name)}
        kwargs["use_safetensors"] = True
        try:
            model, info = super().from_pretrained(source, *args, output_loading_info=True, **kwargs)
        except SafetensorError as error:
            raise AbsahubError(
                f"The weights of {source} are cut off or damaged ({error}). Copy them again."
            ) from error
        for kind, fault in (("missing_keys", "lacks"), ("unexpected_keys", "has unknown")):
            if info[kind]:
                names = ", ".join(sorted(info[kind])[:3])
                raise AbsahubError(f"{source} {fault} weights, such as {names}. Copy it again.")
        model.freeze()
        model.processor = cls.processor_class.from_pretrained(source, **hub_options)
        model.config.update(model.processor.config_fields)
        model.training_texts = TrainingTexts.load(source, **hub_options)
        return (model, info) if wants_info else model
