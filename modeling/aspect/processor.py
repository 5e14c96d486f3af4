"""Sentences with aspects to tensors of shape (sentences, aspects, ...), and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from transformers import BatchFeature

from absahub.errors import AbsahubError, unknown_name
from absahub.modeling.batching import Example, pad
from absahub.modeling.encoder import align
from absahub.modeling.external.vectors import tokenize_words
from absahub.modeling.processor import AbsaProcessor
from absahub.records import Sentence
from absahub.text.words import (
    Word,
    check_limits,
    covering_words,
    find_aspect,
    join_words,
    plain_words,
    split_words,
)

IGNORED = -100
PUNCTUATION = 1  # the id of the relation "punct"; 0 is any relation or tag that training never saw
TOKEN_INPUTS = ("pair", "sentence", "aspect")
INPUTS = ("words", *TOKEN_INPUTS, "parse", "neighbours")
_FILL = {"labels": IGNORED, "heads": -1, "word_of_token": -1}


@dataclass
class AspectWindow:
    """One aspect, in the window of words that the model reads for it."""

    text_words: list[Word]
    aspect: range
    category: str | None = None  # in plain words
    window: range = range(0)
    arrays: dict[str, Any] = field(default_factory=dict)

    def center(self, size: int) -> None:
        """Take `size` words round the aspect, which is cut only if it alone is longer."""
        spare = max(size - len(self.aspect), 0)
        first = max(min(self.aspect.start - spare // 2, len(self.text_words) - size), 0)
        self.window = range(first, min(first + size, len(self.text_words)))

    @property
    def words(self) -> list[Word]:
        return self.text_words[self.window.start : self.window.stop]

    @property
    def aspect_text(self) -> str:
        return self.category or join_words(self.words[slice(*self.place(self.aspect))])[0]

    @property
    def parts(self) -> tuple[str, str, str]:
        """The window's text before the aspect, in it, and after it, with their spaces."""
        text, starts = join_words(self.words)
        first, end = self.place(self.aspect)
        start, stop = starts[first], starts[end - 1] + len(self.words[end - 1].form)
        return text[:start], text[start:stop], text[stop:]

    def place(self, span: range) -> tuple[int, int]:
        """Where the text's words `span` lie in the window. Empty if they lie outside it."""
        first = self.window.start
        return max(span.start, first) - first, min(span.stop, self.window.stop) - first


@dataclass
class AspectExample(Example):
    rows: list[AspectWindow]


