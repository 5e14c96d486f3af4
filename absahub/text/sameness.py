"""When two texts are the same one, as different corpora have tokenised and cased it."""

import unicodedata

import regex

_NOT_OF_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def text_key(text: str) -> str:
    """Its letters and digits, since tokenisers also respell quotes and dashes.

    Checkpoints store hashes of this, so a change needs a new version of their file.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _NOT_OF_A_WORD.sub("", folded) or "".join(folded.split())
