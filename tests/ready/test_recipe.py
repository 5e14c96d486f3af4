"""The parts of `benchmarks.ready` in which a mistake would spoil a long run unnoticed."""

import csv
import random
from collections import Counter
from importlib import import_module

import pytest
import torch
from processes import ROOT
from safetensors.torch import load_file

from absahub.modeling import load_model
from absahub.ready import ADAPTER_FILE, READY_MODELS
from absahub.store.formats import upgraded_weights
from absahub.training.optimization import low_rank


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"benchmarks.ready.{name}")


def test_training_starts_from_the_shipped_adapter(recipe):
    model, training = load_model("ready-small"), recipe("training")
    shipped = upgraded_weights(load_file(READY_MODELS["ready-small"].folder / ADAPTER_FILE))
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    with low_rank(model, 16, 1):
        training.unmerge(model, shipped)
        torch.testing.assert_close(training.adapter(model), shipped)
    torch.testing.assert_close(model.state_dict(), before)


def test_hasty_text_keeps_its_offsets(recipe):
    text, rng = "The waiter's manner wasn't pleasant, and (2) is", random.Random(1)
    typed = {recipe("haste").in_haste(text, rng) for _ in range(500)}
    assert len(typed) > 10
    assert {(len(own), own.index("(2)")) for own in typed} == {(len(text), text.index("(2)"))}


def test_fragments_are_evenly_praise_and_complaints_however_the_phrases_are(recipe):
    phrases = [("fees", "low", "+"), ("tea", "hot", "+"), ("bed", "soft", "+"), ("pay", "low", "-")]
    signs = Counter()
    for sentence in recipe("short_texts").fragments(phrases, 1000, random.Random(1)):
        for opinion in sentence["opinions"]:
            spans = *opinion["target"], *opinion["expression"]
            *things, quality = (sentence["text"][span["start"] : span["end"]] for span in spans)
            assert things or "low" not in quality  # alone, it has no sign
            assert (opinion["polarity"] == "negative") == (
                (things == ["pay"]) != ("not" in quality)
            )
            signs[opinion["polarity"]] += 1
    assert signs["negative"] / signs.total() == pytest.approx(0.5, abs=0.05)


def test_the_teachers_opinions_are_made_to_agree_with_peoples_labels(recipe):
    teacher = recipe("teacher")
    praise, hint = {"polarity": "positive", "score": 0.9}, {"polarity": "negative", "score": 0.1}
    review = [teacher.Reading([praise], [praise], []), teacher.Reading([], [hint], [])]
    assert teacher.agreeing(review, {"positive"}, 0.7) == {0: [praise], 1: []}
    assert teacher.agreeing(review, {"positive", "negative"}, 0.7) == {0: [praise], 1: [hint]}
    assert teacher.agreeing(review, {"negative"}, 0.7) == {1: [hint]}  # it is sure of the first


def test_the_held_out_industries_are_only_tested_on(recipe, corpora):
    [file] = corpora.rglob("fabsa_dataset.csv")
    with file.open(encoding="utf-8", newline="") as rows:
        kinds = [
            (row["text"].strip(), row["industry"] in ("Banking", "Travel Booking"))
            for row in csv.DictReader(rows)
        ]
    held, others = ({text for text, own in kinds if own == wanted} for wanted in (True, False))
    texts = {
        split: {review["text"].strip() for review in recipe("data").fabsa(split)}
        for split in ("train", "validation", "test")
    }
    assert texts["train"] and texts["train"] | texts["validation"] <= others
    assert texts["test"] and texts["test"] <= held
