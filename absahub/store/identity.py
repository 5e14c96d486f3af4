"""What makes two runs the same: method, name, training data, seed, and settings in effect.

A sweep asks this to skip or resume a run, and a ranking to average runs as seeds.
"""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.store.checkpoints import PLUGIN_FILE
from absahub.store.files import fingerprint

# For a setting added after a release: the value that does what runs did before it existed.
# None needs no entry. Never change one, since stored results that lack the setting rely on it.
AS_BEFORE: dict[str, Any] = {
    "loss_divisor": "batch",
    "edge_share": 0.015,
    "label_share": 0.1,
    "gating": "logit",
    "min_epochs": 1,
}
LONGEST_NAME = 50


def plugin_settings(source: str) -> dict[str, str]:
    """What a result records of a plugin. Those of version 0.1.0 have only its text's hash."""
    return {"plugin": _text_hash(source), "plugin_code": fingerprint(_code(ast.parse(source)))[:8]}


def _text_hash(source: str) -> str:
    return fingerprint(source)[:8]


def _code(node: object) -> Any:
    """The syntax tree without docstrings. `ast.dump` would differ between Python versions."""
    if isinstance(node, list):
        return [_code(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        parts = {name: _code(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {name: part for name, part in parts.items() if part}]
    return node


def _does_nothing(node: object) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)


def with_plugin_code(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Add the hash that an older result lacks, if its folder has the plugin that it ran."""
    if "plugin" in settings and "plugin_code" not in settings:
        with suppress(OSError, SyntaxError, ValueError):
            source = (folder / PLUGIN_FILE).read_text(encoding="utf-8")
            if _text_hash(source) == settings["plugin"]:
                return {**settings, **plugin_settings(source)}
    return dict(settings)


def comparable(recorded: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Runs' settings in a form that is equal just where they did the same.

    They come together since one run may tell which code another's plugin text stands for.
    """
    codes = {str(run.get("plugin")): run["plugin_code"] for run in recorded if "plugin_code" in run}
    forms = []
    for run in recorded:
        form = {k: v for k, v in run.items() if v is not None and v != AS_BEFORE.get(k)}
        form.pop("plugin_code", None)
        if "plugin" in form:
            form["plugin"] = codes.get(str(form["plugin"]), form["plugin"])
        forms.append(form)
    return forms


def check_name(name: str | None) -> str | None:
    if name is None:
        return None
    if not (name.isprintable() and any(map(str.isalnum, name)) and len(name) <= LONGEST_NAME):
        raise AbsahubError(
            f"--name {name!r} cannot head a table's row. Give one line of up to {LONGEST_NAME} "
            "characters, with a letter or a digit."
        )
    return " ".join(name.split())


def identity(
    method: str, seed: int | None, data: str, settings: Mapping[str, Any], name: str | None = None
) -> dict[str, Any]:
    """`data` is the fingerprint of all the splits."""
    return {"method": method, "seed": seed, "data": data, "--name": name, **settings}


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """How two identities differ, in words. Empty if they are of the same run."""
    old, new = comparable([stored, wanted])
    names = [name for name in old | new if old.get(name) != new.get(name)]
    old, new = AS_BEFORE | old, AS_BEFORE | new
    shown = ["method"] if "method" in names else names
    return "; ".join(f"{name} was {old.get(name)}, now {new.get(name)}" for name in shown)
