"""The language of a text. English is assumed when in doubt."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import regex

ENGLISH = "en"

_WORD = regex.compile(r"(?<![@#/\w])\p{L}[\p{L}\p{M}]*")
_OTHER_SCRIPT = regex.compile(r"[[\p{L}\p{M}]--[\p{Latin}\p{Inherited}]]{2}", regex.V1)
_ENGLISH_WORD = regex.compile(r"the|and|with|very|this|they|were|have|but|not|you|good|it")
_CHARACTERS = 300  # how much of a text is read
_FEWEST_WORDS = 3
_SURE_ODDS, _LIKELY_ODDS = 30, 3  # against English
_COMMON_SHARE = 0.05


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text[:_CHARACTERS]).lower())


def _odds(words: list[str]) -> dict[str, float]:
    """Of each language against English, the likeliest first."""
    probabilities = dict(_identifier().rank(f" {' '.join(words)} ".encode()))
    del probabilities["pcm"]  # informal English passes for Nigerian Pidgin
    english = max(probabilities[ENGLISH], 1e-30)
    return {language: p / english for language, p in probabilities.items()}


def _is_plainly_english(words: list[str]) -> bool:
    """Most English texts are, which saves the identifier's time."""
    return len(set(filter(_ENGLISH_WORD.fullmatch, words))) >= max(2, len(words) / 20)


def detect_language(text: str) -> str:
    """An ISO 639 code. Emoji, and a word or two in Latin letters, count as English."""
    words = _words(text)
    is_short = len(words) < _FEWEST_WORDS and not any(map(_OTHER_SCRIPT.search, words))
    if is_short or _is_plainly_english(words):
        return ENGLISH
    language, odds = next(iter(_odds(words).items()))
    return language if odds >= _SURE_ODDS else ENGLISH


def is_english(text: str) -> bool:
    """True when in doubt."""
    return detect_language(text) == ENGLISH


def detect_languages(texts: Sequence[str]) -> list[str]:
    """For the texts of one file, whose common languages settle the doubtful ones.

    "Zu teuer." alone could be anything, but among German reviews it is German.
    """
    alone = {text: detect_language(text) for text in texts}
    counts = Counter(alone.values())
    common = [name for name, n in counts.items() if n > 1 and n >= _COMMON_SHARE * len(alone)]
    common = [name for name in common if name != ENGLISH]

    def settle(text: str, language: str) -> str:
        if not common or language in common:
            return language
        if not (words := _words(text)) or _is_plainly_english(words):
            return ENGLISH
        odds = _odds(words)
        likeliest = max(common, key=odds.__getitem__)
        if language == ENGLISH:
            return likeliest if odds[likeliest] >= _LIKELY_ODDS else ENGLISH
        return likeliest if odds[likeliest] * _SURE_ODDS >= odds[language] else language

    settled = {text: settle(text, language) for text, language in alone.items()}
    return [settled[text] for text in texts]
