"""The graph parsers' settings, loss and memory. The contract covers their defaults."""

import pytest
import torch
from opinions import opinion, sentence
from torch.testing import assert_close

from absahub import AbsahubError
from absahub.contract import shared
from absahub.contract.stand_ins import make_vectors
from absahub.contract.subject import Subject
from absahub.modeling import get_method
from absahub.modeling.batching import prediction_batches
from absahub.modeling.structured.cells import to_table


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
def test_the_loss(subject, weight):
    model = subject("biaffine").model
    model.config.edge_weight = weight
    batch = [sentence("cold soup", opinion([], [1], [0], "negative")), sentence("table")]
    output = model(**model.processor(batch))
    first, second = to_table(output.logits[0], 3), to_table(output.logits[1], 2)
    present = [first[0, 1, 0].sigmoid(), first[1, 2, 0].sigmoid()]
    absent = [1 - cell[0].sigmoid() for cell in (first[0, 2], first[2, 1], second[0, 1])]
    labels = [first[0, 1, 1:].softmax(0)[2], first[1, 2, 1:].softmax(0)[1]]
    of_present, of_absent, of_labels = (-torch.stack(p).log() for p in (present, absent, labels))
    of_edges = (weight * of_present.sum() + of_absent.sum()) / 5
    assert_close(output.loss, 0.9 * of_edges + 0.1 * of_labels.mean())


@pytest.mark.parametrize(("rated", "unrated", "weight"), [(1, 0, 1), (1, 7, 6), (0, 1, 1)])
def test_rare_edges_weigh_as_if_they_filled_three_cells_in_200(subject, rated, unrated, weight):
    model, text = subject("biaffine").model, "a b c d e f g h i j"  # 100 cells
    two_edges = sentence(text, opinion([], [1], [0]))
    built = type(model).build(model.config, [two_edges] * rated + [sentence(text)] * unrated, None)
    assert built.config.edge_weight == pytest.approx(weight)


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
