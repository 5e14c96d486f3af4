"""From an opinion's character offsets to the tokens that it is learnt and scored on."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence

from absahub.records import Opinion, Sentence, Span
from absahub.text.opinion_graphs import ROLES, TokenOpinion
from absahub.text.words import Word, covering_words

_MOST_STRAYS = 0.05  # MPQA, the worst of the corpora, has under 0.01


def space_tokens(text: str) -> list[Word]:
    """The official scorer's tokens. As there, two spaces in a row have an empty one between."""
    tokens, start = [], 0
    for form in text.split(" "):
        if form or 0 < start < len(text):
            tokens.append(Word(form, start, start + len(form)))
        start += len(form) + 1
    return tokens


def _convert(opinion: Opinion, select: Callable[[Span], range]) -> TokenOpinion:
    holder, target, expression = (
        frozenset(token for span in opinion[role] for token in select(span)) for role in ROLES
    )
    return TokenOpinion(holder, target, expression, opinion["polarity"])


def by_overlap(opinion: Opinion, tokens: Sequence[Word]) -> TokenOpinion:
    """A fragment is the tokens that it touches."""
    return _convert(opinion, lambda span: covering_words(tokens, span))


def by_official_rule(opinion: Opinion, tokens: Sequence[Word]) -> TokenOpinion:
    """A fragment is nothing unless it starts at a token, and runs on unless it ends at one."""

    def select(span: Span) -> range:
        first = bisect_left(tokens, span["start"], key=lambda token: token.start)
        if first == len(tokens) or tokens[first].start != span["start"]:
            return range(0)
        last = bisect_left(tokens, span["end"], first, key=lambda token: token.end)
        ends_there = last < len(tokens) and tokens[last].end == span["end"]
        return range(first, last + 1 if ends_there else len(tokens))

    return _convert(opinion, select)


def on_space_tokens(opinion: Opinion, tokens: Sequence[Word]) -> Opinion:
    """The opinion widened to whole tokens, so that the official rule reads it as it is meant."""
    return by_overlap(opinion, tokens).in_characters(tokens)


def strays(sentence: Sentence) -> Iterator[bool]:
    """For each fragment of each opinion, whether it starts or ends inside a token."""
    tokens = space_tokens(sentence["text"])
    starts, ends = {token.start for token in tokens}, {token.end for token in tokens}
    for opinion in sentence["opinions"]:
        for span in (span for role in ROLES for span in opinion[role]):
            yield span["start"] not in starts or span["end"] not in ends


def is_pretokenized(sentences: Iterable[Sentence]) -> bool:
    """Whether the annotation keeps to spaces. In prose, many a span ends at a comma or a stop."""
    fragments = [stray for sentence in sentences for stray in strays(sentence)]
    return sum(fragments) <= _MOST_STRAYS * len(fragments)
