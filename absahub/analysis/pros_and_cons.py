"""Mentions in a column that asks what was liked or disliked, where the question gives the sign.

"Parking" under `disliked` is a complaint, though a model finds no opinion in the word alone.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import regex

from absahub.analysis.extraction import Mention, aspect_name
from absahub.analysis.names import AspectFilter
from absahub.records import Span
from absahub.text.sentences import split_sentences

_NON_ANSWER = regex.compile(
    r"""\W* (?: (?:absolutely|honestly|really|almost|there(?:.s|\ (?:is|was|were|are))|i|we
                  |have|had|found|gar|absolument|eigentlich) ,?\ )*
    (?: nothing | none | nil | n[./]?a | nope
      | not\ (?:much|really|applicable|a\ (?:single\ )?thing)
      | no(?:\ (?:real|major))?(?:\ (?:complaint|comment|negative|positive|con|pro|issue|problem
          |downside|dislike|drawback|fault|answer|idea|opinion|remark)s?)?
      | (?:can|could|have)\ ?n?[o'’]?t
          \ (?:complain|(?:think\ of|find|found|fault)\ (?:any(?:thing)?|it))
      | all\ (?:is|was)\ well | x+
      | (?:do|did)\ ?n[o'’]?t\ (?:know|dislike\ anything)
      | nichts | keine? | rien | ras | aucune? | nada | ningun[oa] | niente | nulla | niets | geen
      | nic | inget | ничего | нет | 无 | 没有 | 特になし | なし )
    (?: \ (?:really|at\ all|much|so\ far|yet|whatsoever|in\ particular|specific|major|special|bad
          |negative|here|comes\ to\ mind|to\ (?:complain|dislike|report|mention|add|say|note|fault)
          |(?:about|with)(?:\ (?:it|(?:the|this|our|my)\ \w+))?|(?:is|was)\ (?:wrong|bad)|wrong
          |of\ note|to\ speak\ of|that|i|we|(?:can\ think|know)\ of
          |did\ ?n[o'’]?t\ like|disliked|not\ to\ like
          |à\ (?:signaler|redire|dire)|du\ tout|zu\ (?:beanstanden|meckern)) )*
    (?: \W* (?P<exception>except|but|apart\ from|other\ than|besides|only|just|maybe|perhaps
          |außer|sauf|excepto)\b(?:\ for\b)?
      | \s*(?:[^\w\s'’-]|-\s|\n|$)\W* )""",
    regex.VERBOSE | regex.IGNORECASE,
)
_ITEM = regex.compile(
    r"(?:^|[,;&+/、，]|\s(?:and|und|et|y|e)\s)\W*?\K\w(?:(?![,;&+/、，]|\s(?:and|und|et|y|e)\s).)*",
    regex.IGNORECASE | regex.DOTALL,
)
_CLAUSE = regex.compile(
    r"(?i)\b(?:is|was|are|were|be|been|ha[ds]|have|i|we|it|they|but|\w+n['’]t)\b"
)
_ITEM_WORDS = 5
_JUDGEMENTS = {
    1: r"good|great|fine|ok(?:ay)?|perfe[ck]t[oa]?|excellent|love[ds]?|lovely|liked|amazing|happy"
    r"|wonderful|fantastic|super|gut|prima|bien|parfait|genial|bene|perfetto",
    -1: r"bad|terrible|awful|horrible|worst|poor|hated?|dirty|rude|schlecht|mauvais|malo",
}
_NEGATION = regex.compile(
    r"(?i)\b(?:not?|\w+n['’]?t|never|[cw]ould|should|wish|more|lack\w*|only|just|but|except|nicht"
    r"|kein\w*|pas|non)\b"
)


def under_question(
    text: str,
    mentions: Sequence[Mention],
    sign: int,
    signs: Mapping[str, int],
    aspects: AspectFilter | None,
) -> list[Mention]:
    """The model's `mentions`, mended for a column of this `sign`."""
    opening = _NON_ANSWER.match(text)
    first = opening.end() if opening else 0
    mentions = [mention for mention in mentions if _spans(mention)[-1]["end"] > first]
    if opening and not opening["exception"]:  # "Nothing, the staff were great" is ordinary text
        return mentions
    label = min((name for name in signs if signs[name] == sign), key=len)
    is_answered = any(signs[mention["label"]] == sign for mention in mentions)
    sentences = [
        Span(start=first + span["start"], end=first + span["end"])
        for span in split_sentences(text[first:])
    ]
    mended: list[Mention] = []
    for part, is_item in (part for sentence in sentences for part in _parts(text, sentence)):
        words = text[part["start"] : part["end"]]
        own = [mention for mention in mentions if _is_in(mention, part, wholly=is_item)]
        if _says_otherwise(words, sign):
            mended += own
        elif is_item and not own:
            name, score = aspect_name(words, aspects), math.nan
            mended.append({**part, "name": name, "label": label, "score": score, "sentence": part})
        else:  # in "spacious, but noisy" the praise is meant
            kept = {sign, -sign} if is_answered and not is_item else {sign}
            mended += [m if signs[m["label"]] in kept else m | {"label": label} for m in own]
    if not mended and any(map(str.isalpha, text[first:])) and not _says_otherwise(text, sign):
        mended.append({"name": "", "label": label, "score": math.nan, "sentence": sentences[0]})
    return [mention for mention in mended if mention["name"] or not aspects]


def _spans(mention: Mention) -> list[Span]:
    spans: list[Any] = [*[mention] * ("start" in mention), *mention.get("expression", ())]
    return sorted(spans or [mention["sentence"]], key=lambda span: span["end"])


def _is_in(mention: Mention, part: Span, *, wholly: bool) -> bool:
    spans = _spans(mention) if wholly else _spans(mention)[-1:]
    return all(part["start"] < span["end"] <= part["end"] for span in spans)


def _parts(text: str, sentence: Span) -> Iterator[tuple[Span, bool]]:
    """The items of a bare list, such as "The mattress and the wifi", or else the sentence."""
    start, words = sentence["start"], text[sentence["start"] : sentence["end"]]
    items = [(item.start(), item[0].rstrip(" .!?\n")) for item in _ITEM.finditer(words)]
    if not items or _CLAUSE.search(words) or any(len(i.split()) > _ITEM_WORDS for _, i in items):
        yield sentence, False
    else:
        yield from ((Span(start=start + at, end=start + at + len(i)), True) for at, i in items)


def _says_otherwise(words: str, sign: int) -> bool:
    """As "All good" does under `disliked`, and "No good coffee" does not."""
    judges = regex.search(rf"(?i)\b(?:{_JUDGEMENTS[-sign]})\b", words)
    return bool(judges) and not _NEGATION.search(words)
