"""Texts to tokens, a sentence at a time, and tags back to character offsets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import BatchFeature

from absahub.errors import AbsahubError
from absahub.modeling.batching import Example, pad
from absahub.modeling.encoder import align
from absahub.modeling.processor import AbsaProcessor
from absahub.records import Sentence
from absahub.text.sentences import MAX_SENTENCE_WORDS, cut_to_length, sentence_words
from absahub.text.words import Word, check_limits, covering_words, join_words

Ids = NDArray[np.int64]
OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
IGNORED = -100


@dataclass
class Window:
    """What the encoder reads at once: a sentence, or part of a very long one."""

    words: list[Word]
    ids: Ids
    first_token: Ids  # of each word
    is_whole_text: bool = False


@dataclass
class TaggingExample(Example):
    windows: list[Window]
    tags: Ids | None = None  # for the words of all the windows, in order
    labels: Ids | None = None

    @classmethod
    def of(cls, windows: list[Window]) -> Self:
        return cls(max(len(windows), 1), max((len(w.ids) for w in windows), default=0), windows)


class TaggingProcessor(AbsaProcessor):
    """Reads a text of any length sentence by sentence, in training as in prediction."""

    def __init__(
        self, tokenizer: Any, max_words: int = MAX_SENTENCE_WORDS, max_tokens: int = 510
    ) -> None:
        super().__init__(tokenizer)
        self.max_words, self.max_tokens = max_words, max_tokens

    def encode(self, sentences: Sequence[Sentence]) -> list[TaggingExample]:
        return [self._example(sentence) for sentence in sentences]

    def _example(self, sentence: Sentence) -> TaggingExample:
        if not (isinstance(sentence, Mapping) and isinstance(sentence.get("text"), str)):
            raise AbsahubError(
                'Each sentence must be a dict with "text". '
                "Under transformers.Trainer, set remove_unused_columns=False."
            )
        aspects = sentence.get("aspects")
        check_limits(sentence["text"], len(aspects or ()))
        parts = sentence_words(sentence["text"], self.max_words)
        example = TaggingExample.of([window for words in parts for window in self._windows(words)])
        if len(example.windows) == 1:
            example.windows[0].is_whole_text = True
        if aspects is not None and all(aspect.get("label") is not None for aspect in aspects):
            words = [word for window in example.windows for word in window.words]
            spans = [(covering_words(words, aspect), aspect["label"]) for aspect in aspects]
            example.tags, example.labels = to_tags(spans, len(words))
        return example

    def _windows(self, words: list[Word]) -> Iterator[Window]:
        text, starts = join_words(words)
        # Users' text stays text, even where it spells a special token.
        (encoding,) = self.tokenizer(text, split_special_tokens=True, verbose=False).encodings
        if len(encoding) > self.max_tokens and len(words) > 1:
            for part in cut_to_length(words, len(words) * 3 // 4):
                yield from self._windows(part)
        else:
            ids = np.array(encoding.ids[: self.max_tokens])  # a lone word loses its tail
            yield Window(words, ids, align(encoding, starts).first_token.clip(max=len(ids) - 1))

    def collate(self, examples: Sequence[TaggingExample]) -> BatchFeature:
        """Every tensor has a row for each text, so that Accelerate can share out a batch."""
        ids, window, token = zip(*map(_arrays, examples), strict=True)
        tensors = {"input_ids": pad(ids, -1), "window": pad(window, -1), "token": pad(token)}
        tags = [example.tags for example in examples if example.tags is not None]
        labels = [example.labels for example in examples if example.labels is not None]
        if len(tags) == len(examples):
            tensors |= {"tags": pad(tags, IGNORED), "labels": pad(labels, IGNORED)}
        return BatchFeature(tensors)

    def decode(self, output: Any, examples: Sequence[TaggingExample]) -> list[list[dict[str, Any]]]:
        logits, tag_logits = output.logits.cpu().double(), output.tag_logits.cpu()
        return [list(_aspects(*parts)) for parts in zip(examples, logits, tag_logits, strict=True)]


def _arrays(example: TaggingExample) -> tuple[Any, Ids, Ids]:
    """The tokens (windows, tokens), and for each word its window and its first token there."""
    if not (windows := example.windows):
        return np.zeros((0, 0), np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64)
    return (
        pad([window.ids for window in windows], -1),
        np.repeat(np.arange(len(windows)), [len(window.words) for window in windows]),
        np.concatenate([window.first_token for window in windows]),
    )


def _aspects(
    example: TaggingExample, logits: torch.Tensor, tag_logits: torch.Tensor
) -> Iterator[dict[str, Any]]:
    first = 0
    for window in example.windows:
        words = window.words
        for span in best_spans(tag_logits[first : first + len(words)].tolist()):
            scores = logits[first + span.start : first + span.stop].mean(0).softmax(-1).tolist()
            aspect = {"start": words[span.start].start, "end": words[span[-1]].end}
            found: dict[str, Any] = {**aspect, "label": scores.index(max(scores)), "scores": scores}
            if not window.is_whole_text:
                found["window"] = {"start": words[0].start, "end": words[-1].end}
            yield found
        first += len(words)


def to_tags(
    spans: Iterable[tuple[range, int]], length: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each word's tag and label. Tags cannot overlap, so of spans that do, the longest is kept."""
    tags, labels = np.full(length, OUTSIDE), np.full(length, IGNORED)
    for span, label in sorted(spans, key=lambda item: (-len(item[0]), item[0].start)):
        if span and (tags[span] == OUTSIDE).all():
            tags[span], labels[span] = INSIDE, label
            tags[span.start] = BEGIN
    return tags, labels


def best_spans(scores: Sequence[Sequence[float]]) -> list[range]:
    """The spans of the highest-scoring tags in which "inside" never follows "outside" (Viterbi)."""
    totals, came_from = [0.0, -np.inf, -np.inf], []
    for word in scores:
        before_any = max(TAGS, key=totals.__getitem__)
        before_inside = max(BEGIN, INSIDE, key=totals.__getitem__)
        came_from.append((before_any, before_any, before_inside))
        totals = [totals[came_from[-1][tag]] + word[tag] for tag in TAGS]

    spans, tag, end = [], max(TAGS, key=totals.__getitem__), len(scores)
    for index in reversed(range(len(scores))):
        if tag == BEGIN:
            spans.append(range(index, end))
        if tag != INSIDE:
            end = index
        tag = came_from[index][tag]
    return spans[::-1]
