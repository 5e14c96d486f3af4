"""LoRA, and going on from within an epoch."""

import pytest
import torch
from interruptions import updates
from processes import ROOT, two_processes
from safetensors.torch import load_file

import absahub
from absahub import AbsahubError
from absahub.modeling.external.pretrained import load_encoder
from absahub.training import trainer


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.mark.parametrize("method", ["bert-spc", "aspect-tagger", "opinion-slots"])
def test_the_checkpoint_is_whole_and_differs_by_a_low_rank(method, tiny_encoder, tmp_path):
    settings = {"encoder": tiny_encoder, "lora_rank": 2, "epochs": 1, "learning_rate": 0.01}
    result = absahub.train(method, "sample-cafes", tmp_path, settings=settings)
    pretrained, ranks = load_encoder(str(tiny_encoder)).state_dict(), []
    for name, weight in weights(tmp_path).items():
        if name.startswith("encoder."):
            change = weight - pretrained[name.removeprefix("encoder.")]
            if weight.dim() == 2 and "embeddings" not in name:
                ranks.append(int(torch.linalg.matrix_rank(change, atol=1e-6)))
            else:
                assert not change.any(), name
    assert max(ranks) == 2
    assert absahub.evaluate(tmp_path, "sample-cafes").predictions == result.predictions


def test_a_method_without_an_encoder_refuses_it(tiny_settings, tmp_path):
    with pytest.raises(AbsahubError, match="lstm tunes none"):
        absahub.train("lstm", "sample-cafes", tmp_path, settings=tiny_settings | {"lora_rank": 2})


@pytest.mark.parametrize("more", [{"lora_rank": 2}, {"gradient_accumulation": 2}])
def test_resuming_within_an_epoch_repeats_no_step(more, tiny_encoder, tmp_path, monkeypatch):
    settings = {"encoder": tiny_encoder, "epochs": 2, "batch_size": 8, **more}

    def train(name, **options):
        return absahub.train(
            "bert-spc", "sample-cafes", tmp_path / name, settings=settings, **options
        )

    with updates() as all_rates:
        unbroken = train("whole")
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    with updates(most=len(all_rates) * 7 // 10) as before:
        train("broken")
    with updates() as after:
        resumed = train("broken", resume=True)
    assert before + after == all_rates
    assert [e.loss for e in resumed.history] == [e.loss for e in unbroken.history]
    torch.testing.assert_close(*map(weights, tmp_path.iterdir()), rtol=0, atol=0)


TWO_PROCESSES = """
import sys, absahub
from absahub.training import trainer

folder, vectors, tests = sys.argv[1:]
sys.path.append(tests)
from interruptions import updates

settings = {"vectors": vectors, "hidden_size": 8, "epochs": 2, "batch_size": 8}
with updates() as rates:
    absahub.train("lstm", "sample-cafes", f"{folder}/whole", settings=settings)
trainer.SAVE_SECONDS = 0
with updates(most=len(rates) * 7 // 10):
    absahub.train("lstm", "sample-cafes", f"{folder}/broken", settings=settings)
absahub.train("lstm", "sample-cafes", f"{folder}/broken", settings=settings, resume=True)
print("resumed")
"""


def test_each_of_two_processes_gets_its_own_generator_back(tiny_encoder, tmp_path):
    (tmp_path / "script.py").write_text(TWO_PROCESSES)
    done = two_processes(tmp_path / "script.py", tmp_path, tiny_encoder, ROOT / "tests")
    assert "resumed" in done.stdout
    ends = weights(tmp_path / "whole"), weights(tmp_path / "broken")
    torch.testing.assert_close(*ends, rtol=0, atol=0)
