"""The model's mentions as one table, with a row for each."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from absahub.analysis.mentions import Mention
from absahub.store.jobs import Outcome

Mark = tuple[int, int, bool]  # start, end, and whether it is a target rather than an expression

_CONTEXT = 120  # characters on either side, since some people write a review as one sentence
_COLUMNS = ["review", "name", "label", "score", "marks", "first", "last"]
_WORDS = ["target", "expression", "context"]


def mention_table(
    texts: Iterable[str], outcomes: Iterable[Outcome], signs: Mapping[str, int]
) -> pd.DataFrame:
    """`review` is a position among the texts. `first` and `last` bound the `context`."""
    lines = [
        (review, *_line(text, mention))
        for review, (text, outcome) in enumerate(zip(texts, outcomes, strict=True))
        for mention in outcome.get("mentions", ())
    ]
    table = pd.DataFrame(lines, columns=_COLUMNS + _WORDS, dtype=object)
    table = table.astype({"review": int, "score": float, "first": int, "last": int})
    return table.assign(sign=table["label"].map(signs).astype(int))


def _line(text: str, mention: Mention) -> tuple[Any, ...]:
    targets = [(mention["start"], mention["end"], True)] if "start" in mention else []
    expressions = [(span["start"], span["end"], False) for span in mention.get("expression", ())]
    first, last = mention["sentence"]["start"], mention["sentence"]["end"]
    if marks := (*expressions, *targets):
        start, end = min(mark[0] for mark in marks), max(mark[1] for mark in marks)
        if start - _CONTEXT > first:
            first = max(start - _CONTEXT, text.find(" ", start - _CONTEXT, start) + 1)
        if end + _CONTEXT < last:
            space = text.rfind(" ", end, end + _CONTEXT)
            last = space if space > 0 else end + _CONTEXT
    words = (" ".join(text[a:b] for a, b, _ in spans) for spans in (targets, expressions))
    own = mention["name"], mention["label"], mention["score"]
    return *own, marks, first, last, *words, text[first:last]
