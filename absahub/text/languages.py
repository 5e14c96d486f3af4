"""Whether texts are in English."""

from collections.abc import Sequence
from functools import cache
from typing import Any

_FEWEST_LETTERS = 12  # in less, no language can be told
_READ = 300  # characters of a text
_MOST_ENGLISH = 0.01  # as a probability, in a text that counts as foreign


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def foreign_languages(texts: Sequence[str]) -> list[str]:
    """The ISO code of each text that is surely not English."""
    found = []
    for text in (text[:_READ].lower() for text in texts):
        if sum(map(str.isalpha, text)) >= _FEWEST_LETTERS or not text.isascii():
            ranked = _identifier().rank(text.encode(errors="ignore"))
            if ranked[0][1] > 0.5 and dict(ranked)["en"] < _MOST_ENGLISH:
                found.append(ranked[0][0])
    return found