class AspectProcessor(AbsaProcessor):
    """Gives a method the `inputs` that it declares.

    Words never depend on the aspects, and a window only on its own, so that no prediction depends
    on what else was asked. Only "neighbours" looks at the other aspects.
    """

    def __init__(
        self,
        tokenizer: Any,
        inputs: Sequence[str] = ("words",),
        max_words: int = 200,
        max_tokens: int = 510,
        parser: str | None = None,
        parser_version: str | None = None,
        relations: Sequence[str] = (),
        tags: Sequence[str] = (),
        spaced_aspect: bool = False,  # whether the aspect is tokenised as if it followed a space
        categories: Sequence[str] = (),  # those trained on; none for a model of aspect terms
        settings: Mapping[str, Any] | None = None,  # a subclass's own, which `fit` sets
    ) -> None:
        super().__init__(tokenizer)
        if isinstance(inputs, str):
            raise AbsahubError(f"inputs must be a tuple. Write ({inputs!r},), with the comma.")
        for name in set(inputs) - set(INPUTS):
            raise unknown_name("input", name, INPUTS)
        self.inputs, self.max_words, self.max_tokens = list(inputs), max_words, max_tokens
        self.parser, self.parser_version = parser, parser_version
        self.relations, self.tags = list(relations), list(tags)
        self.spaced_aspect, self.categories = spaced_aspect, list(categories)
        self.settings = dict(settings or {})

    def fit(self, config: Any, sentences: Sequence[Sentence]) -> None:
        """Put in `settings` what the method's own inputs need, as plain JSON values."""

    def own_texts(self, window: AspectWindow) -> Mapping[str, str]:
        """Further inputs for the encoder, each of which is then `batch.pieces(name)`."""
        return {}

    def own_arrays(self, window: AspectWindow) -> Mapping[str, ArrayLike]:
        """Further inputs, each of which is then `batch[name]`, padded with zeros."""
        return {}

    def fit_parser(self, name: str, sentences: Sequence[Sentence]) -> None:
        """Choose the parser, and list the relations and tags that it gives the training text."""
        self.use_parser(name)
        parses = self.parse([_forms(row) for s in sentences for row in self._rows(s)])
        relations = {relation for parse in parses for relation in parse.relations}
        self.relations = ["", "punct", *sorted(relations - {"", "punct"})]
        self.tags = ["", *sorted({tag for parse in parses for tag in parse.tags} - {""})]

    def encode(self, sentences: Sequence[Sentence]) -> list[AspectExample]:
        by_sentence = [self._rows(sentence) for sentence in sentences]
        rows = [row for group in by_sentence for row in group]
        if rows and (set(TOKEN_INPUTS) & set(self.inputs) or self.own_texts(rows[0])):
            self._add_tokens(rows)  # first, since it may narrow the windows
        if "words" in self.inputs:
            self._add_word_ids(rows)
        if rows and "parse" in self.inputs:
            self._add_parses(rows)
        for row in rows:
            row.arrays |= self.own_arrays(row)
        return [self._example(group) for group in by_sentence]

    def _rows(self, sentence: Sentence) -> list[AspectWindow]:
        if not (isinstance(sentence, Mapping) and {"text", "aspects"} <= sentence.keys()):
            raise AbsahubError(
                'Each sentence must be a dict with "text" and "aspects". '
                "Under transformers.Trainer, set remove_unused_columns=False."
            )
        text, rows = sentence["text"], []
        check_limits(text, len(sentence["aspects"]))
        words = split_words(text)
        aspect: Any
        for aspect in sentence["aspects"]:
            category = self._category(aspect)
            span: Any = find_aspect(text, aspect) if isinstance(aspect, str) else aspect
            if category:
                span = {**span, "start": 0, "end": len(text)}
            if span is None or not (covered := covering_words(words, span)):
                raise AbsahubError(
                    f"The aspect {aspect!r} covers no word of the sentence "
                    f"{sentence.get('id', text[:60])!r}. Mend it or leave it out."
                )
            row = AspectWindow(words, covered, category)
            row.center(self.max_words)
            if span.get("label") is not None:
                row.arrays["labels"] = span["label"]
            rows.append(row)
        return rows

    def _category(self, aspect: Any) -> str | None:
        name = category_of(aspect)
        if self.categories and name is None:
            raise AbsahubError(
                f"This model was trained on categories, such as {self.categories[0]!r}, but is "
                "given aspect terms. Give it categories, or use a model that was trained on terms."
            )
        if name is not None and not self.categories:
            raise AbsahubError(
                f"This model was trained on aspect terms, but is given the category {name!r:.60}. "
                "Give it terms, or train a model on categories."
            )
        if name is not None and not plain_words(name):
            raise AbsahubError(f"The category {name!r} has no word. Name it or leave it out.")
        return name and plain_words(name)

    def _add_word_ids(self, rows: list[AspectWindow]) -> None:
        tokens = tokenize_words(self.tokenizer, (word.form for row in rows for word in row.words))
        for row in rows:
            ids = [tokens[word.form] for word in row.words]
            width = max(map(len, ids))
            row.arrays["word_ids"] = np.array([word + [-1] * (width - len(word)) for word in ids])

    def _add_parses(self, rows: list[AspectWindow]) -> None:
        relations = {name: index for index, name in enumerate(self.relations)}
        tags = {name: index for index, name in enumerate(self.tags)}
        for row, parse in zip(rows, self.parse([_forms(row) for row in rows]), strict=True):
            row.arrays["heads"] = np.array(parse.heads)
            row.arrays["relations"] = np.array([relations.get(name, 0) for name in parse.relations])
            row.arrays["tags"] = np.array([tags.get(name, 0) for name in parse.tags])

    def _add_tokens(self, rows: list[AspectWindow]) -> None:
        texts, starts = zip(*(join_words(row.words) for row in rows), strict=True)
        aspects = [row.aspect_text for row in rows]
        # Byte-level tokenizers, such as RoBERTa's, give a word other tokens without its space.
        spaced = [" " * self.spaced_aspect + aspect for aspect in aspects]
        segments = {"pair": (list(texts), spaced), "sentence": (list(texts),), "aspect": (spaced,)}
        names = [name for name in TOKEN_INPUTS if name in self.inputs]
        own = [self.own_texts(row) for row in rows]
        for name in own[0]:
            segments[name] = ([of_row[name] for of_row in own],)
        too_long = set()
        for name in dict.fromkeys([*names, *own[0]]):
            # Users' text stays text, even where it spells a special token.
            encoded = self.tokenizer(*segments[name], split_special_tokens=True, verbose=False)
            for index, row in enumerate(rows):
                ids = row.arrays[f"{name}_ids"] = np.array(encoded["input_ids"][index])
                if name == "pair" and "token_type_ids" in encoded:
                    row.arrays["pair_types"] = np.array(encoded["token_type_ids"][index])
                if name in names[:1] and name != "aspect":
                    row.arrays |= align(encoded.encodings[index], starts[index])._asdict()
                    row.arrays["sentence_tokens"] = len(row.arrays["word_of_token"])
                if len(ids) > self.max_tokens:
                    too_long.add(index)
        for index in too_long:
            if len(rows[index].window) == 1:
                raise AbsahubError(f"{aspects[index][:200]!r} alone is too long for this encoder.")
            rows[index].center(len(rows[index].window) * 3 // 4)
        if too_long:
            self._add_tokens([rows[index] for index in too_long])

    def _example(self, rows: list[AspectWindow]) -> AspectExample:
        first_in_window: dict[range, int] = {}
        spans = sorted({(row.aspect.start, row.aspect.stop) for row in rows})
        for index, row in enumerate(rows):
            row.arrays["word_mask"] = np.ones(len(row.window), bool)
            row.arrays["word_span"] = np.array(row.place(row.aspect))
            row.arrays["window"] = first_in_window.setdefault(row.window, index)
            if "neighbours" in self.inputs:
                row.arrays["neighbours"] = np.array(_neighbours(row, spans))
        length = max((_length(row) for row in rows), default=0)
        return AspectExample(len(rows), length, rows)

    def collate(self, examples: Sequence[AspectExample]) -> BatchFeature:
        counts = torch.tensor([example.size for example in examples])
        present = torch.arange(max(int(counts.max()), 1)) < counts[:, None]  # (sentences, aspects)
        rows = [row.arrays for example in examples for row in example.rows]
        tensors = {"present": present}
        for name in rows[0] if rows else ():
            if all(name in row for row in rows):
                fill = -1 if name.endswith("_ids") else _FILL.get(name, 0)
                flat = pad([row[name] for row in rows], fill)
                tensors[name] = flat.new_full((*present.shape, *flat.shape[1:]), fill)
                tensors[name][present] = flat
        return BatchFeature(tensors)

    def decode(self, output: Any, examples: Sequence[AspectExample]) -> list[list[dict[str, Any]]]:
        probabilities = output.logits.cpu().double().softmax(-1).tolist()  # MPS has no doubles
        attention = None if output.attentions is None else output.attentions.tolist()
        return [
            [
                _prediction(row, probabilities[s][a], attention[s][a] if attention else None)
                for a, row in enumerate(example.rows)
            ]
            for s, example in enumerate(examples)
        ]


def category_of(aspect: Any) -> str | None:
    return aspect.get("category") if isinstance(aspect, Mapping) else None


def categories_in(sentences: Iterable[Sentence]) -> list[str]:
    """One spelling of each."""
    names = {category_of(aspect) for sentence in sentences for aspect in sentence["aspects"]}
    return sorted({plain_words(name): name for name in sorted(filter(None, names))}.values())


def _forms(row: AspectWindow) -> list[str]:
    return [word.form for word in row.words]


def _length(row: AspectWindow) -> int:
    return len(row.arrays.get("pair_ids", row.arrays.get("sentence_ids", row.window)))


def _neighbours(row: AspectWindow, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The nearest aspects to the left and right. The aspect stands in for one that is absent."""
    index = spans.index((row.aspect.start, row.aspect.stop))
    nearest = [spans[max(index - 1, 0)], spans[min(index + 1, len(spans) - 1)]]
    placed = [row.place(range(*span)) for span in nearest]
    return [(start, end) if start < end else row.place(row.aspect) for start, end in placed]


def _prediction(
    row: AspectWindow, scores: list[float], weights: Iterable[float] | None
) -> dict[str, Any]:
    words = row.words
    prediction: dict[str, Any] = {"label": scores.index(max(scores)), "scores": scores}
    if len(words) < len(row.text_words):
        prediction["window"] = {"start": words[0].start, "end": words[-1].end}
    if weights is not None:
        prediction["attention"] = [
            {"start": word.start, "end": word.end, "weight": weight}
            for word, weight in zip(words, islice(weights, len(words)), strict=True)
        ]
    return prediction
