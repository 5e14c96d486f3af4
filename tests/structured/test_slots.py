"""Opinion slots lose no opinion, and settle rival guesses."""

import logging

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from opinions import POLARITIES, SIZE, any_opinion, opinion, sentence

from absahub.dataset_scripts import load_corpus
from absahub.modeling.external.vectors import word_tokenizer
from absahub.modeling.structured.processor import to_cells
from absahub.modeling.structured.ranked_slots import RankedProcessor
from absahub.text.opinion_graphs import by_overlap

TEXT = " ".join("a" * SIZE)
PROCESSOR = RankedProcessor(word_tokenizer(["a"]), [*POLARITIES, "neutral"], threshold=0.35)


def found_by_an_ideal_model(encoded, doubts=()):
    """Its scores are the labels, but for the first slot of each (anchor, probability) in doubt."""
    size = len(encoded.words)
    logits = torch.full((size, PROCESSOR.slots, 4), -20.0)
    spans = torch.full((1, size, size, PROCESSOR.slots, 3), -20.0)
    anchor, slot, polarity, role, word = torch.from_numpy(encoded.arrays["labels"]).T
    logits[anchor, slot, 0] = logits[anchor, slot, 1 + polarity] = 20
    spans[0, anchor, word, slot, role] = 20
    for doubtful, probability in doubts:
        logits[doubtful, 0, 0] = torch.tensor(probability).logit()
    return dict(PROCESSOR.find(encoded, {"logits": logits, "span_logits": to_cells(spans)[0]}))


@given(st.lists(any_opinion, max_size=8))
@example([opinion([], [0], [1, 2]), opinion([], [0], [1, 2], "negative"), opinion([], [0], [2])])
def test_any_opinions_survive(opinions):
    [encoded] = PROCESSOR.encode([sentence(TEXT, *opinions)])
    assert found_by_an_ideal_model(encoded).keys() == set(opinions)


def test_norec_survives_where_graphs_lose_a_twentieth(corpora):
    sentences = [s for s in load_corpus("norec")["validation"].to_list() if s["opinions"][1:]]
    for gold, encoded in zip(sentences, PROCESSOR.encode(sentences), strict=True):
        expected = {by_overlap(one, encoded.words) for one in gold["opinions"]}
        assert found_by_an_ideal_model(encoded).keys() == expected


def test_rival_guesses_at_where_an_expression_starts_add_up():
    longer, shorter, apart = opinion([], [0], [1, 2]), opinion([], [], [2]), opinion([], [0], [4])
    [encoded] = PROCESSOR.encode([sentence(TEXT, longer, shorter, apart)])
    found = found_by_an_ideal_model(encoded, [(1, 0.3), (2, 0.2), (4, 0.3)])
    assert found == {longer: pytest.approx(0.5)}


def test_too_few_slots_get_a_warning(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("absahub"), "propagate", True)
    crowded = sentence(TEXT, *(opinion([], [target], [0]) for target in (1, 2, 3)))
    labels = RankedProcessor(PROCESSOR.tokenizer, POLARITIES, slots=2)(crowded)["labels"]
    assert "3 opinions start at one word" in caplog.text
    assert labels[0, :, 1].unique().tolist() == [0, 1]
