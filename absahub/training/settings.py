"""A run's settings: the defaults, then the method's recipe, then a preset, then the user's own."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from accelerate.utils import set_seed
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from absahub.errors import AbsahubError, unknown_name
from absahub.modeling import Method
from absahub.modeling.base import AbsaModel, Count, Fraction, Size, Weight
from absahub.modeling.external.pretrained import load_encoder_config, portable_name
from absahub.records import Sentence
from absahub.store.formats import SETTINGS
from absahub.store.plugins import plugin_fingerprint
from absahub.tables import open_text

SOURCES = ("encoder", "vectors", "parser")
Rate = Annotated[float, Field(gt=0)]
logger = logging.getLogger(__name__)


class Recipe(BaseModel):
    """How to train, whatever the model. docs/training.md explains each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    epochs: Count = 30
    patience: Count = 5
    min_epochs: Count = 1
    min_updates: Size = 0
    select_on: str | None = None
    batch_size: Count = 32
    bucket: Count = 16
    gradient_accumulation: Count = 1
    mixed_precision: Literal["no", "fp16", "bf16"] | None = None
    optimizer: Literal["adam", "adamw"] = "adam"
    learning_rate: Rate | None = 1e-3
    head_learning_rate: Rate | None = None
    beta1: Fraction = 0.9
    beta2: Fraction = 0.999
    weight_decay: Weight = 1e-5
    max_grad_norm: Rate = 5.0
    schedule: Literal["constant", "linear"] = "constant"
    warmup: Fraction = 0.0
    step_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    average_decay: Fraction = 0.0
    lora_rank: Count | None = None

    def best_epoch(self, scores: Sequence[float]) -> int:
        """Counted from 1. The earliest wins a tie, and until `min_epochs` the latest wins."""
        first = min(self.min_epochs, len(scores))
        return max(range(first, len(scores) + 1), key=lambda number: scores[number - 1])


@dataclass(frozen=True)
class Settings:
    method: Method
    recipe: Recipe
    model: dict[str, Any]  # keywords for the method's config
    given: frozenset[str] = frozenset()  # the names of those that the user chose

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """With these values for the settings that the user did not choose."""
        values = self.values()
        values |= {name: defaults[name] for name in (values.keys() - self.given) & defaults.keys()}
        recipe = Recipe(**{name: values.pop(name) for name in Recipe.model_fields})
        return replace(self, recipe=recipe, model=values)

    def for_data(self, sentences: Sequence[Sentence]) -> Self:
        given = {name: value for name, value in self.values().items() if name in self.given}
        return self.with_defaults(self.method.model.defaults_for(sentences, given))

    def values(self) -> dict[str, Any]:
        return self.recipe.model_dump() | self.model

    def recorded(self) -> dict[str, Any]:
        """As a result holds them: with no local path, and with a hash of a plugin's code."""
        values = self.values()
        values |= {name: portable_name(values[name]) for name in SOURCES if values.get(name)}
        if self.method.plugin_source is not None:
            values["plugin"] = plugin_fingerprint(self.method.plugin_source)
        return values

    def new_model(
        self, labels: Sequence[str], sentences: Sequence[Sentence], seed: int
    ) -> AbsaModel:
        kind = self.method.model
        config = kind.config_class(
            **self.for_data(sentences).model,
            id2label=dict(enumerate(labels)),
            label2id={name: index for index, name in enumerate(labels)},
        )
        set_seed(seed)
        model = kind.create(config, sentences)
        if not hasattr(model, "all_tied_weights_keys"):
            raise AbsahubError(f"{kind.__name__}.__init__ must end with self.post_init().")
        return model


def setting_types(method: Method) -> dict[str, Any]:
    recipe = {name: Annotated[f.annotation, f] for name, f in Recipe.model_fields.items()}
    return recipe | method.model.setting_types()


def default_settings(method: Method, preset: str | None = None) -> dict[str, Any]:
    model, known = method.model, setting_types(method)
    values = Recipe().model_dump()
    values |= {f.name: f.default for f in fields(model.config_class) if f.name in known}
    declared = [vars(base) for base in reversed(model.__mro__)]
    for attributes in declared:
        values |= attributes.get("recipe", {})
    if preset is not None:
        presets = [attributes.get("presets", {}) for attributes in declared]
        if not any(preset in own for own in presets):
            raise unknown_name("preset", preset, {name for own in presets for name in own})
        for own in presets:
            values |= own.get(preset, {})
    return values


