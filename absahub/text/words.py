"""Words with their offsets. Every model and reader cuts text here, and nowhere else."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from absahub.errors import AbsahubError
from absahub.records import Span

MAX_TEXT_CHARACTERS = 200_000
MAX_ASPECTS = 1_000

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # scripts written without spaces
_LETTER = rf"(?:[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]\p{{M}}{{0,8}})"
_CLITIC = rf"(?i:n['’]t|(?<={_LETTER})['’](?:s|m|d|re|ve|ll))(?!{_LETTER})"
# Every branch is bounded, so that no single word can overflow an encoder.
_WORD = regex.compile(
    rf"""{_CLITIC}
    | \d{{1,12}}(?:[.,:]\d{{1,12}}){{1,4}}
    | (?:(?!{_CLITIC}){_LETTER}){{1,40}}
    | \.{{2,8}}
    | [^\s\p{{Cc}}\p{{Cf}}\p{{Cs}}]\p{{M}}{{0,8}}""",
    regex.VERBOSE | regex.V1,
)
WORD_PATTERN = _WORD.pattern
# Soft hyphens and joiners, as text from the web has them. They end no word for a reader.
_WITHIN_WORD = regex.compile(
    rf"(?:{_LETTER}|\p{{M}})[\xad\u200c\u200d\u2060\ufeff]+{_LETTER}", regex.V1
)
_REMEMBERED_LENGTH = 1_000
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_NOT_OF_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


class Word(NamedTuple):
    form: str  # with accents composed and quotes straightened
    start: int
    end: int


def normalize(text: str) -> str:
    return (
        text if text.isascii() else unicodedata.normalize("NFC", text).translate(_STRAIGHT_QUOTES)
    )


def split_words(text: str) -> list[Word]:
    """Cut as treebanks do ("is", "n't"). Spaces and invisible characters belong to no word."""
    return list(_remembered_words(text)) if len(text) <= _REMEMBERED_LENGTH else _words(text)


def _words(text: str) -> list[Word]:
    return [Word(normalize(match[0]), *match.span()) for match in _WORD.finditer(text)]


# On its way to a prediction a text is cut several times, a chunk of rows apart.
_remembered_words = lru_cache(maxsize=1024)(_words)


def join_words(words: Sequence[Word]) -> tuple[str, list[int]]:
    """The words as clean text, with one space for each gap, and where each word starts in it."""
    parts, starts, length = [], [], 0
    for index, word in enumerate(words):
        gap = " " if index and word.start > words[index - 1].end else ""
        parts.append(gap + word.form)
        starts.append(length + len(gap))
        length += len(parts[-1])
    return "".join(parts), starts


def covering_words(words: Sequence[Word], span: Span) -> range:
    """The indices of the words that a span touches. A word that it cuts counts whole."""
    if span["end"] <= span["start"]:
        return range(0)
    first = bisect_right(words, span["start"], key=lambda word: word.end)
    return range(first, bisect_left(words, span["end"], key=lambda word: word.start))


@lru_cache(maxsize=8)  # one text is usually searched for several aspects in a row
def _folded_words(text: str) -> tuple[list[Word], list[str]]:
    words = split_words(text)
    return words, [word.form.casefold() for word in words]


@lru_cache(maxsize=8)
def _joined_words(text: str) -> tuple[list[Word], list[str]]:
    """For searching only: saved models were trained on the words of `split_words`."""
    words: list[Word] = []
    for word in split_words(text):
        if words and _WITHIN_WORD.fullmatch(text, words[-1].end - 1, word.start + 1):
            words[-1] = Word(words[-1].form + word.form, words[-1].start, word.end)
        else:
            words.append(word)
    return words, [word.form.casefold() for word in words]


def find_mentions(text: str, aspect: str) -> Iterator[Span]:
    """Each whole-word occurrence, however its case, spaces, accents and soft hyphens are typed."""
    found = {}
    for cut in (_folded_words, _joined_words)[: 1 if text.isascii() and aspect.isascii() else 2]:
        (words, forms), wanted = cut(text), cut(aspect)[1]
        for index, form in enumerate(forms if wanted else ()):
            if form == wanted[0] and forms[index : index + len(wanted)] == wanted:
                found[words[index].start] = words[index + len(wanted) - 1].end
    return (Span(start=start, end=found[start]) for start in sorted(found))


def find_aspect(text: str, aspect: str) -> Span | None:
    """What an aspect given as a string means: its first mention."""
    return next(find_mentions(text, aspect), None)


def check_limits(text: str, aspects: int = 0) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise AbsahubError(
            f"A text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Split it into shorter texts."
        )
    if aspects > MAX_ASPECTS:
        raise AbsahubError(
            f"A text has {aspects:,} aspects, and the limit is {MAX_ASPECTS:,}. "
            "Pass them in several calls."
        )


def plain_words(category: str) -> str:
    """`FOOD#STYLE_OPTIONS` is "food style options". Names with the same words are one category."""
    return join_words(split_words(re.sub(r"[#_/]", " ", category)))[0].lower()


def text_key(text: str) -> str:
    """Its letters and digits, since tokenisers also respell quotes and dashes.

    Checkpoints store hashes of this, so a change needs a new version of their file.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _NOT_OF_A_WORD.sub("", folded) or "".join(folded.split())
