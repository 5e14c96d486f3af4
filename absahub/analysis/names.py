"""Which mentions name the same aspect: those that differ in case, number or an article.

Number and articles follow English. A word counts as a plural only of a singular that is really
there, and never if it is a word of its own, such as "lens" or "glasses".
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import regex

from absahub.errors import AbsahubError
from absahub.records import Span
from absahub.text.words import MAX_ASPECTS, Word, join_words, split_words

Key = tuple[str, ...]  # a name's words, without their case

_ARTICLES = regex.compile(r"the|an?|my|our|your|their|its|this|these|those")
_NOT_PLURAL = regex.compile(
    r".*(ss|ous|sis|itis)|.?s|its|has|was|his|this|yes|does|plus"
    # Singulars that end in s.
    r"|lens|gas|bus|news|series|species|canvas|atlas|alias|bias|chaos|cosmos|thermos|iris|tennis"
    r"|axis|bonus|focus|status|virus|campus|census|citrus|cactus|hummus|stylus|lotus|minus|sinus"
    r"|ios|gps|sms|ups|abs|dns|cms|aws|pos|mars|paris|texas|adidas|mercedes|christmas"
    # Plurals that mean something else than their singular.
    r"|glasses|goods|customs|shorts|tights|means|premises|quarters|spirits|graphics|electronics"
    r"|optics|physics|economics|manners|looks|spectacles|greens|blues|odds|thanks|jeans"
)
_ENDINGS = [
    (regex.compile(plural + "$"), singular)
    for plural, singular in {
        "s": "",
        "(?<=..[sxzo]|.[cs]h)es": "",
        "(?<=..)ies": "y",
        "(?<=l|[eo]a|ar)ves": "f",
        "(?<=i)ves": "fe",
        "(?<=^|wo|sales|door|bar)men": "man",
        "^children": "child",
        "^feet": "foot",
        "^teeth": "tooth",
        "^mice": "mouse",
    }.items()
]


def _key(words: Sequence[Word]) -> Key:
    return tuple(word.form.casefold() for word in words)


@lru_cache(maxsize=1 << 14)
def _singulars(word: str) -> tuple[str, ...]:
    """What `word` could be the plural of, the likeliest first."""
    if _NOT_PLURAL.fullmatch(word):
        return ()
    return tuple(ending.sub(new, word, count=1) for ending, new in _ENDINGS if ending.search(word))


def _singular_keys(key: Key) -> list[Key]:
    return [(*key[:-1], word) for word in _singulars(key[-1])]


def spelling(mention: str) -> str:
    """A mention on one line, with no quotation marks, no article before it and no stop after."""
    words = split_words(mention)
    words = [word for word in words if word.form != '"'] or words
    while len(words) > 1 and words[-1].form in ".,;:!?":
        words.pop()
    if len(words) > 1 and _ARTICLES.fullmatch(words[0].form.lower()):
        words = words[1:] if words[1].start > words[0].end else words  # but "A/C" is whole
    return join_words(words)[0]


def group_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each spelling, the name of its group: the spelling that the group uses most."""
    keys = {name: _key(split_words(name)) for name in counts}
    present = set(keys.values())

    def root(key: Key) -> Key:  # "lenses" and "lens" stay together even if "len" is there
        return next((root(other) for other in _singular_keys(key) if other in present), key)

    groups: dict[Key, Counter[str]] = defaultdict(Counter)
    for name, key in keys.items():
        groups[root(key)][name] = counts[name]
    names: dict[str, str] = {}
    for group in groups.values():
        best = min(group, key=lambda name: (-group[name], len(name), not name.islower(), name))
        names |= dict.fromkeys(group, best)
    return names


class AspectFilter:
    """The aspects that a user asked for, in either number."""

    def __init__(self, aspects: Sequence[str]) -> None:
        if isinstance(aspects, str) or not 0 < len(aspects) <= MAX_ASPECTS:
            raise AbsahubError(f"Give the aspects as a list of 1 to {MAX_ASPECTS:,} names.")
        self.given = list(aspects)
        self._names: dict[Key, str] = {}
        for aspect in aspects:
            if not (words := split_words(aspect)):
                raise AbsahubError(f"The aspect {aspect!r} has no word in it. Leave it out.")
            name = self._name_of(_key(words)) or join_words(words)[0]
            for key in (_key(words), *_singular_keys(_key(words))):
                self._names.setdefault(key, name)
        self.names = list(dict.fromkeys(self._names.values()))
        self._lengths = sorted({len(key) for key in self._names}, reverse=True)

    def _name_of(self, key: Key) -> str | None:
        return next((self._names[k] for k in (key, *_singular_keys(key)) if k in self._names), None)

    def find(self, words: Sequence[Word]) -> Iterator[tuple[str, Span]]:
        """Each mention with its aspect. The longest name wins: "battery life" is no "battery"."""
        forms, first = _key(words), 0
        while first < len(words):
            for length in self._lengths:
                last = first + length - 1
                if last < len(words) and (name := self._name_of(forms[first : last + 1])):
                    yield name, {"start": words[first].start, "end": words[last].end}
                    first = last
                    break
            first += 1
