"""Writes api.md from the signatures and docstrings of the public names. `make docs` runs it."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_suffix(".md")
MODULES = {
    "absahub": "A function for each command.",
    "absahub.dataset_scripts": "Corpora and your own files, as `datasets` objects.",
    "absahub.ranking": "Rankings and significance tests, without torch.",
    "absahub.diagnosis": "What `absahub errors` finds.",
    "absahub.modeling": "Checkpoints, the registry, and what a method of your own builds on.",
    "absahub.modeling.layers": "Masked blocks. B is the batch, T positions, D features.",
    "absahub.contract": "The checks behind `absahub check`.",
    "absahub.tasks": "What each task scores and ranks.",
    "absahub.tables": "The reader of users' tables.",
}
_WIDTH = 96
_SHOWN_KINDS = ("property", "classmethod")


def page() -> str:
    rows = [f"| [`{name}`](#{name.replace('.', '')}) | {job} |" for name, job in MODULES.items()]
    blocks = [
        "# API reference",
        "`make docs` writes this page from the docstrings, so edit those.",
        "\n".join(["| module | content |", "|---|---|", *rows]),
    ]
    for name in MODULES:
        module = import_module(name)
        values = {public: getattr(module, public) for public in sorted(module.__all__)}
        blocks.append(f"## {name}")
        if constants := [f"`{public}`" for public, v in values.items() if not _is_ours(v)]:
            blocks.append(f"Constants: {', '.join(constants)}.")
        for public, value in values.items():
            if _is_ours(value):
                blocks += [f"### `{name}.{public}`", *_entry(value)]
    return "\n\n".join(blocks) + "\n"


def _is_ours(value: Any) -> bool:
    is_code = inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))
    return is_code and value.__module__.startswith("absahub")


def _entry(value: Any) -> Iterator[str]:
    """From the source, where types and defaults read as they were written."""
    node = _parsed(value)
    lines = _class(value) if inspect.isclass(value) else _signature(node)
    if text := ast.get_docstring(node):
        yield text
    yield "\n".join(["```python", *lines, "```"])


def _parsed(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _class(value: type) -> list[str]:
    """Its fields and methods, with its bases' fields, and their methods from the same file."""
    members: dict[str, list[str]] = {}
    hidden = {name for base in value.__mro__ for name in vars(base).get("derived", ())}
    for base in filter(_is_ours, reversed(value.__mro__)):
        source = textwrap.dedent(inspect.getsource(base)).splitlines()
        for node in _parsed(base).body:
            if isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation):
                members[ast.unparse(node.target)] = source[node.lineno - 1 : node.end_lineno]
            elif isinstance(node, ast.FunctionDef) and base.__module__ == value.__module__:
                members[node.name] = _method(node, members.get(node.name, []))
    hidden |= {name for name in members if name.startswith("_") and name != "__init__"}
    shown = [line for name, part in members.items() if name not in hidden for line in part]
    return [f"class {value.__name__}", *shown]


def _method(node: ast.FunctionDef, inherited: list[str]) -> list[str]:
    text = ast.get_docstring(node)
    if inherited and not text and node.name != "__init__":
        return inherited
    described = textwrap.indent(f'"""{text}"""', "    ").splitlines() if text else []
    return [f"    {line}".rstrip() for line in (*_signature(node), *described)]


def _signature(node: ast.FunctionDef) -> list[str]:
    kinds = [ast.unparse(decorator) for decorator in node.decorator_list]
    marks = [f"@{kind.removeprefix('cached_')}" for kind in kinds if kind.endswith(_SHOWN_KINDS)]
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    head = f"def {node.name}({ast.unparse(node.args).replace('=', ' = ')}){returns}"
    # Lines break only between parameters.
    joined = re.sub(r" (?!(\*{0,2}\w+:|\*,))", "\0", head)
    lines = textwrap.wrap(
        joined, _WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return [*marks, *(line.replace("\0", " ") for line in lines)]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
