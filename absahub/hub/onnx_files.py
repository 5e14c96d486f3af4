"""A model of opinions as one ONNX graph, with what a program needs to feed it and to read it."""

import json
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from absahub.errors import AbsahubError
from absahub.modeling.encoder import BERT_LIKE
from absahub.modeling.structured.pairs.model import PairedSlots
from absahub.modeling.structured.processor import MAX_WORD_TOKENS
from absahub.modeling.structured.slots import PROSE_RULES
from absahub.store.checkpoints import ONNX_FILES
from absahub.store.formats import ONNX
from absahub.text.words import WORD_PATTERN

_AXES = {
    "input_ids": {0: "tokens"},
    "piece_counts": {0: "words"},
    "filled": {0: "places", 1: "places"},
    "polarity": {0: "places", 1: "places"},
    "holder": {0: "places"},
    "ends": {0: "places"},
    "aspect": {0: "places"},
    "category": {0: "places"},
}


class _Sentence(nn.Module):
    """The model on one sentence. With no padding, no step depends on a tensor's values."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, token_counts: Tensor) -> tuple[Tensor, ...]:
        model = self.model
        layers = [model.encoder.embeddings(input_ids[None])]
        for layer in model.encoder.encoder.layer:
            layers.append(layer(layers[-1]))
        mixed = torch.stack(layers[-model.mixed :], -1)[:, 1:-1]
        if model.layer_shares is not None:
            mixed = mixed * model.layer_shares.softmax(0)
        counts, position = token_counts[:, None], torch.arange(mixed.shape[1])
        inside = (counts.cumsum(0) - counts <= position) & (position < counts.cumsum(0))
        words = (inside.float() / counts) @ mixed.sum(-1)
        states = words = (words - model.feature_mean) / model.feature_std
        for ahead, back in (lstm.layers[0] for lstm in model.lstm.layers):
            states = torch.cat([ahead.rnn(states)[0], back.rnn(states.flip(1))[0].flip(1)], -1)
        scores, _ = model.pairs(states, words, token_counts[None] > 0)
        return (
            scores.filled[0].sigmoid(),
            scores.polarity[0].softmax(-1),
            scores.holder[0].argmax(1),
            scores.ends[0].argmax(1),
            scores.aspect[0],
            *([scores.category[0]] if model.config.categories else []),
        )


def write_onnx(model: Any, folder: Path) -> dict[str, bytes | Path]:
    """Each file's content, or its path in `folder`."""
    _check(model)
    graph_file, settings_file, tokenizer_file = ONNX_FILES
    config, processor = model.config, model.processor
    names = [name for name in _AXES if name != "category" or config.categories]
    example = torch.tensor([config.first_id, 5, 6, 7, 8, config.last_id]), torch.tensor([1, 2, 1])
    with warnings.catch_warnings(action="ignore"), torch.no_grad():  # on tracing, for developers
        torch.onnx.export(
            _Sentence(model).eval(),
            example,
            folder / graph_file,
            input_names=names[:2],
            output_names=names[2:],
            dynamic_axes={name: _AXES[name] for name in names},
            opset_version=18,
            dynamo=False,
        )
    settings = {
        "format_version": ONNX.version,
        "word_pattern": WORD_PATTERN,
        "max_word_pieces": MAX_WORD_TOKENS,
        "unknown_id": processor.tokenizer.unk_token_id,
        **{name: getattr(config, name) for name in ("first_id", "last_id")},
        "max_pieces": config.max_tokens,
        **{name: getattr(processor, name) for name in ("polarities", "threshold", "calibration")},
        "categories": config.categories,
        "holders": config.finds_holders,
        "requests": config.finds_requests,
        "normalizes": processor.normalizes,
        "prose": processor.as_prose and PROSE_RULES,
    }
    tokenizer = Tokenizer.from_str(processor.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return {
        **{file.name: file for file in folder.iterdir()},  # past 2 GB, weights get their own files
        settings_file: json.dumps(settings, indent=1).encode(),
        tokenizer_file: tokenizer.to_str().encode(),
    }


def _check(model: Any) -> None:
    if not isinstance(model, PairedSlots):
        raise AbsahubError(
            f"This {model.method.id} model cannot be written as ONNX: only a ready model can, or "
            "another opinion-slots model in the paired layout. Leave out --onnx."
        )
    if (family := model.encoder.config.model_type) not in BERT_LIKE:
        raise AbsahubError(
            f"ONNX needs an encoder of the BERT or RoBERTa family, not {family}. Leave out --onnx."
        )
    if find_spec("onnx") is None:
        raise AbsahubError(
            "onnx is not installed. In absahub's repository, run `pip install '.[onnx]'`."
        )
