"""What is changed in the corpora before a ready model learns from them."""

import re
from collections import Counter
from collections.abc import Sequence

from absahub.records import Sentence
from absahub.text.words import split_words

LABELS = ["negative", "neutral", "positive"]
NEUTRAL = LABELS.index("neutral")
_LEAST_TARGET_SHARE = 0.2  # of a word's uses, for it to count as a name of an aspect
_LEAST_TARGET_COUNT = 4


def as_typed(text: str) -> str:
    """Mend the corpora's "didn ' t" and "it 's", at the same length so that offsets still hold."""
    text = re.sub(r"(?i)n ' ?t\b", lambda found: " n't".ljust(len(found[0])), text)
    clitic = r"(?i)(?<=\w) ' ?(s|m|d|re|ve|ll)\b"
    return re.sub(clitic, lambda found: f"'{found[1]}".ljust(len(found[0])), text)


def add_neutral_mentions(sentences: Sequence[Sentence]) -> None:
    """Where a sentence has no opinion, a word that is often a target elsewhere is neutral.

    Product reviews mark no such mention, and a caller who names one expects "neutral".
    """
    uses = Counter(word.form.lower() for s in sentences for word in split_words(s["text"]))
    targets = Counter(
        s["text"][span["start"] : span["end"]].lower()
        for s in sentences
        for span in {t["start"]: t for o in s["opinions"] for t in o["target"]}.values()
    )
    for sentence in sentences:
        for word in () if sentence["opinions"] else split_words(sentence["text"]):
            count = targets[word.form.lower()]
            if count >= max(_LEAST_TARGET_COUNT, _LEAST_TARGET_SHARE * uses[word.form.lower()]):
                sentence["aspects"].append({"start": word.start, "end": word.end, "label": NEUTRAL})
