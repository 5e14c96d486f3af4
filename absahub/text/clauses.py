"""The clauses of a review, and the wording of a theme: the two things that a theme reader reads."""

from collections.abc import Iterator, Sequence

import regex

from absahub.records import Span
from absahub.text.sentences import cut_to_length, sentence_words
from absahub.text.words import Word

_FEWEST_WORDS, _MOST_WORDS = 2, 24
_PAUSE = regex.compile(r"[\p{Terminal_Punctuation}…–—]|-+$")
# A needless cut does little harm, since each clause is read with the rest of its review.
_AND = regex.compile(r"(?i)and|und|et|y")
_BUT = regex.compile(r"(?i)but|however|although|though|whereas|aber|mais|pero|ma|mas|maar|но|ama")


def split_clauses(text: str) -> list[Span]:
    """In order. Each word is in exactly one, and blank text has none."""
    return [
        {"start": part[0].start, "end": part[-1].end}
        for sentence in sentence_words(text)
        for clause in _clauses(sentence)
        for part in cut_to_length(clause, _MOST_WORDS)
    ]


def _clauses(words: list[Word]) -> Iterator[list[Word]]:
    is_word = [word.form[0].isalnum() for word in words]
    first, before, after = 0, 0, sum(is_word)
    for index, word in enumerate(words):
        if is_word[index] and before and after > 1:
            last = words[index - 1]
            is_hyphen = last.form == "-" and word.start == last.end
            is_pause = _PAUSE.match(last.form) and not is_hyphen
            may_cut = is_pause or (_AND.fullmatch(word.form) and after > _FEWEST_WORDS)
            if _BUT.fullmatch(word.form) or (may_cut and before >= _FEWEST_WORDS):
                yield words[first:index]
                first, before = index, 0
        before, after = before + is_word[index], after - is_word[index]
    yield words[first:]


def theme_wording(name: str, examples: Sequence[str] | str) -> str:
    """Such as "food quality: taste; freshness" for the corpus label FOOD#QUALITY."""
    words = " ".join(regex.split(r"[\s_#-]+", name)).strip()
    others = [examples] if isinstance(examples, str) else [e for e in examples if e != name]
    return f"{words}: {'; '.join(others)}" if others else words
