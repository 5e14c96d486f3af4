"""The code with which a published checkpoint loads where absahub is not installed.

It is cut from the package's own source: each top-level definition that the method reaches, in a
file for each module. transformers can import only files that lie side by side, so `absahub.a.b`
becomes `absahub_a_b.py`. An import inside `try` is optional, and is left as it is.
"""

import ast
from collections.abc import Iterable, Iterator
from copy import copy
from importlib.util import find_spec
from pathlib import Path

from absahub.store.checkpoints import ENTRY_FILE

EVERYTHING = "*"
_PLUGIN = "absahub.method"  # what a plugin's file is called among the others
_REGISTRY = "absahub.modeling.registry"
_ENTRY = '''"""Loads this checkpoint: with absahub if installed, or else with the files here."""

try:
    from absahub.modeling import get_method

    Model = get_method({id!r}).model
except (ImportError, ValueError):  # importing the method's file registers it
{imports}
    from .{registry} import get_method

    Model = get_method({id!r}).model

Config = Model.config_class
Processor = Model.processor_class
Pipeline = Model.pipeline_class
'''


def inference_code(id: str, plugin_source: str | None) -> dict[str, bytes]:
    """The files, by name. A plugin's source is read, but not run."""
    modules: dict[str, _Module] = {}
    if plugin_source is None:
        roots = [(kind.__module__, kind.__name__) for kind in _classes_of(id)]
    else:
        modules[_PLUGIN], roots = _Module(plugin_source), [(_PLUGIN, EVERYTHING)]
    waiting = [*roots, (_REGISTRY, "get_method")]
    while waiting:
        module, name = waiting.pop()
        if module not in modules:
            modules[module] = _Module(_file_of(module).read_text(encoding="utf-8"))
        waiting += modules[module].keep(name)

    files = {f"{_flat(name)}.py": module.text() for name, module in sorted(modules.items())}
    # transformers copies a file only if it finds a name imported from it.
    whole = [name for name, module in modules.items() if EVERYTHING in module.needed]
    named = dict.fromkeys([*(module for module, _ in roots), *whole])
    imports = [f"    from .{_flat(module)} import __name__ as _" for module in named]
    entry = _ENTRY.format(id=id, imports="\n".join(imports), registry=_flat(_REGISTRY))
    return {name: text.encode() for name, text in (files | {ENTRY_FILE: entry}).items()}


def _classes_of(id: str) -> list[type]:
    from absahub.modeling import get_method

    model = get_method(id).model
    return [model, *(kind for kind in model.__subclasses__() if kind.method is model.method)]


def _file_of(module: str) -> Path:
    spec = find_spec(module)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin)


def _flat(module: str) -> str:
    return module.replace("absahub.modeling.", "absahub.").replace(".", "_")


def _is_module(package: str, name: str) -> bool:
    return _file_of(package).name == "__init__.py" and bool(find_spec(f"{package}.{name}"))


def _own_imports(node: ast.AST) -> Iterator[ast.ImportFrom]:
    if isinstance(node, ast.ImportFrom) and str(node.module).startswith("absahub."):
        yield node
    for child in () if isinstance(node, ast.Try) else ast.iter_child_nodes(node):
        yield from _own_imports(child)


def _relative(node: ast.ImportFrom) -> str:
    package = str(node.module)
    modules = [alias for alias in node.names if _is_module(package, alias.name)]
    lines = [
        f"from . import {_flat(f'{package}.{a.name}')} as {a.asname or a.name}" for a in modules
    ]
    if names := [ast.unparse(alias) for alias in node.names if alias not in modules]:
        lines.append(f"from .{_flat(package)} import {', '.join(names)}")
    return "\n".join(" " * node.col_offset + line for line in lines)


def _names_in(node: ast.AST, context: type) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


class _Module:
    """A module's source, and the names in it that are needed so far."""

    def __init__(self, source: str) -> None:
        self.lines, self.statements = source.splitlines(), ast.parse(source).body
        self.needed: set[str] = set()

    def keep(self, name: str) -> Iterable[tuple[str, str]]:
        """Keep a name with all that it uses here, and return what that needs of other modules."""
        if name in self.needed:
            return ()
        self.needed.add(name)
        while used := {n for s in self._kept() for n in _names_in(s, ast.Load)} - self.needed:
            self.needed |= used
        return [
            (f"{node.module}.{alias.name}", EVERYTHING)
            if _is_module(str(node.module), alias.name)
            else (str(node.module), alias.name)
            for statement in self._kept()
            for node in _own_imports(statement)
            for alias in node.names
        ]

    def _kept(self) -> Iterator[ast.stmt]:
        for statement in self.statements:
            if isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING":
                continue
            if EVERYTHING in self.needed:
                yield statement
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                statement = copy(statement)
                statement.names = [
                    alias
                    for alias in statement.names
                    if (alias.asname or alias.name).partition(".")[0] in self.needed
                ]
                yield from [statement] * bool(statement.names)
            elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
                yield from [statement] * (statement.name in self.needed)
            elif not (defined := _names_in(statement, ast.Store)) or defined & self.needed:
                yield statement

    def text(self) -> str:
        """The kept statements, each with the comments and blank lines above it."""
        parts = []
        for statement in self._kept():
            first = min(node.lineno for node in ast.walk(statement) if hasattr(node, "lineno"))
            while first > 1 and self.lines[first - 2][:1] in ("", "#"):
                first -= 1
            lines = dict(enumerate(self.lines[first - 1 : statement.end_lineno], first))
            rewritten: dict[ast.stmt, str] = {n: _relative(n) for n in _own_imports(statement)}
            if isinstance(statement, ast.Import | ast.ImportFrom):  # it may have lost names
                rewritten.setdefault(statement, ast.unparse(statement))
            for node, text in rewritten.items():
                for number in range(node.lineno, (node.end_lineno or 0) + 1):
                    del lines[number]
                lines[node.lineno] = text
            parts += [lines[number] for number in sorted(lines)]
        return "\n".join(parts) + "\n"
