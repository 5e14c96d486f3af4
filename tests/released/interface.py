"""What a program may rely on: public names, their arguments, the ids and the flags."""

import inspect
import pkgutil
from importlib import import_module

import typer

import absahub
from absahub.cli import app
from absahub.dataset_scripts import CORPORA
from absahub.modeling import list_methods

# The docs give these by their path, though no `__all__` has them.
DOCUMENTED = (
    "absahub.metrics.classification_module:AspectSentiment",
    "absahub.metrics.spans_module:AspectExtraction",
    "absahub.metrics.structured_module:StructuredSentiment",
)


def public_paths():
    found = [m.name for m in pkgutil.walk_packages(absahub.__path__, "absahub.")]
    paths = list(DOCUMENTED)
    for module in (import_module(name) for name in ("absahub", *found) if "__main__" not in name):
        for name in getattr(module, "__all__", ()):
            paths.append(f"{module.__name__}:{name}")
            paths += (f"{module.__name__}:{name}.{m}" for m in _members(getattr(module, name)))
    return sorted(set(paths))


def _members(value):
    ours = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("absahub")]
    return [name for base in ours for name in vars(base) if _is_own_method(base, name)]


def _is_own_method(owner, name):
    """transformers adds methods to its subclasses, and those are not ours to promise."""
    member = getattr(owner, name, None)
    home = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return not name.startswith("_") and not inspect.isclass(member) and home.startswith("absahub")


def signature(path):
    """As `inspect` writes it, without types. None for what is not called, or is not ours."""
    value = pkgutil.resolve_name(path)
    function = value.__init__ if inspect.isclass(value) else value
    if not (inspect.isroutine(function) and getattr(function, "__module__", "").startswith("absa")):
        return None
    return [
        [p.name, p.kind.name.lower(), None if p.default is p.empty else _shown(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def _shown(default):
    return getattr(default, "__name__", None) or repr(default)


def commands():
    """Each command's flags, with whether it takes a value."""
    return {
        name: {
            flag: not parameter.is_flag
            for parameter in command.params
            for flag in parameter.opts
            if flag.startswith("-")
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def ids():
    return {
        "corpora": sorted(CORPORA),
        **{method.id: sorted(method.model.setting_types()) for method in list_methods()},
    }
