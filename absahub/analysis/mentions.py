"""The model's mentions as one table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import regex

from absahub.analysis.extraction import Mention
from absahub.analysis.inputs.export import Export
from absahub.analysis.inputs.passages import Passage
from absahub.analysis.names import AspectFilter, group_spellings
from absahub.analysis.pros_and_cons import under_question
from absahub.dataset_scripts.entries import fold_text
from absahub.errors import AbsahubError, unknown_name
from absahub.text.privacy import MASK

_CONTEXT = 120  # characters on either side, since some people write a review as one sentence
_COLUMNS = [
    *("review", "passage", "aspect", "label", "score", "marks", "sentence", "first", "last"),
    *("target", "expression", "context", "request"),
]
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
    export: Export,
    found: Iterable[Sequence[Mention] | None],
    signs: Mapping[str, int],
    aspects: AspectFilter | None,
) -> pd.DataFrame:
    """`found` has each row's mentions, or None if it is a bad row.

    `review` is a row's position. Offsets are into the review's joined text, in which `first` and
    `last` bound the `context`. Each of the `marks` is a start, an end, and whether it is a target.
    A `request` is neither praise nor a complaint.
    """
    lines = []
    for review, (text, mentions) in enumerate(zip(export.reviews["text"], found, strict=True)):
        for number, passage in enumerate(() if mentions is None else export.passages[review]):
            own = [mention for mention in mentions or () if mention.get("passage", 0) == number]
            if passage.sign:
                own = under_question(passage.text, own, passage.sign, signs, aspects)
            lines += [(review, passage, *_line(text, passage.offset, mention)) for mention in own]
    table = pd.DataFrame(lines, columns=_COLUMNS, dtype=object)
    table = table.astype(
        {"review": int, "score": float, "first": int, "last": int, "request": bool}
    )
    if neutral := [label for label, sign in signs.items() if not sign]:
        table["label"] = table["label"].mask(table["request"], neutral[0])
    if aspects is None:
        names = group_spellings(Counter(filter(None, table["aspect"])))
        table["aspect"] = table["aspect"].map(names | {"": ""})
    return table.assign(sign=table["label"].map(signs).mask(table["request"], 0).astype(int))


def _line(text: str, offset: int, mention: Mention) -> tuple[Any, ...]:
    def moved(span: Mention) -> tuple[int, int]:
        return span["start"] + offset, span["end"] + offset

    targets = [(*moved(mention), True)] if "start" in mention else []
    expressions = [(*moved(span), False) for span in mention.get("expression", ())]
    first, last = sentence = moved(mention["sentence"])
    if marks := (*expressions, *targets):
        start, end = min(mark[0] for mark in marks), max(mark[1] for mark in marks)
        if start - _CONTEXT > first:
            first = max(start - _CONTEXT, text.find(" ", start - _CONTEXT, start) + 1)
        if end + _CONTEXT < last:
            space = text.rfind(" ", end, end + _CONTEXT)
            last = space if space > 0 else end + _CONTEXT
    target, expression = (" ".join(text[a:b] for a, b, _ in own) for own in (targets, expressions))
    name = "" if MASK * 2 in target else mention["name"]
    own = name, mention["label"], mention["score"]
    return (
        *own,
        marks,
        sentence,
        first,
        last,
        target,
        expression,
        text[first:last],
        "request" in mention,
    )


def in_cell(mention: Any) -> dict[str, Any]:
    """A row of the mention table, with the offsets and the spelling of the user's own cell."""
    passage: Passage = mention.passage
    marks = [(*passage.cell_span(a, b), is_target) for a, b, is_target in mention.marks]
    start, end = next(((a, b) for a, b, is_target in marks if is_target), (None, None))
    return {
        "column": passage.column,
        "mention": None if start is None else passage.cell[start:end],
        "start": start,
        "end": end,
        "sentence": passage.cell[slice(*passage.cell_span(*mention.sentence))],
        "expression": " … ".join(passage.cell[a:b] for a, b, is_target in marks if not is_target),
        "context": passage.cell[slice(*passage.cell_span(mention.first, mention.last))],
        "marks": marks,
    }
