"""The graph parsers' settings, loss and memory. The contract covers their defaults."""

import json
from functools import partial

import pytest
import torch
from interruptions import stopped_at_message
from opinions import opinion, sentence
from torch.testing import assert_close

import absahub
from absahub import AbsahubError
from absahub.contract import shared
from absahub.contract.stand_ins import make_vectors
from absahub.contract.subject import Subject
from absahub.evaluation.data import Data
from absahub.modeling import get_method, load_model
from absahub.modeling.batching import prediction_batches
from absahub.modeling.structured.processor import to_cells, to_table
from absahub.modeling.structured.scorers import valid_cells
from absahub.text.opinion_graphs import edge_labels

TINY = {"encoder": None, "lstm_layers": 1, "lstm_size": 16, "edge_size": 16, "word_size": 16}
TINY |= {"character_size": 4, "dropout": 0, "learning_rate": 0.02, "batch_size": 4}


@pytest.fixture
def subject(tmp_path):
    def make(id, **settings):
        return Subject(get_method(id), tmp_path, **{"lstm_layers": 1, "encoder": None} | settings)

    return make


def parts(model, name):
    return {key.partition(".")[0] for key in model.state_dict() if name in key}


@pytest.mark.parametrize(
    ("id", "settings", "gated", "second_order"),
    [
        ("biaffine", {"second_order": True}, set(), True),
        ("sfa", {"activation": "softmax"}, {"edges", "labels"}, False),
        ("sfa", {"first_order_gates": False}, set(), False),
        ("sfa2o", {"gating": "odds"}, {"edges", "labels", "mean_field"}, True),
        ("sfa2o", {"activation": "softmax-scaled"}, {"edges", "labels", "mean_field"}, True),
        ("sfa2o", {"first_order_gates": False}, {"mean_field"}, True),
        ("sfa2o", {"second_order_gates": False}, {"edges", "labels"}, True),
        ("sfa2o", {"first_order_gates": False, "second_order_gates": False}, set(), True),
    ],
)
def test_ablations(subject, id, settings, gated, second_order):
    subject = subject(id, **settings)
    assert parts(subject.model, ".gate.") == gated
    assert bool(parts(subject.model, "mean_field")) == second_order
    shared.ignores_padding(subject)
    shared.trains_every_parameter(subject)


@pytest.mark.parametrize(("gating", "probability"), [("logit", 0.5), ("odds", 0.0)])
def test_closed_gates_rule_out_edges_only_if_they_multiply_the_odds(subject, gating, probability):
    model = subject("sfa", gating=gating).model
    model.edges.score.heads[0].gate.attention.bias.data.fill_(-200)
    output = model(**model.processor(sentence("cold soup", opinion([], [1], [0]))))
    edges = to_table(output.logits[0], 3)[[0, 0, 1, 2], [1, 2, 2, 1], 0]
    assert_close(edges.sigmoid(), torch.full([4], probability))
    output.loss.backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_a_parser_with_gated_odds_learns_and_is_saved_as_such(subject):
    subject = subject("sfa", gating="odds")
    shared.overfits(subject)
    shared.survives_save_and_load(subject)


def test_a_head_final_parser_learns_and_is_saved_as_such(subject):
    subject = subject("biaffine", encoding="head-final", decoding="reference")
    shared.overfits(subject)
    subject.model.processor.save_pretrained(subject.folder / "processor")
    loaded = type(subject.model.processor).from_pretrained(subject.folder / "processor")
    labels = loaded(sentence("very cold soup", opinion([], [2], [0, 1], "negative")))["labels"]
    assert sorted(labels[0].tolist()) == [[0, 2, 2], [2, 1, 2], [2, 3, 1]]
    assert loaded.decoding == "reference"


def test_vectors_give_a_word_that_training_never_saw(subject, tmp_path):
    vectors = make_vectors(tmp_path / "vectors.txt")
    subject = subject("biaffine", vectors=vectors, parser=None, character_size=0)
    assert subject.model.config.features == ["words", "vectors"]
    shared.survives_save_and_load(subject)
    known, unknown, other = (
        subject.outputs(subject.model, [{"text": word}])[0] for word in ("rude", "xyz", "qq")
    )
    assert torch.equal(unknown, other) and not torch.equal(known, unknown)


@pytest.mark.parametrize("weight", [1.0, 3.0])
@pytest.mark.parametrize(
    ("settings", "share", "cells", "edges"),
    [({}, 0.025, 32 * 7, 32 * 3), ({"loss_divisor": "batch", "label_share": 0.1}, 0.1, 5, 2)],
)
def test_the_loss(subject, weight, settings, share, cells, edges):
    model = subject("biaffine", **settings).model
    model.config.update({"edge_weight": weight, "mean_cells": 7.0, "mean_edges": 3.0})
    batch = [sentence("cold soup", opinion([], [1], [0], "negative")), sentence("table")]
    output = model(**model.processor(batch))
    first, second = to_table(output.logits[0], 3), to_table(output.logits[1], 2)
    present = [first[0, 1, 0].sigmoid(), first[1, 2, 0].sigmoid()]
    absent = [1 - cell[0].sigmoid() for cell in (first[0, 2], first[2, 1], second[0, 1])]
    labels = [first[0, 1, 1:].softmax(0)[2], first[1, 2, 1:].softmax(0)[1]]
    of_present, of_absent, of_labels = (-torch.stack(p).log() for p in (present, absent, labels))
    of_edges = (weight * of_present.sum() + of_absent.sum()) / cells
    assert_close(output.loss, (1 - share) * of_edges + share * of_labels.sum() / edges)


