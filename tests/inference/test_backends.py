"""Each runtime against torch. A GPU is only pretended, and so is bf16 where the CPU lacks it."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from processes import python
from transformers import BertConfig, BertModel

import absahub
from absahub.contract.subject import Subject
from absahub.inference import backends, compiled
from absahub.inference.backends import BACKENDS, autocast_states, choose_backend, runtime_of
from absahub.inference.compiled import CompiledEncoder
from absahub.inference.devices import CPU
from absahub.inference.pipelines import pipeline_for
from absahub.modeling import get_method, list_methods
from absahub.modeling.encoder import torch_states

pytestmark = pytest.mark.skipif(not compiled.find_spec("openvino"), reason="OpenVINO is for x86")

IDS = torch.tensor([[1, 7, 8, 9, 2], [1, 5, 2, 0, 0]])
MASK = IDS > 0
TEXTS = ["The pasta was wonderful, but the waiter was rude.", "Cold soup.", "We waited an hour!"]


def bert(width=16):
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "intermediate_size": 24, "vocab_size": 20}
    config = BertConfig(num_hidden_layers=2, num_attention_heads=2, initializer_range=0.3, **sizes)
    return BertModel(config).eval()


@torch.no_grad()
def gap(run, encoder, kept=1):
    states = (torch.stack(f(encoder, IDS, MASK, IDS % 2, kept)) for f in (run, torch_states))
    return float(torch.sub(*states)[:, MASK].abs().max())


ENCODER_METHODS = [m.id for m in list_methods() if "encoder" in m.model.setting_types()]


@pytest.mark.parametrize(
    ("id", "family", "settings"),
    [(id, "bert", {}) for id in ENCODER_METHODS]
    + [("opinion-slots", "roberta", {"tuned_layers": n, "mixed_layers": 3}) for n in (0, 1, 2)],
)
def test_every_encoder_method_keeps_its_scores(id, family, settings, tmp_path):
    subject = Subject(get_method(id), tmp_path, family, **settings)
    model, sentences = subject.new_model(), subject.task.SENTENCES
    expected = subject.outputs(model, sentences)
    pipeline_for(model, BACKENDS["openvino"], CPU)
    torch.testing.assert_close(subject.outputs(model, sentences), expected, atol=1e-4, rtol=1e-4)
    assert model.fast_encoder._request is not None


def test_it_follows_the_weights_as_they_change():
    encoder, run = bert(), CompiledEncoder("f32")
    assert max(gap(run, encoder, kept) for kept in (1, 3, 2)) < 1e-4
    optimizer = torch.optim.AdamW(encoder.parameters(), lr=0.1, fused=True)
    encoder(IDS).last_hidden_state[..., 0].sum().backward()
    optimizer.step()
    assert gap(run, encoder, kept=3) < 1e-4
    encoder.load_state_dict(bert().state_dict())
    assert gap(run, encoder, kept=3) < 1e-4
    assert gap(run, encoder.double()) == 0
    with torch.inference_mode():
        assert gap(run, bert()) < 1e-4


def test_an_altered_layer_is_left_to_torch():
    encoder = bert()
    encoder.encoder.layer[-1].output.register_forward_hook(lambda _, __, output: -output)
    assert gap(CompiledEncoder("f32"), encoder) == 0


def test_it_serves_threads_and_can_be_sent_to_another_process():
    encoder, run = bert(), CompiledEncoder("f32")
    with ThreadPoolExecutor(4) as threads:
        assert max(threads.map(lambda _: gap(run, encoder), range(12))) < 1e-4
    assert gap(pickle.loads(pickle.dumps(run)), copy.deepcopy(encoder)) < 1e-4


def test_half_precision_on_a_gpu_gives_close_floats():
    assert 0 < gap(autocast_states, bert()) < 0.05


@pytest.mark.parametrize(
    ("holds_in_half", "device", "bf16", "width", "expected"),
    [
        (True, "cpu", True, 256, "half"),
        (True, "cpu", False, 256, "openvino"),
        (False, "cpu", True, 256, "openvino"),
        (False, "cpu", True, 16, "torch"),
        (True, "cuda", False, 256, "half on a GPU"),
        (False, "cuda", True, 256, "torch"),
    ],
)
def test_auto_takes_16_bits_only_where_the_model_allows_it(
    holds_in_half, device, bf16, width, expected, monkeypatch
):
    monkeypatch.setattr(backends, "has_native_bf16", lambda: bf16)
    encoder, config = bert(width), SimpleNamespace(half_precision=holds_in_half)
    model = SimpleNamespace(encoder=encoder, config=config, modules=encoder.modules)
    model.has_encoder, model.device, model.fast_encoder = True, torch.device(device), None
    choose_backend().install(model)
    assert runtime_of(model) == expected


class Faulty:
    """A request that fails, and from then on hands back its last outputs without a word."""

    def __init__(self, request, loudly):
        self.request, self.loudly = request, loudly

    def infer(self, *_, **__):
        if self.loudly:
            self.loudly = False
            raise MemoryError
        outputs = tuple(tensor.data for tensor in self.request.output_tensors)
        return SimpleNamespace(to_tuple=lambda: outputs)


@pytest.mark.parametrize("loudly", [True, False])
def test_a_failed_inference_raises_and_leaves_no_stale_states(loudly):
    encoder, run = bert(), CompiledEncoder("f32")
    with torch.no_grad():
        run(encoder, IDS.flip(0), MASK.flip(0), None, 1)
    run._request = Faulty(run._request, loudly)
    with pytest.raises(MemoryError if loudly else RuntimeError):
        gap(run, encoder)
    assert gap(run, encoder) < 1e-4


def test_a_ready_model_finds_the_same_by_default_and_in_any_batch():
    def unscored(found):
        return [[{**opinion, "score": None} for opinion in opinions] for opinions in found]

    fast, plain = (absahub.pipeline("ready-small", runtime=name) for name in ("auto", "torch"))
    assert unscored(fast(TEXTS)) == unscored(map(fast, TEXTS)) == unscored(plain(TEXTS))
    once, again = fast([TEXTS[1], f"Hello. {TEXTS[1]}"])
    assert [found[-1]["target"][0]["start"] for found in (once, again)] == [5, 12]


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("bert", ["--runtime", "openvin"], "Did you mean 'openvino'"),
        ("bert", ["--runtime", "torch", "--int8"], "Leave one out"),
        ("bert", ["--runtime", "half"], "needs a GPU, or a CPU with"),
        ("modernbert", ["--runtime", "openvino"], "families, not modernbert"),
    ],
)
def test_what_cannot_run_is_refused(family, options, message, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "has_native_bf16", lambda: False)
    Subject(get_method("bert-spc"), tmp_path, family).new_model().save_pretrained(tmp_path / "m")
    (tmp_path / "rows.csv").write_text("text,aspect\nGood soup,soup\n")
    for command in (["predict"], ["analyze", "--aspects", "soup", "--output-dir", tmp_path / "o"]):
        arguments = [tmp_path / "m", tmp_path / "rows.csv", "--device", "cpu", *options]
        status, _, errors = cli(*command, *arguments)
        assert (status, message in errors) == (2, True), errors


def test_telemetry_is_never_loaded():
    code = (
        "import sys\n"
        "from absahub.inference.openvino_graph import import_openvino\n"
        "import_openvino().Core()\n"
        "print([name for name in sys.modules if name.startswith('openvino_telemetry')])"
    )
    assert python("-c", code).stdout == "[]\n"
