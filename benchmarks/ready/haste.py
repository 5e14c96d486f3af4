"""Text as people type it in haste. It keeps its length, so that its offsets still hold."""

import random
import re

_TYPO_SHARE = 0.12  # of the texts
_UNPUNCTUATED_SHARE = 0.12
_WORDS_PER_TYPO = 5


def in_haste(text: str, rng: random.Random) -> str:
    def misspell(word: re.Match[str]) -> str:
        if rng.randrange(_WORDS_PER_TYPO):
            return word[0]
        at = rng.randrange(1, len(word[0]) - 1)
        before, first, second, after = word[0][:at], word[0][at], word[0][at + 1], word[0][at + 2 :]
        swapped, dropped = second + first + after, f"{second}{after} "
        return before + rng.choice((swapped, dropped, rng.choice("aeiou") + second + after))

    if rng.random() < _UNPUNCTUATED_SHARE and any(map(str.isalpha, text)):
        text = re.sub(r"['’](\w+)", r"\1 ", re.sub(r"[.,;:!?]", " ", text))
    return re.sub(r"[A-Za-z]{5,}", misspell, text) if rng.random() < _TYPO_SHARE else text
