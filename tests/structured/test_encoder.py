"""The encoder under every method: its windows, its frozen part and that part's cache."""

import pytest
import torch
from torch.testing import assert_close

from absahub import AbsahubError
from absahub.contract.subject import Subject
from absahub.modeling import get_method
from absahub.modeling.external.pretrained import load_encoder
from absahub.modeling.structured.encoder import LayeredEncoderModel

SENTENCES = [{"text": "the soup was yummy"}, {"text": "cold bread"}]


@pytest.fixture
def subject(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSAHUB_CACHE", str(tmp_path / "cache"))
    return lambda **settings: Subject(get_method("opinion-slots"), tmp_path, **settings)


def read(model, sentences):
    return model.read_words(**model.processor(sentences))


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("tuned_layers", [0, 1, None])
def test_a_word_is_the_mean_of_its_tokens_in_the_top_layers(subject, family, tuned_layers):
    subject = subject(family=family, tuned_layers=tuned_layers, mixed_layers=2)
    model = subject.new_model()
    text = model.processor.tokenizer(SENTENCES[0]["text"], return_tensors="pt")
    layers = load_encoder(subject.settings.model["encoder"])(**text, output_hidden_states=True)
    tokens = sum(layers.hidden_states[-2:])[0, 1:-1] / 2
    expected = torch.cat([tokens[:3], tokens[3:].mean(0, keepdim=True)])  # y ##u ##m ##m ##y
    for training in (False, True, True):  # without the cache, filling it, and from it
        assert_close(read(model.train(training), SENTENCES)[0], expected, atol=1e-5, rtol=0)


def test_a_long_sentence_is_read_in_windows(subject):
    model = subject(tuned_layers=1).new_model().eval()
    first, second = "cold soup " * ((model.config.max_tokens - 2) // 2), "kind staff"
    apart = [read(model, [{"text": text}]) for text in (first, second)]
    assert_close(read(model, [{"text": first + second}]), torch.cat(apart, 1), atol=1e-5, rtol=0)


def test_frozen_states_are_computed_once_for_each_encoder(subject, monkeypatch):
    subject = subject(tuned_layers=1)
    first, second, other = (subject.new_model() for _ in range(3))
    computed, compute = [], LayeredEncoderModel._run_frozen
    monkeypatch.setattr(
        LayeredEncoderModel,
        "_run_frozen",
        lambda self, windows: computed.extend(windows) or compute(self, windows),
    )
    for model in (first, second):
        read(model.train(), SENTENCES)
        read(model.eval(), SENTENCES[::-1])
    assert len(computed) == 2

    other.encoder.embeddings.word_embeddings.weight.data += 1
    read(other.train(), SENTENCES)
    assert len(computed) == 4


def test_states_of_training_in_bf16_never_reach_a_score_in_fp32(subject):
    subject = subject(tuned_layers=0)
    model, untrained = subject.new_model(), subject.new_model().eval()
    ids = model.processor(SENTENCES)["input_ids"]
    model.train()
    with torch.autocast("cpu"):
        rounded = model.read_tokens(ids)
    model.eval()
    assert torch.equal(model.read_tokens(ids), untrained.read_tokens(ids))
    assert 0 < (rounded - model.read_tokens(ids)).abs().max() < 0.1


def test_prediction_leaves_no_trace_of_the_text(subject, tmp_path):
    read(subject(tuned_layers=0).new_model().eval(), SENTENCES)
    assert not list(tmp_path.glob("cache/states/*"))


def test_a_damaged_cache_is_built_again(subject, tmp_path, caplog):
    model = subject(tuned_layers=0).new_model().train()
    torch.manual_seed(0)
    before = read(model, SENTENCES)
    [file] = tmp_path.glob("cache/states/*/*")
    file.write_bytes(b"not a database" * 100)
    torch.manual_seed(0)
    assert_close(read(model, SENTENCES), before)
    assert f"{file} is damaged" in caplog.text


def test_only_the_top_layers_are_tuned(subject):
    encoder = subject(tuned_layers=1).new_model().encoder
    tuned = {name for name, weight in encoder.named_parameters() if weight.requires_grad}
    assert tuned == {name for name in encoder.state_dict() if name.startswith("encoder.layer.1.")}


def test_an_encoder_that_cannot_be_tuned_in_part_is_refused(subject):
    with pytest.raises(AbsahubError, match="Set tuned_layers to none"):
        subject(family="modernbert", tuned_layers=1).new_model()
