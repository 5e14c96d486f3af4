"""`opinion-slots`: what its two models, the ranked and the paired, have in common."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import regex
import torch
from torch import Tensor, nn

from absahub.modeling.base import Count, Fraction, Probability, Size
from absahub.modeling.registry import register
from absahub.modeling.structured.base import StackedLstm, StructuredConfig, StructuredModel
from absahub.modeling.structured.processor import StructuredProcessor
from absahub.records import Sentence
from absahub.store.formats import SLOT_KEY_MAPPING
from absahub.text.markup import EditedText, strip_html
from absahub.text.words import Word

XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
_MEASURED = 32  # sentences
_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)
STOP = "."
_CLOSES = regex.compile(r"(?i)[.,;:!?%)\]]|\.+|n't|'(?:s|m|d|re|ve|ll)")
_OPENS = frozenset("([$")
_AFTER_APOSTROPHE = frozenset(("t", "s", "m", "d", "re", "ve", "ll"))
_EMOJI = regex.compile(r" ?(\p{Extended_Pictographic})\p{M}*")
PROSE_RULES = {  # for an exported model
    "closes": _CLOSES.pattern,
    "opens": sorted(_OPENS),
    "after_apostrophe": sorted(_AFTER_APOSTROPHE),
}


class SlotConfig(StructuredConfig):
    derived: ClassVar[tuple[str, ...]] = ("pairings",)

    encoder: str = XLM_ROBERTA
    tuned_layers: Size | None = None
    lstm_size: Count = 200
    lstm_layers: Size = 2
    layout: Literal["ranked", "paired"] = "ranked"
    slots: Count = 16
    slot_size: Count = 192
    key_size: Count = 64
    threshold: Probability = 0.4
    choose_threshold: bool = False
    as_prose: bool = False
    dropout: Fraction = 0.3
    word_dropout: Fraction = 0.1
    pairings: Sequence[Sequence[bool]] = ()  # of `pairings_of`, in the paired layout


def _subclass_for(base: Any, layout: str) -> Any:
    return next(kind for kind in base.__subclasses__() if kind.layout == layout)


class SlotProcessor(StructuredProcessor):
    """One that `normalizes` skips HTML, names emoji, and reads every text in lower case."""

    layout: ClassVar[str]
    as_prose = False
    normalizes = False

    @classmethod
    def class_for(cls, saved: Mapping[str, Any]) -> type[Self]:
        return _subclass_for(SlotProcessor, saved.get("layout", "ranked"))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"layout": self.layout}

    def plain_text(self, text: str) -> EditedText:
        return strip_html(text) if self.normalizes else super().plain_text(text)

    def spell(self, words: Sequence[Word]) -> list[str]:
        if not self.normalizes:
            return self._spaced(words)
        # Even the first word: RoBERTa knows "slow" and "noisy" far better than "Slow" and "Noisy".
        words = [Word(word.form.lower(), word.start, word.end) for word in words]
        return [form if form.isascii() else _named_emoji(form) for form in self._spaced(words)]

    def _spaced(self, words: Sequence[Word]) -> list[str]:
        if not self.as_prose:
            return super().spell(words)
        is_open = words and words[-1].form != STOP
        return [*spellings(words), STOP] if is_open else spellings(words)


@register("opinion-slots", paper="absahub", family="slots")
class OpinionSlots(StructuredModel):
    """A fine-tuned encoder fills slots with whole opinions: nested, implicit or with a category.

    `OpinionSlots(config)` is a `RankedSlots` or a `PairedSlots`, as the config's `layout` says.
    """

    config: SlotConfig
    layout: ClassVar[str]
    processor_class = SlotProcessor
    recipe: ClassVar[dict[str, Any]] = {
        "optimizer": "adamw",
        "learning_rate": 3e-5,
        "head_learning_rate": 2e-3,
        "beta2": 0.98,
        "weight_decay": 0.01,
        "schedule": "linear",
        "warmup": 0.1,
        "batch_size": 16,
        "epochs": 20,
        "patience": 20,
        "min_updates": 1000,
        "max_grad_norm": 1.0,
    }
    presets = {"cpu": {"tuned_layers": 3, "mixed_layers": 4, "learning_rate": 1e-4, "epochs": 8}}

    def __new__(cls, config: SlotConfig | None = None) -> Self:
        """Copying and unpickling give no config, but have the subclass already."""
        return super().__new__(_subclass_for(OpinionSlots, config.layout) if config else cls)

    def __init__(self, config: SlotConfig) -> None:
        super().__init__(config)
        self.feature_mean = nn.Buffer(torch.zeros(self.width))
        self.feature_std = nn.Buffer(torch.ones(self.width))
        self.dropout = nn.Sequential(nn.Dropout1d(config.word_dropout), nn.Dropout(config.dropout))
        self.lstm = StackedLstm(self.width, config.lstm_size, config.lstm_layers, config.dropout)

    @classmethod
    def defaults_for(cls, sentences: Sequence[Sentence], given: Mapping[str, Any]) -> dict:
        """The paired layout is for data that says more, or less, than SemEval-2022's format."""
        needs_pairs = any(
            s.get("unlabelled") or any(o.get("category") for o in s.get("opinions") or ())
            for s in sentences
        )
        layout = given.get("layout", "paired" if needs_pairs else "ranked")
        is_paired = layout == "paired"
        is_free = given.get("threshold", SlotConfig.threshold) == SlotConfig.threshold
        return {"layout": layout, "as_prose": is_paired, "choose_threshold": is_paired and is_free}

    @property
    def thresholds(self) -> Sequence[float]:
        return _THRESHOLDS if self.config.choose_threshold else ()

    @classmethod
    def create(cls, config: SlotConfig, sentences: Sequence[Sentence]) -> Self:
        model = super(OpinionSlots, _subclass_for(OpinionSlots, config.layout)).create(
            config, sentences
        )
        model._measure_features(sentences[:: max(len(sentences) // _MEASURED, 1)])
        return model

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        return super().from_pretrained(*args, **{"key_mapping": SLOT_KEY_MAPPING, **kwargs})

    @torch.no_grad()
    def _measure_features(self, sentences: Sequence[Sentence]) -> None:
        """A few of an encoder's features dwarf the rest, and under dropout would drown them."""
        self.eval()
        batches = (self.processor({"text": sentence["text"]}) for sentence in sentences)
        words = torch.cat(
            [self.read_words(**batch)[batch["token_counts"] > 0] for batch in batches]
        )
        if len(words) > 1:
            self.feature_mean.copy_(words.mean(0))
            self.feature_std.copy_(words.std(0) + 1e-3)
        self.train()

    def word_states(self, input_ids: Tensor, token_counts: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's standardised states, and the LSTM's over those: each (B, T, D)"""
        words = (self.read_words(input_ids, token_counts) - self.feature_mean) / self.feature_std
        words = self.dropout(words)
        return words, self.lstm(words, token_counts > 0)


def _named_emoji(form: str) -> str:
    """An encoder knows the words "thumbs down sign", and has at best the emoji's bytes."""
    emoji = _EMOJI.fullmatch(form)
    name = emoji and unicodedata.name(emoji[1], "")
    return f" ({name.lower()})" if name else form


def spellings(words: Sequence[Word]) -> list[str]:
    """Each word, after a space if prose would have one.

    RoBERTa has other tokens for a corpus's "would n't ." than for "wouldn't.". It also rests its
    attention on a text's first true full stop, and reads a text that has none differently.
    """
    spelt: list[str] = []
    for before, word in zip((None, *words), words, strict=False):
        if before is None:
            spelt.append(f" {word.form}")
        elif word.form.lower() == "n't":
            spelt[-1:] = spelt[-1] + word.form[0], word.form[1:]
        elif before.form == "'" and word.form in _AFTER_APOSTROPHE:
            spelt[-1:] = "'", word.form
        elif word.start == before.end or before.form in _OPENS or _CLOSES.fullmatch(word.form):
            spelt.append(word.form)
        else:
            spelt.append(f" {word.form}")
    return spelt
