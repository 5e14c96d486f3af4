"""The graph parsers' inputs, with sentiment graphs as their labels."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from absahub.modeling.batching import pad
from absahub.modeling.structured.processor import (
    PADDING,
    StructuredExample,
    StructuredProcessor,
    to_table,
)
from absahub.text.opinion_graphs import (
    ROOT,
    Decoding,
    Encoding,
    TokenOpinion,
    decode_graph,
    edge_labels,
    encode_graph,
)

UNKNOWN, ROOT_ID, FIRST_ID = 0, 1, 2


class GraphProcessor(StructuredProcessor):
    """`vocabularies` has a list for each of words, characters, tags and lemmas that is in use."""

    def __init__(
        self,
        tokenizer: Any,
        polarities: Sequence[str] = (),
        encoding: Encoding = "head-first",
        decoding: Decoding = "strict",
        vocabularies: Mapping[str, list[str]] | None = None,
        parser: str | None = None,
        parser_version: str | None = None,
        threshold: float = 0.5,
    ) -> None:
        super().__init__(tokenizer, polarities)
        self.encoding, self.decoding = encoding, decoding
        self.vocabularies = dict(vocabularies or {})
        self.parser, self.parser_version = parser, parser_version
        self.threshold = threshold

    def fit(self, names: Iterable[str], sentences: list[list[str]]) -> None:
        """What occurs only once stays unknown, so that training meets the unknown too."""
        symbols = self._symbols(sentences)
        for name in names:
            counts = Counter(s for sentence in symbols[name] for word in sentence for s in word)
            self.vocabularies[name] = sorted(s for s, count in counts.items() if count > 1)

    def _symbols(self, sentences: list[list[str]]) -> dict[str, list[list[list[str]]]]:
        """By feature, sentence and word. Only characters come several to a word."""
        symbols = {
            "words": [[[form.lower()] for form in forms] for forms in sentences],
            "characters": [[list(form) for form in forms] for forms in sentences],
        }
        if self.parser:
            parses = self.parse(sentences)
            symbols["tags"] = [[[tag] for tag in parse.tags] for parse in parses]
            symbols["lemmas"] = [[[lemma.lower()] for lemma in parse.lemmas] for parse in parses]
        return symbols

    def add_inputs(self, examples: list[StructuredExample]) -> None:
        """Each feature's ids, (1 + words, symbols), with the root first."""
        symbols = self._symbols([[word.form for word in example.words] for example in examples])
        for name, vocabulary in self.vocabularies.items():
            ids = {symbol: id for id, symbol in enumerate(vocabulary, FIRST_ID)}
            for example, sentence in zip(examples, symbols[name], strict=True):
                words = ([ids.get(symbol, UNKNOWN) for symbol in word] for word in sentence)
                example.arrays[name] = pad([[ROOT_ID], *words], PADDING).numpy()
        for example in examples:
            example.length = 1 + len(example.words)

    def label(self, example: StructuredExample, opinions: list[TokenOpinion]) -> NDArray:
        """A row of head, dependent and label for each edge."""
        names, graph = edge_labels(self.polarities), encode_graph(opinions, self.encoding)
        edges = [(*cell, names.index(label)) for cell, label in graph.items()]
        return np.array(edges, np.int64).reshape(-1, 3)

    def find(
        self, example: StructuredExample, scores: Mapping[str, Tensor]
    ) -> Iterator[tuple[TokenOpinion, float]]:
        """An opinion's probability is that of its labelled edge from the root."""
        names, table = edge_labels(self.polarities), to_table(scores["logits"], example.length)
        edges, (shares, labels) = table[..., 0], table[..., 1:].softmax(-1).max(-1)
        # Below one half this takes in loops and edges into the root, which decoding ignores.
        kept = edges > math.log(self.threshold / (1 - self.threshold))
        cells, chosen = kept.nonzero().tolist(), labels[kept].tolist()
        graph = {(i, j): names[label] for (i, j), label in zip(cells, chosen, strict=True)}
        probabilities = (edges[ROOT].sigmoid() * shares[ROOT]).tolist()
        for node, opinion in decode_graph(graph, self.decoding):
            yield opinion, probabilities[node]
