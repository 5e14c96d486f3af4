import pytest
import torch
from interruptions import stopped_at_message

import absahub
from absahub import AbsahubError
from absahub.inference import devices as precision
from absahub.modeling.layers import Recurrent


@pytest.fixture
def native_bf16(monkeypatch):
    """Says whether the processor has it. One that has not emulates it, with the same result."""
    real = dict(torch.cpu.get_capabilities())

    def pretend(present):
        capabilities = real | {"avx512_bf16": present, "amx_bf16": False}
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)

    return pretend


@pytest.fixture
def train(tiny_encoder, tmp_path):
    def run(folder, preset="cpu", resume=False, **settings):
        settings = {"encoder": tiny_encoder, "epochs": 2} | settings
        options = {"preset": preset, "settings": settings, "resume": resume, "device": "cpu"}
        return absahub.train("bert-spc", "sample-cafes", tmp_path / folder, **options)

    return run


def losses(result):
    return [epoch.loss for epoch in result.history]


def test_the_cpu_preset_takes_native_bf16_and_it_is_the_same_run(train, native_bf16, tmp_path):
    native_bf16(False)
    full = train("full")
    native_bf16(True)
    half, declined = train("half"), train("declined", mixed_precision="no")
    assert [r.hardware.precision for r in (full, half, declined)] == ["fp32", "bf16", "fp32"]
    assert losses(declined) == losses(full) != losses(half)
    assert half.settings == full.settings
    assert train("full", resume=True) == full
    train("last in bf16")
    assert absahub.evaluate(tmp_path / "half", "sample-cafes").hardware.precision == "fp32"


@pytest.mark.parametrize(
    ("cell", "training", "rounded"),
    [("lstm", True, True), ("lstm", False, False), ("gru", True, False)],
)
def test_of_recurrent_layers_only_a_training_lstm_runs_in_bf16(cell, training, rounded):
    torch.manual_seed(0)
    layer = Recurrent(6, 4, cell).train(training)
    inputs, mask = torch.randn(2, 5, 6), torch.arange(5) < torch.tensor([[5], [3]])
    with torch.autocast("cpu"):
        states = layer(inputs, mask)
    states.sum().backward()
    gap = (states - layer(inputs, mask)).abs().max()
    assert bool(gap) == rounded and gap < 0.02


def test_only_that_preset_and_only_an_encoder(train, native_bf16, tiny_settings, tmp_path):
    native_bf16(True)
    assert train("no preset", preset=None).hardware.precision == "fp32"
    sweep = absahub.benchmark(
        ["bert-spc", "lstm"],
        ["sample-cafes"],
        tmp_path,
        preset="cpu",
        settings=tiny_settings | {"encoder": tiny_settings["vectors"]},
        device="cpu",
    )
    assert [result.hardware.precision for result in sweep.results.values()] == ["bf16", "fp32"]


@pytest.mark.parametrize("began_with_bf16", [False, True])
def test_a_stopped_run_keeps_its_precision(train, native_bf16, began_with_bf16):
    native_bf16(began_with_bf16)
    unbroken = train("unbroken")
    with stopped_at_message("Epoch"):
        train("stopped")
    native_bf16(not began_with_bf16)
    resumed = train("stopped", resume=True)
    assert (resumed.hardware, losses(resumed)) == (unbroken.hardware, losses(unbroken))


def test_the_launcher_is_followed_unless_a_setting_says_otherwise(native_bf16, monkeypatch):
    cpu, gpu = torch.device("cpu"), torch.device("cuda")
    native_bf16(True)
    assert precision.choose_precision(None, gpu, fastest=True) == "no"
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    assert precision.choose_precision(None, gpu) == "fp16"
    assert precision.choose_precision("no", gpu) == "no"
    with pytest.raises(AbsahubError, match="fp16 needs a GPU"):
        precision.choose_precision(None, cpu)
