"""Where predictions go on the page: runs of marked text, and the grid of a sentence's arcs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from absahub.text.opinion_graphs import ROLES
from absahub.text.sentences import sentence_words
from absahub.text.words import Word, covering_words, split_words

Found = Mapping[str, Any]  # an aspect, an opinion or a word's weight, as a pipeline gives it
_CONTEXT_WORDS = 3


def runs(text: str, spans: Sequence[Found]) -> list[tuple[str, Found | None]]:
    """The whole text in segments, each with the shortest span that covers it."""
    cuts = sorted({0, len(text), *(span[edge] for span in spans for edge in ("start", "end"))})
    ordered = sorted(spans, key=lambda span: span["end"] - span["start"])
    return [
        (text[start:end], next((s for s in ordered if s["start"] <= start < s["end"]), None))
        for start, end in pairwise(cuts)
    ]


def outermost(spans: Sequence[Found]) -> list[Found]:
    """Without those inside another, as "wine" is in "wine list"."""

    def holds(a: Found, b: Found) -> bool:
        places = (a["start"], a["end"]), (b["start"], b["end"])
        return a["start"] <= b["start"] and b["end"] <= a["end"] and places[0] != places[1]

    return [span for span in spans if not any(holds(other, span) for other in spans)]


def context_of(text: str, aspect: Found, aspects: Sequence[Found]) -> tuple[str, str, str] | None:
    """The words before, in and after an aspect, if another one has its name."""
    if aspect not in aspects or not any(
        other is not aspect and other["aspect"].casefold() == aspect["aspect"].casefold()
        for other in aspects
    ):
        return None
    words, start, end = split_words(text), aspect["start"], aspect["end"]
    own = covering_words(words, {"start": start, "end": end})
    first, stop = max(own.start - _CONTEXT_WORDS, 0), min(own.stop + _CONTEXT_WORDS, len(words))
    before = "… " * (first > 0) + text[words[first].start : start]
    return before, text[start:end], text[end : words[stop - 1].end] + " …" * (stop < len(words))


@dataclass(frozen=True)
class Mark:
    """A span's bar or an arc. Word i lies between the grid lines 2i + 1 and 2i + 3."""

    left: int
    right: int
    label: str
    tone: str  # the role, or for an expression its polarity
    points_left: bool = False


@dataclass(frozen=True)
class Segment:
    """The part of a mark that lies over or under one word."""

    mark: Mark
    lane: int
    inset: tuple[int, int]  # from the word's start and end, in percent of its width
    opens: bool
    closes: bool
    labelled: bool


def segments(marks: Sequence[tuple[Mark, int]], word: int) -> list[Segment]:
    found, start, end = [], 2 * word + 1, 2 * word + 3
    for mark, lane in marks:
        left, right = max(mark.left, start), min(mark.right, end)
        if left < right:
            inset = 50 * (left - start), 50 * (end - right)
            labelled = left <= (mark.left + mark.right - 1) // 2 < right
            found.append(
                Segment(mark, lane, inset, left == mark.left, right == mark.right, labelled)
            )
    return found


def lanes(drawn: Sequence[Segment]) -> int:
    return max((segment.lane + 1 for segment in drawn), default=0)


@dataclass(frozen=True)
class Diagram:
    words: list[str]
    bars: list[tuple[Mark, int]]  # each with its lane, from 0 next to the words
    arcs: list[tuple[Mark, int]]
    opinions: list[Found]


def diagrams(text: str, opinions: Sequence[Found]) -> list[Diagram]:
    """One for each sentence."""
    drawn = []
    for words in sentence_words(text):
        own = [o for o in opinions if any(covering_words(words, span) for span in _places(o))]
        marks = [_marks(words, opinion) for opinion in own]
        bars, arcs = (_in_lanes([mark for pair in marks for mark in pair[i]]) for i in (0, 1))
        drawn.append(Diagram([text[word.start : word.end] for word in words], bars, arcs, own))
    return drawn


def _places(opinion: Found) -> list[Any]:
    return [span for role in ROLES for span in opinion[role]] or [opinion["sentence"]]


def _marks(words: Sequence[Word], opinion: Found) -> tuple[list[Mark], list[Mark]]:
    """Arcs lead from the expression to the other roles, and join the segments of a broken span."""
    bars, arcs, middles = [], [], {}
    polarity = (opinion["polarity"] or "expression").lower()
    for role in ROLES:
        parts = [covered for span in opinion[role] if (covered := covering_words(words, span))]
        tone = polarity if role == "expression" else role
        bars += [Mark(2 * part.start + 1, 2 * part.stop + 1, tone, tone) for part in parts]
        middles[role] = [part.start + part.stop + 1 for part in parts]
        arcs += [Mark(*pair, "", "continued") for pair in pairwise(sorted(middles[role]))]
    for role in ("holder", "target"):
        links = [(start, end) for start in middles["expression"] for end in middles[role]]
        start, end = min(links, key=lambda link: abs(link[0] - link[1]), default=(0, 0))
        if start != end:
            arcs.append(Mark(min(start, end), max(start, end), role, role, end < start))
    return bars, arcs


def _in_lanes(marks: Sequence[Mark]) -> list[tuple[Mark, int]]:
    """Each once, in the first lane where it meets no other. Short ones come first."""
    placed: list[tuple[Mark, int]] = []
    for mark in sorted(dict.fromkeys(marks), key=lambda mark: mark.right - mark.left):
        taken = {lane for m, lane in placed if m.left < mark.right and mark.left < m.right}
        placed.append((mark, next(lane for lane in count() if lane not in taken)))
    return placed
