"""Words spelt as an encoder met them in pretraining, whatever a corpus did to their spaces.

RoBERTa has other pieces for "would n't ." than for "wouldn't.". It also rests its attention on a
text's first true full stop, and reads a text that has none differently.
"""

from collections.abc import Sequence

import regex

from absahub.text.words import Word

STOP = "."
_CLOSES = regex.compile(r"(?i)[.,;:!?%)\]]|\.+|n't|'(?:s|m|d|re|ve|ll)")
_OPENS = frozenset("([$")
_AFTER_APOSTROPHE = frozenset(("t", "s", "m", "d", "re", "ve", "ll"))
PROSE_RULES = {  # for an exported model
    "closes": _CLOSES.pattern,
    "opens": sorted(_OPENS),
    "after_apostrophe": sorted(_AFTER_APOSTROPHE),
}


def spellings(words: Sequence[Word]) -> list[str]:
    """Each word, after a space if prose would have one."""
    spelt: list[str] = []
    for before, word in zip((None, *words), words, strict=False):
        if before is None:
            spelt.append(f" {word.form}")
        elif word.form.lower() == "n't":
            spelt[-1:] = spelt[-1] + word.form[0], word.form[1:]
        elif before.form == "'" and word.form in _AFTER_APOSTROPHE:
            spelt[-1:] = "'", word.form
        elif word.start == before.end or before.form in _OPENS or _CLOSES.fullmatch(word.form):
            spelt.append(word.form)
        else:
            spelt.append(f" {word.form}")
    return spelt