def test_a_sentence_weighs_the_same_in_any_batch(subject):
    model = subject("biaffine").model
    short = sentence("cold soup", opinion([], [1], [0], "negative"))
    long = sentence("the soup " * 15, opinion([], [0, 1], [4, 5, 6]))
    losses = [model(**model.processor(batch)).loss for batch in ([short], [long], [short, long])]
    assert_close(losses[0] + losses[1], losses[2])


def test_the_divisors_of_the_loss_are_means_of_the_training_sentences(subject):
    sentences = [sentence("a b c", opinion([], [1], [0, 2])), sentence("a")]
    config = subject("biaffine").new_model(sentences=sentences).config
    assert (config.mean_cells, config.mean_edges) == ((9 + 1) / 2, 3 / 2)


@pytest.mark.parametrize(
    ("threshold", "targets"), [(0.3, [[0, 9]]), (None, [[0, 4]]), (0.7, [[]]), (0.9, [])]
)
def test_an_edge_is_kept_above_the_threshold(subject, threshold, targets):
    model = subject("biaffine", threshold=threshold).new_model()
    assert bool(model.thresholds) == (threshold is None)
    names = edge_labels(model.config.label_names)
    table = torch.zeros(1, 4, 4, 1 + len(names))
    table[..., 0] = -9.0 * valid_cells(torch.ones(1, 4, dtype=torch.bool))
    edges = {(0, 3): (0.8, "exp-negative"), (3, 1): (0.6, "targ"), (1, 2): (0.4, "targ")}
    for (head, dependent), (probability, label) in edges.items():
        table[0, head, dependent, 0] = torch.tensor(probability).logit()
        table[0, head, dependent, 1 + names.index(label)] = 9
    examples = model.processor.encode([{"text": "leek soup cold"}])
    [found] = model.processor.decode({"logits": to_cells(table)}, examples)
    assert [[s[end] for s in o["target"] for end in ("start", "end")] for o in found] == targets


def test_the_saved_threshold_is_the_best_for_the_kept_epoch(tmp_path):
    result = absahub.train("biaffine", "sample-cafes", tmp_path, settings=TINY | {"epochs": 7})
    model, data = load_model(tmp_path), Data.load("sample-cafes", "structured", None)
    saved, sentences = model.processor.threshold, data.splits["validation"]
    scores = {}
    for threshold in model.thresholds:
        model.set_threshold(threshold)
        predicted = model.predict(model.processor.encode(sentences))
        metrics = data.task.score(sentences, predicted, model.config).metrics
        scores[threshold] = metrics["sf1"]
    assert scores[saved] == max(scores.values()) == pytest.approx(result.validation_metrics["sf1"])
    assert len(set(scores.values())) > 1
    assert result.details["features"] == ["words", "characters"]  # so it needs no tagger


def test_a_run_keeps_the_defaults_of_the_release_that_began_it(tmp_path):
    train = partial(absahub.train, "biaffine", "sample-cafes", resume=True)
    own = TINY | {"epochs": 2}
    added = {"loss_divisor": "batch", "label_share": 0.1, "choose_threshold": False}
    earlier = added | {"beta2": 0.9, "lstm_layers": 3} | own
    unbroken = train(tmp_path / "unbroken", settings=earlier)
    with pytest.raises(AbsahubError, match="loss_divisor was batch, now corpus"):
        train(tmp_path / "unbroken", settings=own)  # there, the user chose them

    with stopped_at_message("Epoch"):
        train(tmp_path / "old", settings=earlier)
    file = tmp_path / "old/.training/run.json"
    plan = json.loads(file.read_bytes()) | {"format_version": 1}
    file.write_text(json.dumps({name: plan[name] for name in plan.keys() - added.keys()}))
    with pytest.raises(AbsahubError, match=r"\(beta2 was 0.9, now 0.99\)"):
        train(tmp_path / "old", settings=own | {"beta2": 0.99})
    resumed = train(tmp_path / "old", settings=own)
    assert resumed.settings == unbroken.settings
    assert [e.loss for e in resumed.history] == [e.loss for e in unbroken.history]


@pytest.mark.parametrize(("rated", "unrated", "weight"), [(1, 0, 1), (1, 7, 6), (0, 1, 1)])
def test_rare_edges_weigh_as_if_they_filled_three_cells_in_200(subject, rated, unrated, weight):
    model, text = subject("biaffine").model, "a b c d e f g h i j"  # 100 cells
    two_edges = sentence(text, opinion([], [1], [0]))
    built = type(model).build(model.config, [two_edges] * rated + [sentence(text)] * unrated, None)
    assert built.config.edge_weight == pytest.approx(weight)


def test_edge_share_sets_that_share(subject):
    sentences = [sentence("a b c d e f g h i j", opinion([], [1], [0]))]  # 2 edges in 100 cells
    model = subject("biaffine", edge_share=0.1).new_model(sentences=sentences)
    assert model.config.edge_weight == pytest.approx(5)


def test_second_order_keeps_nothing_cubic_and_batches_few_long_sentences(subject):
    model = subject("sfa2o").new_model().train()
    long = sentence(" ".join(["soup"] * 219), opinion([], [1], [0]))
    examples = model.processor.encode([long] * 32)
    assert max(map(len, prediction_batches(examples, 32, model.fits_in_batch))) == 5
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), lambda t: t):
        model(**model.processor.collate(examples[:1]))
    assert 220**2 <= max(sizes) < 220**3 / 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 4}, "odd number"),
        ({"word_size": 0, "character_size": 0, "parser": None}, "word_size=0"),
    ],
)
def test_impossible_settings_are_refused(subject, settings, message):
    with pytest.raises(AbsahubError, match=message):
        subject("sfa", **settings).new_model()


def test_data_without_opinions_is_refused(subject):
    with pytest.raises(AbsahubError, match="No training sentence has an opinion"):
        subject("biaffine").new_model(sentences=[sentence("a table")])
