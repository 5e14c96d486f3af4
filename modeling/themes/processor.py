"""Reviews to clauses and tokens, themes to tokens, and scores back to labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import BatchFeature

from absahub.errors import AbsahubError
from absahub.modeling.batching import Example, pad
from absahub.modeling.processor import AbsaProcessor
from absahub.records import THEME_POLARITIES, Sentence, Span
from absahub.text.clauses import split_clauses, theme_wording
from absahub.text.words import check_limits

Ids = NDArray[np.int64]
_MAX_THEME_TOKENS = 96


@dataclass
class ThemeExample(Example):
    clauses: list[Span]
    windows: list[tuple[Ids, Ids]]  # the tokens that are read at once, and the clause of each
    asked: Mapping[str, str]  # each theme's wording, by its name
    labels: set[tuple[str, str]] | None  # the names and polarities that it has

    @property
    def group(self) -> tuple[str, ...]:
        """A batch encodes every theme that any of its reviews is asked about."""
        return tuple(self.asked.values())


class ThemeProcessor(AbsaProcessor):
    """A sentence's `asked` lists its themes' names, or maps each name to its examples.

    One that has no `asked` is asked about `themes`.
    """

    def __init__(
        self,
        tokenizer: Any,
        themes: Mapping[str, Sequence[str]] | None = None,
        max_tokens: int = 128,
        threshold: float = 0.5,
    ) -> None:
        super().__init__(tokenizer)
        self.themes, self.max_tokens, self.threshold = dict(themes or {}), max_tokens, threshold

    def encode(self, sentences: Sequence[Sentence]) -> list[ThemeExample]:
        return [self._example(sentence) for sentence in sentences]

    def _example(self, sentence: Sentence) -> ThemeExample:
        if not (isinstance(sentence, Mapping) and isinstance(sentence.get("text"), str)):
            raise AbsahubError(
                'Each review must be a dict with "text". '
                "Under transformers.Trainer, set remove_unused_columns=False."
            )
        check_limits(sentence["text"], 0)
        clauses = split_clauses(sentence["text"])
        windows = list(self._windows([sentence["text"][c["start"] : c["end"]] for c in clauses]))
        asked: Any = self.themes if sentence.get("asked") is None else sentence["asked"]
        examples = asked if isinstance(asked, Mapping) else {}
        wordings = {name: theme_wording(name, examples.get(name, ())) for name in asked}
        given = sentence.get("themes")
        labels = None if given is None else {(one["theme"], one["polarity"]) for one in given}
        length = sum(len(ids) for ids, _ in windows)
        return ThemeExample(1, length, clauses, windows, wordings, labels)

    def _tokens(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        # Users' text stays text, even where it spells a special token. Reviews in capitals are
        # common, and a cased vocabulary would read them letter by letter.
        spelt = [" " + " ".join(text.lower().split()) for text in texts]
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        rows = self.tokenizer(spelt, **options)["input_ids"] if texts else []
        return [ids[: limit - 2] or [self.tokenizer.unk_token_id] for ids in rows]

    def _framed(self, ids: Sequence[int]) -> Ids:
        return np.array([self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id])

    def _windows(self, clauses: Sequence[str]) -> Iterator[tuple[Ids, Ids]]:
        ids, owners = list[int](), list[int]()
        for clause, tokens in enumerate(self._tokens(clauses, self.max_tokens)):
            if len(ids) + len(tokens) + 2 > self.max_tokens:
                yield self._framed(ids), np.array([-1, *owners, -1])
                ids, owners = [], []
            ids += tokens
            owners += [clause] * len(tokens)
        if ids:
            yield self._framed(ids), np.array([-1, *owners, -1])

    def theme_ids(self, wordings: Sequence[str]) -> torch.Tensor:
        """(themes, tokens), -1 on padding"""
        return pad([self._framed(ids) for ids in self._tokens(wordings, _MAX_THEME_TOKENS)], -1)

    def review_tensors(self, examples: Sequence[ThemeExample]) -> dict[str, torch.Tensor]:
        """Both are (reviews, windows, tokens), with -1 on padding."""
        nothing = [(np.full(1, -1), np.full(1, -1))]
        sides = [zip(*(example.windows or nothing), strict=True) for example in examples]
        ids, clause = zip(*([pad(side, -1) for side in own] for own in sides), strict=True)
        return {"input_ids": pad(ids, -1), "clause": pad(clause, -1)}

    def collate(self, examples: Sequence[ThemeExample]) -> BatchFeature:
        columns = _columns(examples)
        tensors = self.review_tensors(examples) | {"theme_ids": self.theme_ids([*columns] or [""])}
        if all(example.labels is not None for example in examples):
            labels = torch.full((len(examples), len(tensors["theme_ids"]), 3), -1.0)  # not asked
            for row, example in enumerate(examples):
                given = example.labels or set()
                spoken_of = {name for name, _ in given}
                for name, wording in example.asked.items():
                    has = [(name, polarity) in given for polarity in THEME_POLARITIES]
                    labels[row, columns[wording]] = torch.tensor([name in spoken_of, *has])
            tensors["labels"] = labels
        return BatchFeature(tensors)

    def decode(self, output: Any, examples: Sequence[ThemeExample]) -> list[list[dict[str, Any]]]:
        columns = _columns(examples)
        rows = zip(examples, output.scores.tolist(), output.best_clause.tolist(), strict=True)
        return [
            [
                {"theme": name, "polarity": polarity, "score": score, **example.clauses[clause]}
                for name, wording in example.asked.items()
                for polarity, score, clause in zip(
                    THEME_POLARITIES, scores[columns[wording]], best[columns[wording]], strict=True
                )
                if example.clauses and score >= self.threshold
            ]
            for example, scores, best in rows
        ]


def _columns(examples: Sequence[ThemeExample]) -> dict[str, int]:
    """The place of each wording among a batch's themes."""
    wordings = dict.fromkeys(wording for example in examples for wording in example.group)
    return {wording: column for column, wording in enumerate(wordings)}
