"""The encoder, loss and recipe that Biaffine, SFA and SFA2o share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import torch
from torch import Tensor, nn

from absahub.errors import AbsahubError
from absahub.modeling.base import Count, Fraction, Probability, Size
from absahub.modeling.external.pretrained import portable_name
from absahub.modeling.external.vectors import load_vectors, tokenize_words, word_tokenizer
from absahub.modeling.layers import Recurrent
from absahub.modeling.structured.base import (
    StackedLstm,
    StructuredConfig,
    StructuredModel,
    StructuredOutput,
    binary_loss,
    class_loss,
    unpad_labels,
)
from absahub.modeling.structured.encoder import MULTILINGUAL_BERT
from absahub.modeling.structured.graph_processor import FIRST_ID, UNKNOWN, GraphProcessor
from absahub.modeling.structured.processor import to_cells, words_of
from absahub.modeling.structured.scorers import MakeGate, MeanField, valid_cells
from absahub.records import Sentence
from absahub.text.opinion_graphs import Decoding, Encoding, by_overlap, edge_labels, encode_graph

_USUAL_BATCH = 32  # sentences
_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.8, 0.9, 0.95)  # w / (1 + w) undoes an edge weight of w


class GraphConfig(StructuredConfig):
    """A size of 0 leaves that feature out, as does `encoder=none`."""

    derived: ClassVar[tuple[str, ...]] = (
        "table_rows",
        "vector_shape",
        "edge_weight",
        "mean_cells",
        "mean_edges",
    )

    encoding: Encoding = "head-first"
    decoding: Decoding = "strict"
    encoder: str | None = MULTILINGUAL_BERT  # type: ignore[assignment]
    mixed_layers: Count = 4
    encoder_size: Count = 100
    vectors: str | None = None  # frozen, and added to the embeddings that are learnt
    parser: str | None = None  # for tags and lemmas
    word_size: Size = 100
    character_size: Size = 50
    tag_size: Size = 100
    lemma_size: Size = 100
    lstm_size: Count = 400
    lstm_layers: Count = 3
    edge_size: Count = 600
    second_order: bool = False
    pair_size: Count = 150
    rounds: Count = 3
    dropout: Fraction = 0.33
    loss_divisor: Literal["batch", "corpus"] = "corpus"
    edge_share: Fraction = 0.015  # of the cells; from far fewer, a parser learns to predict no edge
    label_share: Probability = 0.025  # of the loss
    threshold: Probability | None = None  # of an edge's probability
    choose_threshold: bool = True
    table_rows: dict[str, int] | None = None
    vector_shape: list[int] | None = None
    edge_weight: float = 1.0  # of a gold edge in the loss, against an empty cell
    mean_cells: float = 1.0  # of a training sentence
    mean_edges: float = 1.0

    @property
    def table_sizes(self) -> dict[str, int]:
        sizes = {"words": self.word_size, "characters": self.character_size}
        if self.vector_shape:
            sizes["words"] = self.vector_shape[1]
        if self.parser:
            sizes |= {"tags": self.tag_size, "lemmas": self.lemma_size}
        return {name: size for name, size in sizes.items() if size}

    @property
    def features(self) -> list[str]:
        return [
            *self.table_sizes,
            *(name for name in ("vectors", "encoder") if getattr(self, name)),
        ]


class _Scorer(nn.Module):
    def __init__(self, input_size: int, config: GraphConfig, score: nn.Module) -> None:
        super().__init__()
        self.head = nn.Linear(input_size, config.edge_size)
        self.dependent = nn.Linear(input_size, config.edge_size)
        self.dropout, self.score = nn.Dropout(config.dropout), score

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        heads, dependents = self.dropout(self.head(states)), self.dropout(self.dependent(states))
        return self.score(heads, dependents, mask)


class GraphParser(StructuredModel):
    """A method gives `make_scorer`.

    `logits` is (B, cells, 1 + labels), in the order of `to_cells`: an edge's logit, then those of
    its labels. It is 0 where no edge can be.
    """

    needs_expressions = True
    config: GraphConfig
    processor_class = GraphProcessor
    recipe: ClassVar[dict[str, Any]] = {
        "epochs": 100,
        "patience": 20,
        "beta2": 0.99,  # a short memory would scale the long sentences' batches down again
        "weight_decay": 0.0,
        "step_decay": 0.75 ** (1 / 5000),
    }
    presets = {
        "paper": {"vectors": "glove-100"},
        "cpu": {
            "lstm_size": 200,
            "lstm_layers": 2,
            "edge_size": 200,
            "epochs": 40,
            "patience": 8,
            "learning_rate": 2e-3,
            "batch_size": 16,
            "average_decay": 0.99,
        },
    }

    def __init__(self, config: GraphConfig) -> None:
        super().__init__(config)
        sizes, rows = config.table_sizes, config.table_rows or {}
        self.tables = nn.ModuleDict(
            {name: nn.Embedding(rows.get(name, FIRST_ID), size) for name, size in sizes.items()}
        )
        shape = config.vector_shape
        self.vectors = nn.Embedding(shape[0], shape[1]) if shape else None
        input_size = sum(sizes.values())
        if "characters" in sizes:
            self.spelling = Recurrent(config.character_size, config.character_size)
            input_size += config.character_size
        if config.encoder:
            self.narrow = nn.Linear(self.width, config.encoder_size)
            self.root = nn.Parameter(torch.zeros(config.encoder_size))
            input_size += config.encoder_size
        self.dropout = nn.Dropout1d(config.dropout)  # drops one feature of a word, whole
        self.lstm = StackedLstm(input_size, config.lstm_size, config.lstm_layers, config.dropout)

        size, labels = self.lstm.output_size, len(edge_labels(config.label_names))
        self.edges = _Scorer(size, config, self.make_scorer(1))
        self.labels = _Scorer(size, config, self.make_scorer(labels))
        if config.second_order:
            self.mean_field = MeanField(
                size, config.pair_size, config.rounds, config.dropout, self.pair_gates()
            )
        self.post_init()

    def make_scorer(self, classes: int) -> nn.Module:
        """A module from heads, dependents (B, N, edge_size) and a mask to (B, N, N, classes)."""
        raise NotImplementedError

    def pair_gates(self) -> MakeGate:
        return None

    @property
    def thresholds(self) -> Sequence[float]:
        return _THRESHOLDS if self.config.choose_threshold else ()

    def frozen_parameters(self) -> list[nn.Parameter]:
        return super().frozen_parameters() + list(self.vectors.parameters() if self.vectors else [])

    def forward(
        self, input_ids: Tensor, token_counts: Tensor, labels: Tensor | None = None, **ids: Any
    ) -> StructuredOutput:
        lengths = 1 + (token_counts > 0).sum(1, keepdim=True)
        mask = torch.arange(int(lengths.max()), device=lengths.device) < lengths  # (B, N)
        features = [self._embed(name, ids[name], mask) for name in self.tables]
        if self.config.encoder:
            words = self.narrow(self.read_words(input_ids, token_counts))
            root = self.root.expand(len(words), 1, -1)
            features.append(torch.cat([root, words], 1)[:, : mask.shape[1]])
        states = self.lstm(torch.cat([self.dropout(part) for part in features], -1), mask)

        edges, kinds = self.edges(states, mask)[..., 0], self.labels(states, mask)
        if self.config.second_order:
            edges = self.mean_field(edges, states, mask)
        valid = valid_cells(mask)
        logits = torch.cat([edges[..., None], kinds], -1).masked_fill(~valid[..., None], 0)
        loss = None if labels is None else _loss(logits, valid, labels, self.config)
        return StructuredOutput(loss=loss, logits=to_cells(logits).float())

    def _embed(self, name: str, ids: Tensor, mask: Tensor) -> Tensor:
        """(B, N, symbols) -> (B, N, size)"""
        table: Any = self.tables[name]
        if name == "characters":
            spellings = ids[mask]
            real = spellings >= 0
            states = self.spelling(table(spellings.clamp(min=0)), real)
            ends = self.spelling.last(states, real)
            return ends.new_zeros(*mask.shape, ends.shape[1]).index_put((mask,), ends)
        ids = ids[..., 0].clamp(min=0)
        if name == "words" and self.vectors:  # which know more words than training did
            return table(ids.masked_fill(ids >= len(table.weight), UNKNOWN)) + self.vectors(ids)
        return table(ids)

    @classmethod
    def build(cls, config: GraphConfig, sentences: Sequence[Sentence], tokenizer: Any) -> Self:
        texts = [[word.form for word in words_of(sentence)] for sentence in sentences]
        forms = [form for text in texts for form in text]
        if tokenizer is None:
            tokenizer = word_tokenizer(sorted({form.lower() for form in forms}))
        processor = GraphProcessor(tokenizer, encoding=config.encoding, decoding=config.decoding)
        if config.threshold is not None:
            processor.threshold, config.choose_threshold = config.threshold, False
        if config.parser:
            processor.use_parser(config.parser)
            config.parser = processor.parser
        if not config.features or (config.vectors and not config.word_size):
            raise AbsahubError("word_size=0 leaves out the words that this model needs. Raise it.")
        processor.fit(config.table_sizes, texts)
        config.table_rows = {k: FIRST_ID + len(v) for k, v in processor.vocabularies.items()}
        if config.vectors:
            table = _add_vectors(config.vectors, processor.vocabularies["words"], forms)
            config.vectors, config.vector_shape = portable_name(config.vectors), list(table.shape)

        cells, edges = _count_cells_and_edges(sentences, config.encoding)
        if edges:
            config.mean_cells, config.mean_edges = cells / len(sentences), edges / len(sentences)
        # Rare edges count as if they filled `edge_share` of the cells.
        config.edge_weight = max(1.0, config.edge_share * cells / edges) if edges else 1.0

        model = cls(config)
        model.processor = processor
        if model.vectors:
            with torch.no_grad():
                model.vectors.weight.copy_(table)
                model.tables["words"].get_parameter("weight").zero_()
        return model


def _count_cells_and_edges(sentences: Sequence[Sentence], encoding: Encoding) -> tuple[int, int]:
    edges = cells = 0
    for sentence in sentences:
        words = words_of(sentence)
        opinions = (by_overlap(opinion, words) for opinion in sentence.get("opinions") or ())
        edges += len(encode_graph(opinions, encoding))
        cells += len(words) ** 2
    return cells, edges


def _loss(logits: Tensor, valid: Tensor, labels: Tensor, config: GraphConfig) -> Tensor:
    sentence, head, dependent, label = unpad_labels(labels)
    gold = torch.zeros_like(valid)
    gold[sentence, head, dependent] = True
    weights = torch.where(gold, config.edge_weight, 1.0)
    of_cells = (weights * binary_loss(logits[..., 0], gold))[valid]
    of_labels = class_loss(logits[sentence, head, dependent, 1:], label)
    # Batches are sorted by length, so their own means favour the edges of short sentences.
    cells, edges = _USUAL_BATCH * config.mean_cells, _USUAL_BATCH * config.mean_edges
    if config.loss_divisor == "batch":
        cells, edges = max(len(of_cells), 1), max(len(of_labels), 1)
    share = config.label_share
    return (1 - share) * (of_cells.sum() / cells) + share * (of_labels.sum() / edges)


def _add_vectors(source: str, vocabulary: list[str], forms: list[str]) -> Tensor:
    """Extend `vocabulary` by the words that only the vectors know, and give a row for each id."""
    tokenizer, table = load_vectors(source, forms)
    known = {word for word in tokenizer.get_vocab() if word == word.lower()}
    vocabulary += sorted((known | {form.lower() for form in forms}) - set(vocabulary))
    tokens = tokenize_words(tokenizer, vocabulary)
    rows = torch.stack([table[tokens[word]].mean(0) for word in vocabulary])
    return torch.cat([table.new_zeros(FIRST_ID, table.shape[1]), rows])
