"""The optimizer, its rate over time, the running average of the weights, and LoRA."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from accelerate.utils import set_seed
from torch import nn

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel
from absahub.training.settings import Recipe

LORA_SCALE = 2  # of the product of an adapter's two matrices


def make_optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """An `encoder` learns at `learning_rate`, the rest at `head_learning_rate` if it is set."""
    groups: dict[tuple[Any, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = None if name.startswith("encoder.") else recipe.head_learning_rate
            decay = recipe.weight_decay if parameter.dim() > 1 else 0.0  # not biases and norms
            groups.setdefault((rate or recipe.learning_rate, decay), []).append(parameter)
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe.optimizer]
    return kind(
        [
            {"params": parameters, "lr": rate, "initial_lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ],
        betas=(recipe.beta1, recipe.beta2),
        fused=next(model.parameters()).device.type in ("cpu", "cuda"),
    )


def rate_factor(recipe: Recipe, progress: float, step: int) -> float:
    """`progress` runs from 0 to 1 over all the epochs, whose numbers of batches may differ."""
    factor = recipe.step_decay**step
    if progress < recipe.warmup:
        return factor * progress / recipe.warmup
    if recipe.schedule == "linear":
        return factor * (1 - progress) / (1 - recipe.warmup)
    return factor


class WeightAverage:
    """An exponential moving average of parameters. With a decay of 0 it keeps and does nothing."""

    def __init__(self, parameters: Sequence[nn.Parameter], decay: float) -> None:
        self.decay = decay
        self.parameters = list(parameters) if decay else []
        self.means = [parameter.detach().clone() for parameter in self.parameters]

    @torch.no_grad()
    def update(self, step: int) -> None:
        decay = min(self.decay, step / (step + 9))  # so that the random start is soon forgotten
        for mean, parameter in zip(self.means, self.parameters, strict=True):
            mean.lerp_(parameter, 1 - decay)

    def _swap(self) -> None:
        for mean, parameter in zip(self.means, self.parameters, strict=True):
            held = mean.clone()
            mean.copy_(parameter.data)
            parameter.data.copy_(held)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Lend the model the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()


@contextmanager
def low_rank(model: AbsaModel, rank: int | None, seed: int) -> Iterator[None]:
    """LoRA (Hu et al. 2022): in the block, each tuned linear layer learns through an adapter."""
    if rank is None:
        yield
        return
    from peft import LoraConfig, LoraModel

    modules = model.encoder.named_modules() if model.has_encoder else ()
    tuned = [name for name, m in modules if isinstance(m, nn.Linear) and m.weight.requires_grad]
    if not tuned:
        raise AbsahubError(
            f"lora_rank tunes an encoder, and this {model.method.id} tunes none. Leave it out."
        )
    trainable = [weight for weight in model.encoder.parameters() if weight.requires_grad]
    config = LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=tuned)
    set_seed(seed)
    adapted = LoraModel(model.encoder, config, "default")  # it changes the encoder in place
    yield
    adapted.merge_and_unload()
    for weight in trainable:
        weight.requires_grad_(True)
