"""The model's mentions as one table, from which everything is counted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import regex

from absahub.analysis.extraction import Mention
from absahub.analysis.names import AspectFilter, group_spellings
from absahub.dataset_scripts.entries import fold_text
from absahub.errors import AbsahubError, unknown_name

Mark = tuple[int, int, bool]  # start, end, and whether it is a target rather than an expression

_CONTEXT = 120  # characters on either side, since some people write a review as one sentence
_COLUMNS = ["review", "aspect", "label", "score", "marks", "sentence", "first", "last"]
_WORDS = ["target", "expression", "context"]
_USUAL_NAMES = {
    1: regex.compile(r"((very|strongly|slightly|somewhat)[ _-])?(pos|positi[vf][eoa]?|good)"),
    -1: regex.compile(r"((very|strongly|slightly|somewhat)[ _-])?(neg|n[eé]gati[vf][eoa]?|bad)"),
}


def label_signs(
    labels: Sequence[str], positive: Sequence[str] | None, negative: Sequence[str] | None
) -> dict[str, int]:
    """1, 0 or -1 for each label, by its name unless the user says."""
    by_name = {fold_text(label): label for label in labels}
    signs = dict.fromkeys(labels, 0)
    for sign, given in ((1, positive), (-1, negative)):
        usual = [n for n in by_name if _USUAL_NAMES[sign].fullmatch(n)]
        usual += [str(sign)] if by_name.keys() <= {"-1", "0", "1"} and "-1" in by_name else []
        for name in map(fold_text, usual if given is None else given):
            if name not in by_name:
                raise unknown_name("label", name, labels)
            if signs[by_name[name]] == -sign:
                raise AbsahubError(
                    f"The label {name!r} would be both positive and negative. "
                    "Give --positive and --negative labels of their own."
                )
            signs[by_name[name]] = sign
    if not {1, -1} <= set(signs.values()):
        raise AbsahubError(
            f"The checkpoint's labels are {list(labels)}, and net sentiment needs to know which "
            "are good and which bad. Name them with --positive A,B and --negative C,D."
        )
    return signs


def mention_table(
    texts: Iterable[str],
    found: Iterable[Sequence[Mention]],
    signs: Mapping[str, int],
    aspects: AspectFilter | None,
) -> pd.DataFrame:
    """`review` is a position among the texts. `first` and `last` bound the `context`."""
    lines = [
        (review, *_line(text, mention))
        for review, (text, mentions) in enumerate(zip(texts, found, strict=True))
        for mention in mentions
    ]
    table = pd.DataFrame(lines, columns=_COLUMNS + _WORDS, dtype=object)
    table = table.astype({"review": int, "score": float, "first": int, "last": int})
    if aspects is None:
        names = group_spellings(Counter(filter(None, table["aspect"])))
        table["aspect"] = table["aspect"].map(names | {"": ""})
    return table.assign(sign=table["label"].map(signs).astype(int))


def _line(text: str, mention: Mention) -> tuple[Any, ...]:
    targets = [(mention["start"], mention["end"], True)] if "start" in mention else []
    expressions = [(span["start"], span["end"], False) for span in mention.get("expression", ())]
    first, last = sentence = mention["sentence"]["start"], mention["sentence"]["end"]
    if marks := (*expressions, *targets):
        start, end = min(mark[0] for mark in marks), max(mark[1] for mark in marks)
        if start - _CONTEXT > first:
            first = max(start - _CONTEXT, text.find(" ", start - _CONTEXT, start) + 1)
        if end + _CONTEXT < last:
            space = text.rfind(" ", end, end + _CONTEXT)
            last = space if space > 0 else end + _CONTEXT
    words = (" ".join(text[a:b] for a, b, _ in spans) for spans in (targets, expressions))
    own = mention["name"], mention["label"], mention["score"]
    return *own, marks, sentence, first, last, *words, text[first:last]
