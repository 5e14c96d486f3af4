"""A stand-in for the ready models, which answers from a table."""

import pandas as pd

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
