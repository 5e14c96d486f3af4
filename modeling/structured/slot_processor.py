"""The processor of `opinion-slots`, in either layout."""

import logging
from collections.abc import Mapping, Sequence
from statistics import mode
from typing import Any

from scipy.special import expit, logit

from absahub.modeling.structured.pairs.decoding import find_pairs
from absahub.modeling.structured.pairs.head import PairScores
from absahub.modeling.structured.pairs.labels import label_arrays, places
from absahub.modeling.structured.processor import StructuredExample, reading_order
from absahub.modeling.structured.prose import STOP, spellings
from absahub.modeling.structured.ranked_slots import RankedProcessor
from absahub.ready import MULTILINGUAL
from absahub.records import Sentence, Span
from absahub.text.languages import ENGLISH, detect_language
from absahub.text.words import Word

SUREST = 0.9999
_LANGUAGE_SAMPLE = 64  # texts of a call whose language is checked
_STRAY_SHARE = 0.05  # of them may seem foreign without a warning, as names and slang do

logger = logging.getLogger(__name__)


class SlotProcessor(RankedProcessor):
    """`pairs` is None in the ranked layout. Else it has `categories`, and if `holders` occur.

    In a ready model, and in what is made from one, it also has `ready` (the name), `english_only`,
    and the `calibration`: a slope and a shift of the opinions' log-odds, and the aspects' slope.
    """

    _has_warned = False

    def __init__(
        self,
        tokenizer: Any,
        polarities: Sequence[str] = (),
        slots: int = 16,
        threshold: float = 0.5,
        pairs: Mapping[str, Any] | None = None,
        as_prose: bool | None = None,
    ) -> None:
        super().__init__(tokenizer, polarities, slots, threshold)
        self.pairs = pairs and dict(pairs)
        self.as_prose = as_prose

    def to_dict(self) -> dict[str, Any]:
        """What is unused is saved as before it existed, since a card holds the file's checksum."""
        unused = ("pairs", None), ("as_prose", None)
        return dict(item for item in super().to_dict().items() if item not in unused)

    def check_language(self, texts: Sequence[str]) -> None:
        if self._has_warned or not (self.pairs and self.pairs.get("english_only")):
            return
        checked = texts[:: len(texts) // _LANGUAGE_SAMPLE + 1]
        foreign = [code for code in map(detect_language, checked) if code != ENGLISH]
        if len(foreign) > _STRAY_SHARE * len(checked):
            self._has_warned = True
            logger.warning(
                f"Some text seems to be in the language {mode(foreign)!r}, but this model knows "
                f"only English. Use the model {MULTILINGUAL}."
            )

    def spell(self, words: Sequence[Word]) -> list[str]:
        if not self.as_prose:
            return super().spell(words)
        is_open = words and words[-1].form != STOP
        return [*spellings(words), STOP] if is_open else spellings(words)

    @property
    def calibration(self) -> Sequence[float]:
        return (self.pairs or {}).get("calibration", (1, 0, 1))

    def add_labels(self, sentence: Sentence, example: StructuredExample) -> None:
        aspects = sentence.get("aspects")
        if not self.pairs:
            super().add_labels(sentence, example)
        elif sentence.get("opinions") is not None or (aspects and "label" in aspects[0]):
            categories = self.pairs["categories"]
            example.arrays |= label_arrays(sentence, example.words, self.polarities, categories)
        if self.pairs and sentence.get("opinions") is None:
            example.asked = aspects

    def decode_one(self, example: StructuredExample, scores: Mapping[str, Any]) -> list[dict]:
        if not self.pairs:
            return super().decode_one(example, scores)
        words, categories = example.words, self.pairs["categories"]
        table = PairScores.of_sentence(
            scores["logits"], scores["span_logits"], len(words), len(self.polarities)
        )
        if example.asked is not None:
            return [self._label(table, example, aspect) for aspect in example.asked]
        if not words:
            return []
        found = find_pairs(table, self.polarities, self.threshold, self.pairs["holders"])
        return [
            {
                **opinion.in_characters(words),
                **({} if category is None else {"category": categories[category]}),
                "score": self._calibrated(probability),
            }
            for opinion, category, probability in sorted(found, key=lambda f: reading_order(f[0]))
        ]

    def _calibrated(self, probability: float) -> float:
        slope, shift, _ = self.calibration
        return float(expit(slope * logit(min(probability, SUREST)) + shift))

    def _label(self, table: PairScores, example: StructuredExample, aspect: Span) -> dict[str, Any]:
        first, last = places(example.words, [aspect])
        logits = table.aspect[first : last + 1].double().mean(0)
        scores = (self.calibration[2] * logits).softmax(0).tolist()
        return {"label": scores.index(max(scores)), "scores": scores}