def resolve_settings(
    method: Method, preset: str | None = None, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """Values may be given as text, as they are on the command line."""
    types = setting_types(method)
    values = default_settings(method, preset)
    if "epochs" in (overrides or ()):  # the user has said how long to train
        values["min_updates"] = 0
    values |= overrides or {}
    for name in values.keys() - types.keys():
        raise unknown_name(f"{method.id} setting", name, types)
    values = {name: checked_setting(name, value, types[name]) for name, value in values.items()}
    if values["learning_rate"] is None:
        if not values.get("encoder"):
            raise AbsahubError(f"{method.id} has no encoder to choose a learning_rate by. Set one.")
        width = load_encoder_config(values["encoder"]).hidden_size
        values["learning_rate"] = usual_rate(width, values["lora_rank"])
    recipe = Recipe(**{name: values.pop(name) for name in Recipe.model_fields})
    return Settings(method, recipe, values, frozenset(overrides or ()))


def checked_setting(name: str, value: Any, kind: Any) -> Any:
    adapter = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))
    value = str(value) if name in SOURCES and value is not None else value  # it may be a Path
    candidates = [None, value] if str(value).lower() in ("none", "null") else [value]
    for candidate in candidates:
        try:
            return adapter.dump_python(adapter.validate_python(candidate), mode="json")
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
    raise AbsahubError(f"The setting {name}={value!r} is not valid. {cause}.")


def usual_rate(width: int, lora_rank: int | None) -> float:
    """Narrow encoders such as MiniLM learn too slowly at the rate that suits BERT-base."""
    if lora_rank is not None:
        return 5e-4  # an adapter starts at nothing, and has far to go
    return 1e-4 if width <= 512 else 2e-5


class _SettingsFile(NamedTuple):
    path: str | Path
    method: str | None  # None if it is for every method
    settings: dict[str, Any]


def settings_by_method(
    paths: Sequence[str | Path], methods: Collection[str]
) -> dict[str, dict[str, Any]]:
    """What the files give each of the methods. One that names a method wins, for it alone."""
    files = [_read(path) for path in paths]
    for file in files:
        if file.method and file.method not in methods:
            raise AbsahubError(
                f"{file.path} holds settings for {file.method}, which is not trained here. "
                'To use them for another method, remove its "method" line.'
            )
        if file.method and len(methods) > 1:
            logger.info(f"{file.path} applies to {file.method} alone.")
    shared = _merged([file for file in files if file.method is None])
    return {id: shared | _merged([file for file in files if file.method == id]) for id in methods}


def _merged(files: Sequence[_SettingsFile]) -> dict[str, Any]:
    origins: dict[str, _SettingsFile] = {}
    for file in files:
        for name in file.settings:
            if origins.setdefault(name, file) is not file:
                raise AbsahubError(
                    f"Both {origins[name].path} and {file.path} give {name}. Keep one."
                )
    return {name: file.settings[name] for name, file in origins.items()}


def _read(path: str | Path) -> _SettingsFile:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        names = [name for name, _ in pairs]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise AbsahubError(f"{path} gives {repeated[0]} twice. Keep one.")
        return dict(pairs)

    example = 'Write one such as {"dropout": 0.3}, or give the best.json of a search.'
    with open_text(path) as file:
        try:
            content = json.load(file, object_pairs_hook=without_repeats)
        except (json.JSONDecodeError, RecursionError) as error:
            raise AbsahubError(f"{path} is not a JSON object ({error}). {example}") from error
    method = None
    if isinstance(content, dict) and content.keys() & {"format_version", "settings"}:
        content = SETTINGS.upgraded(content, path)
        method, content = content.get("method"), content.get("settings")
    if not isinstance(content, dict):
        raise AbsahubError(f"{path} holds no object of settings. {example}")
    return _SettingsFile(path, str(method) if method else None, content)
