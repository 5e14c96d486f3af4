"""A category's name as the words that a model reads."""

import re

from absahub.text.words import join_words, split_words


def plain_words(category: str) -> str:
    """`FOOD#STYLE_OPTIONS` is "food style options". Names with the same words are one category."""
    return join_words(split_words(re.sub(r"[#_/]", " ", category)))[0].lower()
