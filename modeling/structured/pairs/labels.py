"""What a corpus can teach, and one sentence's opinions as rows of integers."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from absahub.records import Sentence, Span, Unlabelled
from absahub.text.opinion_graphs import ROLES
from absahub.text.words import Word, covering_words

IMPLICIT = 0
NO_CATEGORY = -1
REQUEST = "request"  # a kind of opinion after the polarities, in a model that finds requests
HOLDER, TARGET, EXPRESSION = range(len(ROLES))
FIELDS = ("opinions", *get_args(Unlabelled))  # the columns of `known`


def pairings_of(sentences: Sequence[Sentence]) -> list[list[bool]]:
    """Which opinions the data has, by [has an expression][has a target]. No other is predicted."""
    labelled = [s for s in sentences if s.get("opinions")]
    with_expressions = [s for s in labelled if "expression" not in (s.get("unlabelled") or ())]
    opinions = (o for s in with_expressions or labelled for o in s["opinions"])
    seen = {(bool(o["expression"]), bool(o["target"])) for o in opinions}
    return [
        [(expression, target) in seen for target in (False, True)] for expression in (False, True)
    ]


def places(words: Sequence[Word], spans: Sequence[Span]) -> tuple[int, int]:
    """The first and the last place that the spans touch, over any gap between them."""
    touched = [index + 1 for span in spans for index in covering_words(words, span)]
    return min(touched, default=IMPLICIT), max(touched, default=IMPLICIT)


def label_arrays(
    sentence: Sentence, words: Sequence[Word], kinds: Sequence[str], categories: Sequence[str]
) -> dict[str, NDArray]:
    """`labels` has each role's first and last place, the kind and the category, by opinion.

    `aspects` has the places and polarity of each named aspect; an opinion's target is one too.
    """
    rows: set[tuple[int, ...]] = set()
    for opinion in sentence.get("opinions") or ():
        spans = [places(words, opinion[role]) for role in ROLES]
        misses = any(opinion[role] and not span[0] for role, span in zip(ROLES, spans, strict=True))
        kind = REQUEST if opinion.get("request") and REQUEST in kinds else opinion["polarity"]
        if kind in kinds and not misses:
            name: Any = opinion.get("category")
            category = categories.index(name) if name in categories else NO_CATEGORY
            rows.add((*(place for span in spans for place in span), kinds.index(kind), category))
    judged = (row for row in rows if kinds[row[-2]] != REQUEST)
    aspects = {(*row[2 * TARGET : 2 * TARGET + 2], row[-2]) for row in judged}
    aspects |= {(*places(words, [a]), a["label"]) for a in sentence.get("aspects") or ()}
    unknown = FIELDS if sentence.get("opinions") is None else sentence.get("unlabelled") or ()
    return {
        "labels": np.array(sorted(rows), np.int64).reshape(-1, 2 * len(ROLES) + 2),
        "aspects": np.array(sorted(a for a in aspects if a[0]), np.int64).reshape(-1, 3),
        "known": np.array([field not in unknown for field in FIELDS], np.int64),
    }
