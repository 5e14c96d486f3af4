"""A clause as a cause's label, and as what is compared with others. The word lists are English."""

from collections import Counter
from collections.abc import Collection

import regex

from absahub.analysis.themes.phrases import content_words, strip_judgement

_AROUND = regex.compile(
    r"(?i)^(?:\W+|(?:and|but|however|although|though|so|also|sadly|unfortunately|then|plus|yet)\b)+"
    r"|[\s\p{Terminal_Punctuation}…–—-]+$"
)
_VERDICT = regex.compile(
    r"(?i)\b(?:bad|wors[et]|poor|terrible|horrible|awful|pathetic|dreadful|rubbish|useless|sucks?"
    r"|disappoint\w+|hated?|good|great|worth|worthless|trash|junk|garbage|crap\w*|lousy|joke"
    r"|appalling|disgusting|shocking|frustrat\w+|annoy\w+|sad|avoid)\b"
)
_VAGUE = regex.compile(r"(?i)\b(?:customers?|stars?|fix|problems?|issues?|give|asap)\b")
_SUBJECT = regex.compile(
    r"(?i)\b(?:(?:the|this|your|their|an?) )?(?:ap+s?|applications?|company|place|restaurant)\b"
)
_WORD = regex.compile(r"\b\p{L}\w\w+")
_INNER_WORD = regex.compile(r"(?<=\w )\p{L}\w\w+")
_LEAST_NAME_SHARE, _FEWEST_NAMINGS = 0.005, 3


def trim(clause: str) -> str:
    return _AROUND.sub("", " ".join(clause.split()))


def find_names(texts: Collection[str]) -> set[str]:
    """The words, in lower case, that these texts often have, and mostly with a capital."""
    uses = Counter(word for text in texts for word in set(_INNER_WORD.findall(text)))
    fewest = max(_LEAST_NAME_SHARE * len(texts), _FEWEST_NAMINGS)
    return {word.lower() for word, n in uses.items() if n >= fewest and n > uses[word.lower()]}


def without_subject(clause: str, names: Collection[str]) -> str:
    """With "it" for what is reviewed. Else all that is said of "the app" would be one cause."""
    clause = _WORD.sub(lambda word: "it" if word[0].lower() in names else word[0], clause)
    return _SUBJECT.sub("it", clause)


def is_specific(clause: str) -> bool:
    """Unlike "Never again" and "Terrible service", which do not say what is wrong."""
    rest, verdicts = _VERDICT.subn("", _VAGUE.sub("", clause))
    return len(content_words(strip_judgement(rest))) > bool(verdicts)
