"""Sentences of raw text, found by punctuation and layout, so that no language needs a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import regex

from absahub.records import Sentence, Span
from absahub.text.opinion_graphs import ROLES
from absahub.text.words import Word, split_words

MAX_SENTENCE_WORDS = 120

_STOP = regex.compile(r"[\p{Sentence_Terminal}…]")
_OPENER = regex.compile(r"""[\p{Ps}\p{Pi}\p{Pd}\p{Sc}"'¿¡•*#@+]""")
_LINE_BREAK = regex.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_BREAK_TAGS = ("<br>", "<br/>", "<br />")  # scraped reviews are full of them
_PAUSE = regex.compile(r"[\p{Terminal_Punctuation}…–—]")
_WRAPPED_LINE = 60  # characters; a shorter line was ended on purpose

# Abbreviations that lead into what follows, and those that may also end a sentence.
_LEADING = regex.compile(r"mrs?|ms|drs?|dra|prof|sra?|mme|mlle|st|mt|vs|cf|bzw|ca|approx|incl")
_TRAILING = regex.compile(
    r"etc|usw|osv|inc|ltd|co|jr|ave|blvd|oz|lbs?|ft|hrs?|mins?|max|esp|nr|\d+"
)


def split_sentences(text: str, max_words: int = MAX_SENTENCE_WORDS) -> list[Span]:
    """The sentences in order. Each word of `split_words` is in exactly one; blank text has none.

    A sentence of over `max_words` words is cut, at a comma or the like if it has one.
    """
    return [
        {"start": words[0].start, "end": words[-1].end} for words in sentence_words(text, max_words)
    ]


def sentence_words(text: str, max_words: int = MAX_SENTENCE_WORDS) -> Iterator[list[Word]]:
    """The words of each of those sentences, with offsets into `text`."""
    words = split_words(text)
    first = 0
    for end in _sentence_ends(text, words):
        yield from cut_to_length(words[first:end], max_words)
        first = end


def cut_to_length(words: list[Word], max_words: int) -> Iterator[list[Word]]:
    """Cut after a pause, or else at a space, but never so early that a part is under half full."""
    if max_words < 1:
        raise ValueError(f"max_words must be at least 1, not {max_words}.")

    def fitness(cut: int) -> tuple[bool, bool, int]:
        return bool(_PAUSE.match(words[cut - 1].form)), _spaced(words, cut), cut

    first = 0
    while len(words) - first > max_words:
        cut = max(range(first + (max_words + 1) // 2, first + max_words + 1), key=fitness)
        yield words[first:cut]
        first = cut
    if words:
        yield words[first:]


def _spaced(words: Sequence[Word], index: int) -> bool:
    return index == 0 or words[index].start > words[index - 1].end


def _sentence_ends(text: str, words: Sequence[Word]) -> Iterator[int]:
    """Marks that follow a stop, such as closing quotes and emoji, stay with its sentence."""
    first, line_start = 0, 0
    stop = None  # the latest stop, if only marks have followed it
    for index, word in enumerate(words):
        ends = False
        if index:
            gap_start = words[index - 1].end
            if breaks := len(_LINE_BREAK.findall(text, gap_start, word.start)):
                wrapped = gap_start - line_start >= _WRAPPED_LINE and word.form[0].islower()
                ends, line_start = breaks > 1 or not wrapped, word.start
            ends |= word.form != "<" and text.endswith(_BREAK_TAGS, 0, gap_start)
        if stop is not None and _can_begin(words, index, stop):
            ends, stop = ends or _is_final(words, first, stop, index), None
        if ends:
            yield index
            first, stop = index, None
        if _STOP.match(word.form):
            stop = index
    yield len(words)


def _can_begin(words: Sequence[Word], index: int, stop: int) -> bool:
    form = words[index].form
    set_apart = _spaced(words, index) or (not words[stop].form.isascii() and form not in "\"'")
    return form[0].isalnum() or (set_apart and bool(_OPENER.match(form)))


def _is_final(words: Sequence[Word], first: int, stop: int, following: int) -> bool:
    """Whether the sentence that began at `first` ends between `stop` and `following`."""
    mark, after = words[stop].form, words[following].form
    if mark.startswith(("..", "…")):
        return stop > first and after[0].isupper()
    if not mark.isascii():
        return True
    before = words[stop - 1].form if stop > first else ""
    if not _spaced(words, following) and not (len(after) > 1 and after.istitle()):
        return False  # an address, a file's name or "e.g"; but "good.The" lacks only a space
    if mark != ".":
        quoted = words[following - 1].form in "\"')" and following == stop + 2
        return not (quoted and after[0].islower())
    if _LEADING.fullmatch(before.lower()) or (before.isdigit() and stop == first + 1):
        return False
    if len(before) == 1 and before.isupper() and before != "I":
        return False  # an initial
    if (len(before) == 1 and before.islower()) or _TRAILING.fullmatch(before.lower()):
        return after[0].isalpha() and not after[0].islower()
    return True


def by_sentence(record: Sentence) -> Iterator[Sentence]:
    """An opinion goes with its expression, and a target in another sentence becomes implicit.

    A text stays whole if it has an opinion with no words, which could be in any of its sentences.
    """
    text, opinions = record["text"], record.get("opinions")
    placed = all(o["target"] or o["expression"] for o in opinions or ())
    whole: list[Span] = [{"start": 0, "end": len(text)}]
    for part in split_sentences(text) if placed else whole:
        sentence: Any = {"text": text[part["start"] : part["end"]]}
        sentence["aspects"] = _within(part, record.get("aspects") or ())
        if opinions is not None:
            sentence["unlabelled"] = record.get("unlabelled") or []
            sentence["opinions"] = [
                opinion | {role: _within(part, opinion[role]) for role in ROLES}
                for opinion in opinions
                if not placed or _within(part, opinion["expression"] or opinion["target"])
            ]
        if opinions is not None or sentence["aspects"]:
            yield sentence


def _within(part: Span, spans: Sequence[Any]) -> list[Any]:
    first, last = part["start"], part["end"]
    return [
        {**span, "start": span["start"] - first, "end": min(span["end"], last) - first}
        for span in spans
        if first <= span["start"] < last
    ]
