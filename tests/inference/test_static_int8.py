"""8-bit integers on fixed grids, against the float map and against torch's ready model."""

import pytest
import torch
from torch import nn

import absahub
from absahub.evaluation.data import Data
from absahub.inference import backends, compiled
from absahub.inference.devices import has_native_bf16, has_native_int8
from absahub.inference.static_int8 import measure_inputs, to_int8


def test_the_ranges_are_of_all_calls_and_only_of_those():
    layers = nn.Sequential(nn.Linear(2, 1))
    calls = torch.tensor([[[1.0, 8], [3, 0]], [[-2, 4], [6, 4]]])
    measured = measure_inputs(layers, lambda: [layers(rows) for rows in calls])
    assert measured["0"].tolist() == [[-2, 0], [6, 8], [2, 4]]
    assert not layers[0]._forward_pre_hooks


def test_a_rounded_map_is_close_and_has_no_bias():
    torch.manual_seed(0)
    linear, inputs = nn.Linear(64, 32), nn.functional.gelu(torch.randn(4000, 64)) * torch.rand(64)
    rounded = to_int8(linear, measure_inputs(linear, lambda: linear(inputs))[""])
    steps = ((inputs - rounded.low) / rounded.step).round()
    assert 0 <= steps.min() < steps.max() <= 255
    error = steps @ (rounded.weight * rounded.scale).T + rounded.bias - linear(inputs)
    assert 0 < error.std() < 0.02 * linear(inputs).std(0).mean()
    assert error.mean(0).abs().max() < 0.2 * error.std()


def test_a_map_with_an_outlying_input_stays_in_floats():
    inputs = torch.tensor([[0.0, 0, 0], [1, 1, 100], [0.5, 0.5, 1]])
    assert to_int8(nn.Linear(3, 2), inputs) is None


@pytest.mark.skipif(
    not (has_native_int8() and compiled.find_spec("openvino")), reason="it needs VNNI"
)
@pytest.mark.parametrize("bf16", sorted({False, has_native_bf16()}))
def test_it_keeps_nearly_all_opinions_and_its_scores_ignore_the_batch(bf16, monkeypatch):
    monkeypatch.setattr(backends, "has_native_bf16", lambda: bf16)
    texts = [s["text"] for s in Data.load("sample-hotels", "aspect", None).splits["test"]][:40]
    texts.append(", and ".join(text.rstrip(".") for text in texts[:6]))
    fast, plain = absahub.pipeline(device="cpu"), absahub.pipeline(runtime="torch")
    found, exact = fast(texts), plain(texts)

    def words(opinions):
        return [opinion | {"score": 0} for opinion in opinions]

    def scores(found):
        return [opinion["score"] for opinions in found for opinion in opinions]

    assert sum(words(a) != words(b) for a, b in zip(found, exact, strict=True)) <= len(texts) / 8
    assert scores(found) != pytest.approx(scores(exact), abs=1e-4)  # so it did run in integers
    assert scores(map(fast, texts)) == pytest.approx(scores(found), abs=1e-5)
