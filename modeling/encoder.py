"""A pretrained Transformer as one part of a model, whatever its family."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from absahub.modeling.base import AbsaConfig, AbsaModel
from absahub.modeling.external.pretrained import (
    BERT_BASE,
    load_encoder,
    load_tokenizer,
    portable_name,
)

BERT_LIKE = ("bert", "camembert", "roberta", "xlm-roberta")  # whose layers we can run one by one


class EncoderConfig(AbsaConfig):
    derived: ClassVar[tuple[str, ...]] = ("encoder_config",)
    sub_configs = {"encoder_config": AutoConfig}

    encoder: str = BERT_BASE
    encoder_config: Any = None

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(self.encoder_config, dict | None):
            described = {"model_type": "bert"} | (self.encoder_config or {})
            self.encoder_config = AutoConfig.for_model(**described)
        super().__post_init__(**kwargs)


def build_encoder(config: EncoderConfig) -> Any:
    """The network without its weights, and without a pooler, which most methods never read."""
    # Else the outer model's "eager" would be handed down, and differ between training and loading.
    encoder = AutoModel.from_config(config.encoder_config, attn_implementation=None)
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    return encoder


def torch_states(
    encoder: Any, ids: Tensor, mask: Tensor, types: Tensor | None, kept: int
) -> list[Tensor]:
    given = {} if types is None else {"token_type_ids": types}
    output = encoder(ids, attention_mask=mask.long(), output_hidden_states=kept > 1, **given)
    return [*(output.hidden_states[-kept:-1] if kept > 1 else ()), output.last_hidden_state]


def encoder_states(
    model: AbsaModel, ids: Tensor, mask: Tensor, types: Tensor | None = None, kept: int = 1
) -> list[Tensor]:
    """The states (B, P, width) of the top `kept` layers. Those of padding mean nothing."""
    learning = model.training or torch.is_grad_enabled()
    run = torch_states if learning or model.fast_encoder is None else model.fast_encoder
    return run(model.encoder, ids, mask.bool(), types, kept)


class PretrainedEncoder:
    """Loads `config.encoder` and describes it in `config`; `copy_into` then fills a new model."""

    def __init__(self, config: EncoderConfig) -> None:
        self.network = load_encoder(config.encoder)
        self.tokenizer = load_tokenizer(config.encoder)
        described = self.network.config.to_dict()
        described.pop("_name_or_path", None)
        config.encoder_config = type(self.network.config)(**described)
        config.encoder = portable_name(config.encoder)

    @property
    def max_tokens(self) -> int:
        # RoBERTa and its kin keep their first two positions for padding.
        positions = getattr(self.network.config, "max_position_embeddings", 514) - 2
        return min(positions, self.tokenizer.model_max_length)

    def copy_into(self, encoder: nn.Module, pooler: nn.Module | None = None) -> None:
        weights = self.network.state_dict()
        encoder.load_state_dict({name: weights[name] for name in encoder.state_dict()})
        if pooler is not None and "pooler.dense.weight" in weights:
            pooler.load_state_dict(self.network.pooler.state_dict())


class Alignment(NamedTuple):
    """Between the words of a text and its tokens, special ones included in the count."""

    first_token: NDArray[np.int64]  # of each word; one that yields no token borrows the next
    word_of_token: NDArray[np.int64]  # of each token up to the first separator; -1 for special ones


def align(encoding: Any, word_starts: list[int]) -> Alignment:
    """`encoding` is a `tokenizers.Encoding` whose first sequence is the text."""
    tokens = [index for index, sequence in enumerate(encoding.sequence_ids) if sequence == 0]
    before = tokens[0] if tokens else 1
    ends = np.array(encoding.offsets[before : before + len(tokens)], np.int64).reshape(-1, 2)[:, 1]
    words = np.searchsorted(word_starts, ends, side="left") - 1
    return Alignment(
        before + np.searchsorted(ends, word_starts, side="right"),
        np.concatenate([np.full(before, -1), words, [-1]]),
    )
