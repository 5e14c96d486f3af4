"""Figures in a sentence that open the reviews behind them.

A sentence stays a string, in which Unicode's noncharacters bracket each such figure.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from absahub.analysis.themes.files import ANY

COMPLAINT, PRAISE, REQUEST = "complaint", "praise", "request"
_LINK = re.compile("\ufdd0((?:[0-9a-f]{2})+)\ufdd1(.*?)\ufdd2", re.DOTALL)


def selection(**filters: Any) -> str:
    """For reader.js, which has a control of each name: `theme`, `side`, `cause`, `group0` and so
    on, `since`, `until`, `rating`, `status` and `rows`."""
    if filters.get("theme") == ANY:
        del filters["theme"]
    given = {name: str(value) for name, value in filters.items() if value is not None}
    return json.dumps(given, separators=(",", ":"))


def link(figure: str, **filters: Any) -> str:
    return f"\ufdd0{selection(**filters).encode().hex()}\ufdd1{figure}\ufdd2"


def plain(sentence: str) -> str:
    return _LINK.sub(r"\2", sentence)


def link_parts(sentence: str) -> Iterator[tuple[str, str | None]]:
    """Its words in order, each part with its selection if it has one."""
    first, *rest = _LINK.split(sentence)
    yield first, None
    for filters, figure, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield figure, bytes.fromhex(filters).decode(errors="replace")
        yield after, None
