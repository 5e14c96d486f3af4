"""LoRA (Hu et al. 2022): the encoder learns low-rank changes, which are then merged into it."""

from collections.abc import Iterator
from contextlib import contextmanager

from accelerate.utils import set_seed
from torch import nn

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel

SCALE = 2  # of the product of an adapter's two matrices


@contextmanager
def low_rank(model: AbsaModel, rank: int | None, seed: int) -> Iterator[None]:
    """Within the block, each linear map that would be tuned is frozen, and has an adapter."""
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
    config = LoraConfig(r=rank, lora_alpha=SCALE * rank, target_modules=tuned)
    set_seed(seed)
    adapted = LoraModel(model.encoder, config, "default")  # it changes the encoder in place
    yield
    adapted.merge_and_unload()
    for weight in trainable:
        weight.requires_grad_(True)
