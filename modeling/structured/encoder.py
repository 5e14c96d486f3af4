"""The pretrained encoder under every method: frozen, fine-tuned, or tuned in its top layers."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.masking_utils import create_bidirectional_mask

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel, Count, Size
from absahub.modeling.encoder import BERT_LIKE, EncoderConfig, build_encoder, encoder_states
from absahub.modeling.structured.state_cache import cached_states, weights_hash

MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"

_TOKENS_AT_ONCE = 4096
_LENGTH_STEP = 8


class LayeredEncoderConfig(EncoderConfig):
    derived: ClassVar[tuple[str, ...]] = ("max_tokens", "first_id", "last_id")

    encoder: str = MULTILINGUAL_BERT
    tuned_layers: Size | None = 0  # counted from the top; None is all
    mixed_layers: Count = 1  # the top layers whose states are mixed, with learnt shares
    max_tokens: int = 510  # a longer sentence is read in several windows
    first_id: int = 0  # the special tokens round a window
    last_id: int = 0


class LayeredEncoderModel(AbsaModel):
    """The table of tokens is always frozen: a corpus would move few of its rows."""

    config: LayeredEncoderConfig
    in_one_pass = False  # set by a runtime: prediction need not part frozen layers from tuned ones
    _has_trained = False

    def __init__(self, config: LayeredEncoderConfig) -> None:
        super().__init__(config)
        self.encoder: Any = None
        if config.encoder is None:
            return
        self.encoder = build_encoder(config)
        self.width: int = config.encoder_config.hidden_size
        self.depth: int = config.encoder_config.num_hidden_layers
        tuned = self.depth if config.tuned_layers is None else min(config.tuned_layers, self.depth)
        self.frozen_depth = self.depth - tuned
        if tuned and self.frozen_depth and config.encoder_config.model_type not in BERT_LIKE:
            raise AbsahubError(
                f"tuned_layers={tuned} needs an encoder of the BERT or RoBERTa family, and "
                f"{config.encoder} is not one. Set tuned_layers to none (all of them) or 0."
            )
        self.mixed = min(config.mixed_layers, 1 + (tuned or self.depth))
        self.layer_shares = nn.Parameter(torch.zeros(self.mixed)) if self.mixed > 1 else None

    def _frozen_modules(self) -> list[nn.Module]:
        if self.encoder is None:
            return []
        if self.frozen_depth == 0:
            return [self.encoder.get_input_embeddings()]
        if self.frozen_depth == self.depth:
            return [self.encoder]
        return [self.encoder.embeddings, *self.encoder.encoder.layer[: self.frozen_depth]]

    def frozen_parameters(self) -> list[nn.Parameter]:
        return [weight for module in self._frozen_modules() for weight in module.parameters()]

    def read_tokens(self, input_ids: Tensor) -> Tensor:
        """(B, P), padded with -1 -> (B, P, width), zero on padding"""
        config, real = self.config, input_ids >= 0
        first, last = torch.tensor([config.first_id]), torch.tensor([config.last_id])
        windows = [
            torch.cat([first, part, last])
            for ids in input_ids.cpu()
            for part in ids[ids >= 0].split(config.max_tokens - 2)
        ]
        layers = torch.cat([states[1:-1] for states in self._read_windows(windows)])
        layers = layers.to(self.device, self.dtype)  # (tokens, mixed, width)
        if self.layer_shares is not None:
            layers = layers * self.layer_shares.softmax(0)[:, None]
        states = layers.sum(1)
        return states.new_zeros(*real.shape, self.width).index_put((real,), states)

    def read_words(self, input_ids: Tensor, token_counts: Tensor) -> Tensor:
        """The mean of each word's tokens: (B, T, width)"""
        tokens, counts = self.read_tokens(input_ids), token_counts.clamp(min=0)[..., None]
        ends, position = counts.cumsum(1), torch.arange(tokens.shape[1], device=tokens.device)
        inside = (ends - counts <= position) & (position < ends)  # (B, T, P)
        return (inside / counts.clamp(min=1)).to(tokens.dtype) @ tokens

    def _read_windows(self, windows: list[Tensor]) -> list[Tensor]:
        """Each window's (tokens, mixed, width)."""
        if self.frozen_depth == 0 or (self.in_one_pass and not self.training):
            return self._run(windows, max(map(len, windows)), frozen=False)
        lower = self._frozen_states(windows)
        if self.frozen_depth == self.depth:
            return lower
        states = pad_sequence(lower, batch_first=True)[:, :, 0].to(self.device, self.dtype)
        mask = self._padded(windows, states.shape[1])[1]
        upper = self._through(self.encoder.encoder.layer[self.frozen_depth :], states, mask)
        return _by_window(upper[-self.mixed :], windows)

    def _frozen_states(self, windows: list[Tensor]) -> list[Tensor]:
        # Only training and its validation meet a sentence again, so prediction stores nothing.
        self._has_trained |= self.training
        if not self._has_trained:
            return self._run_frozen(windows)
        count = self.mixed if self.frozen_depth == self.depth else 1
        layers = range(self.frozen_depth + 1)[-count:]
        name = self._frozen_hash + "-bf16" * self._frozen_in_bf16()
        return cached_states(name, layers, windows, self._run_frozen)

    def _frozen_in_bf16(self) -> bool:
        """Only while training in it on a CPU, where it halves a long wait."""
        return self._has_trained and self.device.type == "cpu" and torch.is_autocast_enabled("cpu")

    @cached_property
    def _frozen_hash(self) -> str:
        return weights_hash(self.frozen_parameters())[:16]

    @torch.no_grad()
    def _run_frozen(self, windows: list[Tensor]) -> list[Tensor]:
        """A window's padding depends on itself alone, so that its rounding errors do too.

        Otherwise a run would depend on which earlier run had filled the cache.
        """
        for module in self._frozen_modules():
            module.eval()
        by_length: dict[int, list[int]] = {}
        for index, window in enumerate(windows):
            length = min(len(window) + -len(window) % _LENGTH_STEP, self.config.max_tokens)
            by_length.setdefault(length, []).append(index)
        states: dict[int, Tensor] = {}
        with torch.autocast(self.device.type, enabled=self._frozen_in_bf16()):
            for length, group in by_length.items():
                waiting = iter(group)
                while batch := list(islice(waiting, 1 + _TOKENS_AT_ONCE // length)):
                    read = self._run([windows[index] for index in batch], length, frozen=True)
                    states |= zip(batch, read, strict=True)
        return [states[index] for index in range(len(windows))]

    def _run(self, windows: list[Tensor], length: int, frozen: bool) -> list[Tensor]:
        ids, mask = self._padded(windows, length)
        if frozen and self.frozen_depth < self.depth:
            lower = self.encoder.encoder.layer[: self.frozen_depth]
            return _by_window(
                self._through(lower, self.encoder.embeddings(ids), mask)[-1:], windows
            )
        return _by_window(encoder_states(self, ids, mask, kept=self.mixed), windows)

    def _through(self, layers: nn.ModuleList, states: Tensor, mask: Tensor) -> list[Tensor]:
        """The states before the first layer and after each."""
        attention = create_bidirectional_mask(
            config=self.encoder.config, inputs_embeds=states, attention_mask=mask
        )
        outputs = [states]
        for layer in layers:
            outputs.append(layer(outputs[-1], attention))
        return outputs

    def _padded(self, windows: list[Tensor], length: int) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([*windows, torch.zeros(length)], True, -1)[:-1].to(self.device)
        return ids.masked_fill(ids < 0, self.encoder.config.pad_token_id or 0), (ids >= 0).long()


def _by_window(layers: Sequence[Tensor], windows: list[Tensor]) -> list[Tensor]:
    rows = torch.stack(list(layers), 2).unbind()
    return [row[: len(window)] for row, window in zip(rows, windows, strict=True)]
