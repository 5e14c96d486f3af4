"""The one list of methods. Commands, docs, tests and the Space all read it."""

import inspect
import logging
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, Literal, TypeVar

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from absahub.errors import AbsahubError, unknown_name
from absahub.modeling.base import AbsaModel
from absahub.store.files import file_sha256

MODEL_TYPE_PREFIX = "absahub-"
Sees = Literal["blind", "words", "position"]
Model = TypeVar("Model", bound=type[AbsaModel])

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    id: str
    model: type[AbsaModel]
    paper: str
    family: str
    sees: Sees | None  # what a classifier knows of the aspect
    plugin_source: str | None  # the code of a method from outside the package

    @property
    def summary(self) -> str:
        """The first paragraph of the model's docstring."""
        return " ".join((self.model.__doc__ or "").strip().split("\n\n")[0].split())

    @property
    def needs(self) -> list[str]:
        """Which of word vectors, an encoder and a parser it is made with."""
        return [n for n in ("vectors", "encoder", "parser") if n in self.model.setting_types()]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process may have to run the plugin's file before it has the model's class."""
        file = None if self.plugin_source is None else inspect.getfile(self.model)
        return _unpickled, (self.id, self.plugin_source, file)


def _unpickled(id: str, source: str | None, file: str | None) -> Method:
    if file and (id, source) not in {(m.id, m.plugin_source) for m in list_methods()}:
        load_plugin(file)
    return get_method(id)


_methods: dict[str, Method] = {}


def _is_built_in(model: type) -> bool:
    return model.__module__.startswith("absahub.")


def _plugin_source(model: type) -> str | None:
    """A script or notebook is no plugin: loading the checkpoint would run all of it again."""
    if _is_built_in(model) or model.__module__ == "__main__":
        return None
    return Path(inspect.getfile(model)).read_text(encoding="utf-8")


def register(
    id: str, *, paper: str = "", family: str = "custom", sees: Sees | None = None
) -> Callable[[Model], Model]:
    """Make a model class a method, known to absahub and to transformers' Auto classes."""
    if not re.fullmatch(r"[a-z0-9]+([-_.][a-z0-9]+)*", id):
        raise AbsahubError(f"The method id {id!r} must be lower-case words joined by hyphens.")
    if id in _methods and _is_built_in(_methods[id].model):
        raise AbsahubError(f"The id {id!r} belongs to a built-in method. Choose another.")

    def decorate(model: Model) -> Model:
        attributes = {
            "model_type": MODEL_TYPE_PREFIX + id,
            "__module__": model.__module__,
            "__qualname__": f"{model.__qualname__}.config_class",  # where pickle finds it
        }
        config = model.config_class = type(
            f"{model.__name__}Config", (model.config_class,), attributes
        )
        model.method = _methods[id] = Method(id, model, paper, family, sees, _plugin_source(model))
        AutoConfig.register(MODEL_TYPE_PREFIX + id, config, exist_ok=True)
        AutoProcessor.register(config, model.processor_class, exist_ok=True)
        auto: Any
        for auto in (AutoModel, model.auto_class):
            auto.register(config, model, exist_ok=True)
        task = model.pipeline_class.task_name
        if task not in PIPELINE_REGISTRY.supported_tasks:
            PIPELINE_REGISTRY.register_pipeline(task, model.pipeline_class, model.auto_class)
        return model

    return decorate


@cache
def _load_entry_points() -> None:
    for entry in entry_points(group="absahub.methods"):
        try:
            entry.load()
        except Exception as error:  # another package's fault must not disable every method
            logger.warning(f"The plugin {entry.name!r} failed to load: {error!r}")


def list_methods() -> list[Method]:
    _load_entry_points()
    return sorted(_methods.values(), key=lambda method: method.id)


def get_method(id: str) -> Method:
    if id not in _methods:
        _load_entry_points()
    if id not in _methods:
        raise unknown_name("method", id, _methods)
    return _methods[id]


def load_plugin(path: str | Path) -> list[Method]:
    """Run a Python file, and return the methods that it registered."""
    file = Path(path)
    if not file.is_file() or file.suffix != ".py":
        raise AbsahubError(f"The plugin {file} is not a Python file. Check the path.")
    name = f"absahub_plugin_{file_sha256(file)[:16]}"
    spec = spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    # Compiled here so that no __pycache__ appears in a checkpoint, and none can be stale.
    exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
    registered = [method for method in _methods.values() if method.model.__module__ == name]
    if not registered:
        raise AbsahubError(f'{file} registers no method. Put @register("my-id") on its model.')
    return registered
