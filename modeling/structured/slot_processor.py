"""The processor of `opinion-slots`, in either layout."""

from collections.abc import Mapping, Sequence
from typing import Any

from absahub.modeling.structured.pairs.decoding import find_pairs
from absahub.modeling.structured.pairs.head import PairScores
from absahub.modeling.structured.pairs.labels import label_arrays, places
from absahub.modeling.structured.processor import StructuredExample, reading_order
from absahub.modeling.structured.ranked_slots import RankedProcessor
from absahub.records import Sentence, Span


class SlotProcessor(RankedProcessor):
    """`pairs` is None in the ranked layout. Else it has `categories`, and if `holders` occur."""

    def __init__(
        self,
        tokenizer: Any,
        polarities: Sequence[str] = (),
        slots: int = 16,
        threshold: float = 0.5,
        pairs: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(tokenizer, polarities, slots, threshold)
        self.pairs = pairs and dict(pairs)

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
                "score": probability,
            }
            for opinion, category, probability in sorted(found, key=lambda f: reading_order(f[0]))
        ]

    def _label(self, table: PairScores, example: StructuredExample, aspect: Span) -> dict[str, Any]:
        first, last = places(example.words, [aspect])
        scores = table.aspect[first : last + 1].double().mean(0).softmax(0).tolist()
        return {"label": scores.index(max(scores)), "scores": scores}
