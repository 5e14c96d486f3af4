"""Opinions as sets of tokens, and as the dependency graphs of Barnes et al. 2021.

Tokens count from 0. In a graph, node 0 is an artificial root and token t is node t + 1.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import Literal, NamedTuple

from absahub.records import Opinion, Sentence, Span
from absahub.text.words import Word, covering_words

Role = Literal["holder", "target", "expression"]
Encoding = Literal["head-first", "head-final"]
Decoding = Literal["strict", "reference"]
Graph = dict[tuple[int, int], str]  # (head, dependent) -> label

ROLES: tuple[Role, ...] = ("holder", "target", "expression")
ROOT = 0
_HOLDER, _TARGET, _EXPRESSION = "holder", "targ", "exp-"
_MOST_STRAYS = 0.05  # MPQA, the worst of the corpora, has under 0.01


class TokenOpinion(NamedTuple):
    holder: frozenset[int]
    target: frozenset[int]
    expression: frozenset[int]
    polarity: str | None

    @property
    def roles(self) -> tuple[frozenset[int], ...]:
        return self[:3]

    def touches(self, other: "TokenOpinion") -> bool:
        """Whether they overlap in every role. Two absent holders do, as do two absent targets."""
        pairs = zip(self.roles, other.roles, strict=True)
        return bool(self.expression) and all(a & b or not (a or b) for a, b in pairs)

    def in_characters(self, tokens: Sequence[Word]) -> Opinion:
        """With one fragment for each run of consecutive tokens."""
        holder, target, expression = (
            [Span(start=tokens[run[0]].start, end=tokens[run[-1]].end) for run in runs(role)]
            for role in self.roles
        )
        return Opinion(holder=holder, target=target, expression=expression, polarity=self.polarity)


def runs(tokens: Iterable[int]) -> Iterator[list[int]]:
    for _, run in groupby(enumerate(sorted(tokens)), lambda pair: pair[1] - pair[0]):
        yield [token for _, token in run]


def edge_labels(polarities: Iterable[str]) -> list[str]:
    return [_HOLDER, _TARGET, *(_EXPRESSION + polarity for polarity in polarities)]


def encode_graph(opinions: Iterable[TokenOpinion], encoding: Encoding = "head-first") -> Graph:
    """A token keeps one role in an opinion, and a later opinion overwrites an earlier's label."""
    head_of = {"head-first": min, "head-final": max}[encoding]
    graph: Graph = {}

    def attach(parent: int, tokens: frozenset[int], label: str) -> None:
        if tokens:
            head = head_of(tokens) + 1
            graph[parent, head] = label
            graph.update({(head, token + 1): label for token in tokens if token + 1 != head})

    for holder, target, expression, polarity in opinions:
        if expression:
            attach(ROOT, expression, f"{_EXPRESSION}{polarity}")
            attach(head_of(expression) + 1, target - expression, _TARGET)
            attach(head_of(expression) + 1, holder - expression - target, _HOLDER)
    return graph


def decode_graph(graph: Graph, decoding: Decoding = "strict") -> list[tuple[int, TokenOpinion]]:
    """The opinions of any graph, each with the node that heads its expression.

    "strict" follows only edges of a span's own kind. "reference" reads a graph as the converter of
    Barnes et al. does.
    """
    strict = decoding == "strict"
    below: dict[int, dict[int, str]] = {}
    polarities: dict[int, str] = {}  # of each node's last expression edge
    for (head, node), label in sorted(graph.items()):
        if node not in (ROOT, head):
            below.setdefault(head, {})[node] = label
            if label.startswith(_EXPRESSION) and (head == ROOT or not strict):
                polarities[node] = label.removeprefix(_EXPRESSION)

    def dependents(head: int, kind: str) -> list[int]:
        return [node for node, label in below.get(head, {}).items() if label.startswith(kind)]

    def arguments(root: int, kind: str) -> list[frozenset[int]]:
        spans = [[h, *dependents(h, kind if strict else "")] for h in dependents(root, kind)]
        return [_tokens(nodes) for nodes in spans] or [frozenset()]

    opinions = []
    for root in (node for node in dependents(ROOT, "") if node in polarities):
        if strict:
            rest = dependents(root, _EXPRESSION)
        else:
            rest = [n for n in dependents(root, "") if n in polarities and n not in below[ROOT]]
        opinions += [
            (root, TokenOpinion(holder, target, _tokens([root, *rest]), polarities[root]))
            for holder, target in product(arguments(root, _HOLDER), arguments(root, _TARGET))
        ]
    return opinions


def _tokens(nodes: Iterable[int]) -> frozenset[int]:
    return frozenset(node - 1 for node in nodes)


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
