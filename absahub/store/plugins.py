"""The fingerprint by which a result names a plugin's code."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any

from absahub.store.cache import Cache
from absahub.store.files import fingerprint

PLUGIN_FILE = "absahub_plugin.py"  # the copy in a checkpoint


def plugin_fingerprint(source: str) -> str:
    """Comments, docstrings and formatting do not change it."""
    code = fingerprint(_syntax(ast.parse(source)))[:8]
    Cache("plugins").put({fingerprint(source)[:8]: code.encode()})
    return code


def fingerprint_of_text_hash(text_hash: str, copy: Path) -> str:
    """Version 0.1.0 stored a hash of the text, which any copy seen on this machine explains."""
    with suppress(OSError, SyntaxError, ValueError):
        plugin_fingerprint(copy.read_text(encoding="utf-8"))
    code = Cache("plugins").get([str(text_hash)]).get(str(text_hash))
    return code.decode() if code else text_hash


def _syntax(node: object) -> Any:
    """The syntax tree without docstrings. `ast.dump` would differ between Python versions."""
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        parts = {name: _syntax(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {name: part for name, part in parts.items() if part}]
    return node


def _does_nothing(node: object) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)
