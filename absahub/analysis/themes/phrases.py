"""What an opinion is about, in words that leave out how the writer feels about it.

The word lists are English. In other languages a phrase keeps its judgement.
"""

from functools import lru_cache

import regex

_WORD = regex.compile(r"(?<![@\w])\w[\w'’-]*")
_JUDGEMENT = regex.compile(
    r"go+d|gu+d|great|nice|fine|ok|okay|okayish|decent|average|best|better|super|superb|awesome"
    r"|awsome|awsm|amazing|excellent|wonderful|fantastic|perfect|brilliant|outstanding|fabulous"
    r"|lovely|lov(e|ed|es|ing)|lik(ed|es)|enjoy(ed)?|happy|satisf\w+|impress\w+|wow|thanks?"
    r"|bad|worse|worst|poor|terrible|horrible|awful|pathetic|dreadful|disgraceful|rubbish"
    r"|hopeless|ridiculous|hated?|sucks?|disappoint\w+|unhappy|recommend\w*"
    r"|very|really|so+|too|quite|pretty|highly|extremely|absolutely|totally|definitely|simply"
    r"|terribly|damn|mind-?blowing"
)
_FILLER = regex.compile(
    r"the|an?|and|or|but|of|to|in|on|at|for|with|from|by|as|if|is|are|was|were|be|been|am|it|its"
    r"|i|we|you|u|he|she|they|them|me|us|my|our|your|their|his|her|this|that|these|those|there|here"
    r"|do|does|did|have|has|had|will|would|can|could|should|must|not|no|never|ever|again|all|just"
    r"|also|only|even|much|more|most|such|some|any|one|up|upto|what|which|than|then|well|like|bit"
    r"|don'?t|didn'?t|won'?t|\w*n['’]t|please|once|\w+['’](m|s|ve|re|ll)|\d+"
    r"|every(thing|one)|nothing|things?|stuff|overall|experience|expect\w*|mark|try|go|get|got"
)


@lru_cache(maxsize=1 << 16)
def strip_judgement(text: str) -> str:
    """The text without its words of judgement, or nothing if only filler would be left."""
    words = [w for w in _WORD.findall(text.lower()) if not _JUDGEMENT.fullmatch(w)]
    content = [index for index, word in enumerate(words) if not _FILLER.fullmatch(word)]
    if not content:
        return ""
    # "no sauce" keeps its "no", but "the food was" is "food".
    first = content[0] - (content[0] > 0 and words[content[0] - 1] in ("no", "not", "never"))
    return " ".join(words[first : content[-1] + 1])


def content_words(phrase: str) -> list[str]:
    return [word for word in phrase.split() if not _FILLER.fullmatch(word)]
