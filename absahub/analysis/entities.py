"""Exports often write `&amp;` for `&`."""

import html.entities
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

# With its semicolon only: `html.unescape` alone would turn "sales&notes" into "sales¬es".
_ENTITY = re.compile(r"&(?:amp;)*(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")


def unescape(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    name = match[0][1:-1].rpartition(";")[2]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html.entities.html5.get(f"{name};", f"&{name};")


def pieces(text: str, kinds: list[Any]) -> Iterator[tuple[Any, str]]:
    """Runs of characters of one kind, as a reader should see them."""
    for entity in _ENTITY.finditer(text):
        kinds[entity.start() : entity.end()] = [kinds[entity.start()]] * len(entity[0])
    start = 0
    for kind, run in groupby(kinds):
        end = start + len(list(run))
        yield kind, unescape(text[start:end])
        start = end
