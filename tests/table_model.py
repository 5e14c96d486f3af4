"""A stand-in for the ready models, which answers from a table."""

import re
from zlib import crc32

import numpy as np
import pandas as pd

from absahub.analysis.themes.clauses import Clauses, in_eight_bits
from absahub.text.clauses import split_clauses

THEMES = {"delivery": ["delivery", "shipping"], "food": ["food", "soup"], "price": ["price"]}
# Each sentence's target, expression and polarity.
OPINIONS = {
    "The soup was bad.": ("soup", "bad", "negative"),
    "Great soup.": ("soup", "Great", "positive"),
    "It took forever to arrive.": ("", "took forever to arrive", "negative"),
    "The fish & chips were tasty.": ("fish & chips", "tasty", "positive"),
    "Far too expensive.": ("", "too expensive", "negative"),
    "Never again.": ("", "", "negative"),
    "Rude waiter.": ("waiter", "Rude", "negative"),
    "Friendly waiter.": ("waiter", "Friendly", "positive"),
}
GERMAN = {
    "Die Lieferung kam zwei Wochen zu spät.": ("Lieferung", "zu spät", "negative"),
    "Die Suppe war leider völlig versalzen.": ("Suppe", "versalzen", "negative"),
}
REQUESTS = {
    "Please add a vegan option.": ("", "add a vegan option", "neutral"),
    "I wish they had vegan dishes.": ("", "had vegan dishes", "negative"),
    "Could you open on Sundays?": ("", "open on Sundays", "positive"),
}


def opinions_in(text, opinions):
    def spans(start, words):
        at = text.index(words, start)
        return [{"start": at, "end": at + len(words), "text": words}] if words else []

    for sentence, (target, expression, polarity) in opinions.items():
        if (start := text.find(sentence)) >= 0:
            found = {"target": spans(start, target), "expression": spans(start, expression)}
            where = {"sentence": spans(start, sentence)[0]}
            found |= {"request": True} if sentence in REQUESTS else {}
            yield found | where | {"holder": [], "polarity": polarity, "score": 0.9}


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", keep_default_na=False)


# The words of each topic, in a clause or in a theme's wording.
TOPICS = {
    "delivery": "delivery|arrive|parcel|lieferung",
    "food": "food|soup|suppe|chips",
    "price": "price|expensive",
    "staff": "waiter",
    "payment": "card|pay",
}
_WORD_PLACES = 64


class TableReader:
    """A stand-in for the theme reader. A clause's vector has its topics, its sign and its words."""

    name = "table"

    def __init__(self, *options):
        self.read = []

    def clauses(self, texts):
        self.read += texts
        found = []
        for text in texts:
            spans = [(span["start"], span["end"]) for span in split_clauses(text)]
            vectors = np.array([self._vector(text[start:end]) for start, end in spans])
            found.append(Clauses(np.array(spans), in_eight_bits(vectors)))
        return found

    def _vector(self, clause):
        known = OPINIONS | GERMAN
        signs = {sign for said, (*_, sign) in known.items() if said in clause}
        words = np.zeros(_WORD_PLACES)
        words[[crc32(word.encode()) % _WORD_PLACES for word in clause.split()]] = 1
        sides = ["negative" in signs, "positive" in signs]
        return [*self._topics(clause), *sides, *words / np.linalg.norm(words)]

    def _topics(self, text):
        return [bool(re.search(words, text.lower())) for words in TOPICS.values()]

    def weights(self, wordings):
        size = len(TOPICS)
        weights = np.zeros((len(wordings), 3, size + 2 + _WORD_PLACES + 1), np.float32)
        weights[:, 0, :size] = [self._topics(wording) for wording in wordings]
        weights[:, 0, -2] = 1e-3  # a theme of no topic still has a direction
        weights[:, 1, size] = weights[:, 2, size + 1] = 1
        weights[..., -1] = -0.1
        return 15 * weights
