"""The choice of device. A GPU is only pretended, so nothing here runs on one."""

import pytest
import torch

import absahub
from absahub import AbsahubError
from absahub.contract.subject import Subject
from absahub.inference.devices import choose_device, repeatable
from absahub.inference.processes import join_processes, make_accelerator
from absahub.modeling import get_method


def pretend(monkeypatch, gpu):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: gpu)
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2 if gpu else 0)


@pytest.fixture
def two_gpus(monkeypatch):
    pretend(monkeypatch, torch.device("cuda"))


@pytest.fixture
def no_gpu(monkeypatch):
    pretend(monkeypatch, None)


@pytest.mark.parametrize("asked", [None, "auto", "cpu", "CPU", torch.device("cpu"), 0, -1])
def test_without_a_gpu_the_cpu_is_taken(no_gpu, asked):
    assert choose_device(asked) == torch.device("cpu")


@pytest.mark.parametrize(
    ("asked", "taken"),
    [(None, "cuda"), ("cpu", "cpu"), ("cuda:1", "cuda:1"), (1, "cuda:1"), (-1, "cpu")],
)
def test_with_gpus_the_one_asked_for_is_taken(two_gpus, asked, taken):
    assert choose_device(asked) == torch.device(taken)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [("cuda:2", "finds no cuda:2"), ("mps", "finds no mps"), ("gpu", "no device of that name")],
)
def test_a_wrong_device_is_refused_with_those_there_are(two_gpus, asked, cause):
    with pytest.raises(AbsahubError, match=f"{cause}.*auto, cpu, cuda, cuda:0, cuda:1"):
        choose_device(asked)


@pytest.mark.parametrize(
    "command",
    [
        "train --model lstm --dataset sample-cafes --output-dir out",
        "benchmark --models lstm --datasets sample-cafes --output-dir out",
        "evaluate {} --dataset sample-cafes --output-dir out",
        "predict {} rows.csv --output out.csv",
        "analyze {} rows.csv --aspects soup --output-dir out",
        "demo --checkpoint {}",
    ],
)
def test_each_command_refuses_an_absent_device_and_writes_nothing(
    cli, no_gpu, checkpoint, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("text,aspect\nGood soup,soup\n")
    status, _, errors = cli(*[w.format(checkpoint) for w in command.split()], "--device", "cuda")
    assert (status, "finds no cuda" in errors) == (2, True)
    assert [file.name for file in tmp_path.iterdir()] == ["rows.csv"]


def test_each_call_gets_its_own_device(two_gpus, monkeypatch):
    monkeypatch.setattr("accelerate.state.check_cuda_p2p_ib_support", lambda: True)
    assert join_processes("cuda:1").device == torch.device("cuda:1")
    assert make_accelerator("cpu").device == torch.device("cpu")
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    assert join_processes().device == torch.device("cpu")


@pytest.mark.skipif("x86" not in torch.backends.quantized.supported_engines, reason="needs x86")
def test_int8_takes_the_cpu_beside_a_gpu(tmp_path, monkeypatch):
    Subject(get_method("bert-spc"), tmp_path).model.save_pretrained(tmp_path / "model")
    (tmp_path / "rows.csv").write_text("text,aspect\nGood soup,soup\n")
    pretend(monkeypatch, torch.device("cuda"))
    assert absahub.pipeline(tmp_path / "model", int8=True).device == torch.device("cpu")
    assert absahub.predict(tmp_path / "model", tmp_path / "rows.csv", int8=True) == {"ok": 1}
    with pytest.raises(AbsahubError, match="int8 runs only on a CPU"):
        absahub.pipeline(tmp_path / "model", int8=True, device="cuda")


def test_algorithms_are_deterministic_on_a_gpu_and_only_for_the_run(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with repeatable(torch.device("cuda")):
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()


class WithoutDoubles(torch.Tensor):
    """As on Apple's MPS."""

    def double(self):
        raise TypeError("no float64 here")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


@pytest.mark.parametrize("id", ["lstm", "aspect-tagger", "biaffine", "racl", "opinion-slots"])
def test_no_double_is_asked_of_the_device(id, tmp_path):
    subject = Subject(get_method(id), tmp_path)
    model = subject.new_model().eval()
    examples = model.processor.encode(subject.task.SENTENCES)
    batch = model.processor.collate(examples)
    assert torch.float64 not in {tensor.dtype for tensor in batch.values()}
    with torch.no_grad():
        output = model(**batch)
    on_device = {name: tensor.as_subclass(WithoutDoubles) for name, tensor in output.items()}
    decode = model.processor.decode
    assert decode(type(output)(**on_device), examples) == decode(output, examples)
