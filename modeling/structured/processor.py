"""Sentences with opinions to tensors, and back. Each family of methods adds its own labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import BatchFeature

from absahub.errors import AbsahubError
from absahub.modeling.batching import Example, pad
from absahub.modeling.external.vectors import tokenize_words
from absahub.modeling.processor import AbsaProcessor
from absahub.records import Sentence, Span
from absahub.text.markup import EditedText
from absahub.text.opinion_graphs import TokenOpinion, by_overlap
from absahub.text.words import Word, split_words

IGNORED = -100
PADDING = -1
MAX_WORDS = 1000  # every method scores all pairs of words
MAX_WORD_TOKENS = 12


@dataclass
class StructuredExample(Example):
    words: list[Word]
    arrays: dict[str, NDArray]
    asked: Sequence[Span] | None = None  # aspects to label, in place of finding opinions


class StructuredProcessor(AbsaProcessor):
    """Words become tokens one by one, so "good." and "good ." are the same to a model.

    That lets a model that was trained on a tokenised corpus read prose.
    """

    finds_requests = False

    def __init__(self, tokenizer: Any, polarities: Sequence[str] = ()) -> None:
        super().__init__(tokenizer)
        self.polarities = list(polarities)

    def label(self, example: StructuredExample, opinions: list[TokenOpinion]) -> NDArray:
        """What the model learns from, as rows of integers."""
        raise NotImplementedError

    def find(
        self, example: StructuredExample, scores: Mapping[str, torch.Tensor]
    ) -> Iterable[tuple[TokenOpinion, float]]:
        """The opinions, with their probabilities, in one sentence's row of the model's output."""
        raise NotImplementedError

    def plain_text(self, text: str) -> EditedText:
        """What is cut into sentences and words."""
        return EditedText.of(text)

    def spell(self, words: Sequence[Word]) -> list[str]:
        """What the encoder reads for each word, and then anything that belongs to no word."""
        return [f" {word.form}" for word in words]

    def add_inputs(self, examples: list[StructuredExample]) -> None:
        """Add to the arrays whatever else the model reads."""

    def encode(self, sentences: Sequence[Sentence]) -> list[StructuredExample]:
        texts, spelt = [], []
        for sentence in sentences:
            plain = self.plain_text(_text_of(sentence))
            words = words_of({**sentence, "text": plain.text})
            texts.append([Word(w.form, *plain.original_span(w.start, w.end)) for w in words])
            spelt.append(self.spell(words))
        tokens = tokenize_words(self.tokenizer, chain.from_iterable(spelt), gap="")
        examples = [
            _example(words, [tokens[form][:MAX_WORD_TOKENS] for form in forms])
            for words, forms in zip(texts, spelt, strict=True)
        ]
        self.add_inputs(examples)
        for sentence, example in zip(sentences, examples, strict=True):
            self.add_labels(sentence, example)
        return examples

    def add_labels(self, sentence: Sentence, example: StructuredExample) -> None:
        if sentence.get("opinions") is not None:
            opinions = (by_overlap(opinion, example.words) for opinion in sentence["opinions"])
            learnable = [o for o in opinions if o.expression and o.polarity in self.polarities]
            example.arrays["labels"] = self.label(example, learnable)

    def collate(self, examples: Sequence[StructuredExample]) -> BatchFeature:
        tensors = {}
        for name in examples[0].arrays:
            if all(name in example.arrays for example in examples):
                arrays = [example.arrays[name] for example in examples]
                least = np.zeros([1] * arrays[0].ndim, np.int64)  # so that no axis is empty
                tensors[name] = pad([least, *arrays], IGNORED if name == "labels" else PADDING)[1:]
        return BatchFeature(tensors)

    def decode(self, output: Any, examples: Sequence[StructuredExample]) -> list[list[dict]]:
        tensors = {name: tensor.detach().float().cpu() for name, tensor in output.items()}
        tensors.pop("loss", None)
        return [
            self.decode_one(example, {name: tensor[row] for name, tensor in tensors.items()})
            for row, example in enumerate(examples)
        ]

    def decode_one(self, example: StructuredExample, scores: Mapping[str, Any]) -> list[dict]:
        found = sorted(self.find(example, scores), key=lambda pair: reading_order(pair[0]))
        return [{**o.in_characters(example.words), "score": p} for o, p in found]


def reading_order(opinion: TokenOpinion) -> tuple:
    first = min(opinion.expression or opinion.target, default=MAX_WORDS)
    return first, *map(sorted, reversed(opinion.roles)), opinion.polarity


def _text_of(sentence: Sentence) -> str:
    if not (isinstance(sentence, Mapping) and isinstance(sentence.get("text"), str)):
        raise AbsahubError(
            'Each sentence must be a dict with "text". '
            "Under transformers.Trainer, set remove_unused_columns=False."
        )
    return sentence["text"]


def words_of(sentence: Sentence) -> list[Word]:
    words = split_words(_text_of(sentence))
    if len(words) > MAX_WORDS:
        raise AbsahubError(
            f"The sentence {sentence.get('id', sentence['text'][:60])!r} has {len(words):,} words, "
            f"and the limit is {MAX_WORDS:,}. Split it into sentences, as the pipeline does."
        )
    return words


def _example(words: list[Word], ids: list[list[int]]) -> StructuredExample:
    arrays = {
        "input_ids": np.array([token for word in ids for token in word], np.int64),
        "token_counts": np.array([len(word) for word in ids[: len(words)]], np.int64),
    }
    return StructuredExample(1, len(arrays["input_ids"]), words, arrays)


def _order(size: int, device: torch.device) -> Tensor:
    """Each cell's place in the list: the n x n corner of any table fills the first n * n."""
    index = torch.arange(size, device=device)
    shell = torch.maximum(index[:, None], index)
    return shell * shell + shell + index[:, None] - index


def to_cells(tables: Tensor) -> Tensor:
    """(B, N, N, ...) -> (B, N * N, ...), in which a shorter sentence's cells come first.

    Accelerate and `transformers.Trainer` join batches that differ in their second axis only.
    """
    order = _order(tables.shape[1], tables.device)
    return tables.flatten(1, 2).index_select(1, order.flatten().argsort())


def to_table(cells: Tensor, size: int) -> Tensor:
    """One sentence's (cells, ...) -> (size, size, ...), without the padding"""
    return cells[_order(size, cells.device)]
