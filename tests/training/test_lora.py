"""LoRA, and going on from within an epoch."""

import pytest
import torch
from processes import two_processes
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
    step, seen, stop_at = trainer.Trainer._train_batch, [], [2.0]

    def watched(self, batch, progress):
        if progress > stop_at[0] and self.accelerator.sync_gradients:
            raise KeyboardInterrupt
        seen.append(progress)
        return step(self, batch, progress)

    def train(name, **options):
        return absahub.train(
            "bert-spc", "sample-cafes", tmp_path / name, settings=settings, **options
        )

    monkeypatch.setattr(trainer.Trainer, "_train_batch", watched)
    unbroken, steps = train("whole"), seen.copy()
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    seen.clear()
    stop_at[0] = 0.7
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    stop_at[0] = 2.0
    resumed = train("broken", resume=True)
    assert seen == steps
    assert [e.loss for e in resumed.history] == [e.loss for e in unbroken.history]
    torch.testing.assert_close(*map(weights, tmp_path.iterdir()), rtol=0, atol=0)


TWO_PROCESSES = """
import sys, absahub
from absahub.training import trainer

folder, vectors = sys.argv[1:]
settings = {"vectors": vectors, "hidden_size": 8, "epochs": 2, "batch_size": 8}
absahub.train("lstm", "sample-cafes", f"{folder}/whole", settings=settings)
trainer.SAVE_SECONDS, step = 0, trainer.Trainer._train_batch

def interrupt(self, batch, progress):
    if progress > 0.7:
        raise KeyboardInterrupt
    return step(self, batch, progress)

trainer.Trainer._train_batch = interrupt
try:
    absahub.train("lstm", "sample-cafes", f"{folder}/broken", settings=settings)
except KeyboardInterrupt:
    trainer.Trainer._train_batch = step
    absahub.train("lstm", "sample-cafes", f"{folder}/broken", settings=settings, resume=True)
    print("resumed")
"""


def test_each_of_two_processes_gets_its_own_generator_back(tiny_encoder, tmp_path):
    (tmp_path / "script.py").write_text(TWO_PROCESSES)
    assert "resumed" in two_processes(tmp_path / "script.py", tmp_path, tiny_encoder).stdout
    ends = weights(tmp_path / "whole"), weights(tmp_path / "broken")
    torch.testing.assert_close(*ends, rtol=0, atol=0)
