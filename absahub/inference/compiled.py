"""An encoder whose layers run in OpenVINO. Its embeddings, and the weights, stay in torch."""

import logging
from importlib.util import find_spec
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from absahub.inference.openvino_graph import compile_layers
from absahub.modeling.encoder import BERT_LIKE, torch_states

_IGNORED = -1e9  # attention's score for padding
_PADDED_TO = 16  # tokens; attention then rounds a sentence alike, however long its batch mates are
_PROBE_TOKENS = 8
_LEAST_COSINE = 0.99

logger = logging.getLogger(__name__)


def unsupported_reason(encoder: Any) -> str | None:
    """Why OpenVINO cannot run this encoder, if it cannot."""
    config = encoder.config
    if find_spec("openvino") is None:
        return "OpenVINO is not installed, as it is with absahub on x86 processors"
    if config.model_type not in BERT_LIKE:
        return f"it runs encoders of the BERT and RoBERTa families, not {config.model_type}"
    if config.hidden_act != "gelu" or config.is_decoder:
        return "this encoder's layers are not BERT's usual ones"
    if (encoder.device.type, encoder.dtype) != ("cpu", torch.float32):
        return f"it needs float32 weights on a CPU, not {encoder.dtype} on {encoder.device}"
    return None


class CompiledEncoder:
    """A `fast_encoder`. It compiles at its first call, and again when the weights have changed."""

    def __init__(self, precision: str) -> None:
        self.precision = precision
        self._lock = Lock()  # a request serves one thread at a time
        self._stamps: list[tuple[int, int, float]] = []
        self._kept = 0
        self._request: Any = None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.precision,)

    def __call__(
        self, encoder: Any, ids: Tensor, mask: Tensor, types: Tensor | None, kept: int
    ) -> list[Tensor]:
        stamps = list(map(_stamp, encoder.encoder.parameters()))
        with self._lock:
            if stamps != self._stamps or kept > self._kept:
                kept_now = max(kept, self._kept)  # a method may ask for few and many in turn
                self._request = self._compile(encoder, kept_now)
                self._stamps, self._kept = stamps, kept_now
            if self._request is None or not mask.any():
                return torch_states(encoder, ids, mask, types, kept)
            try:
                return _infer(self._request, encoder, ids, mask, types)[-kept:]
            except BaseException:
                # After a failure, a graph may skip its work and return an earlier call's states.
                self._request, self._stamps = None, []
                raise

    def _compile(self, encoder: Any, kept: int) -> Any:
        """None unless it agrees with torch, which a plugin's changes to a layer could prevent."""
        if unsupported_reason(encoder):
            return None
        heads = encoder.config.num_attention_heads
        request = compile_layers(encoder.encoder.layer, heads, kept, self.precision)
        ids = torch.arange(2 * _PROBE_TOKENS).view(2, -1) % encoder.config.vocab_size
        mask = torch.arange(_PROBE_TOKENS) < torch.tensor([[_PROBE_TOKENS], [_PROBE_TOKENS // 2]])
        ours = _infer(request, encoder, ids, mask, None)[-1][mask]
        theirs = torch_states(encoder, ids, mask, None, 1)[-1][mask]
        if torch.cosine_similarity(ours, theirs).mean() > _LEAST_COSINE:
            return request
        logger.warning("OpenVINO does not give this encoder's answers, so torch runs it instead.")
        return None


def _stamp(weight: Tensor) -> tuple[int, int, float]:
    """It changes when the weight does. A fused optimizer leaves the version, but not the values."""
    return weight.data_ptr(), weight.is_inference() or weight._version, weight.ravel()[0].item()


def _infer(
    request: Any, encoder: Any, ids: Tensor, mask: Tensor, types: Tensor | None
) -> list[Tensor]:
    embedded = encoder.embeddings(input_ids=ids, token_type_ids=types)
    padded = pad(mask, (0, -mask.shape[1] % _PADDED_TO))
    row_of_position = (padded.flatten().cumsum(0) - 1).clamp(min=0).view_as(padded)
    real = padded.flatten().nonzero()[:, 0]
    bias = torch.where(padded, 0, _IGNORED)[:, None, None]
    inputs = [
        tensor.numpy() for tensor in (embedded[mask], row_of_position.int(), real.int(), bias)
    ]
    outputs = request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()
    # Short of memory, OpenVINO may leave its last outputs in place without raising.
    if any(len(output) != len(real) or np.isnan(output).any() for output in outputs):
        raise RuntimeError("OpenVINO did not compute the encoder's states. Is memory short?")
    states = [torch.zeros_like(embedded).index_put_((mask,), torch.from_numpy(o)) for o in outputs]
    for output in outputs:
        output.fill(np.nan)  # so that the check above knows them for stale
    return states
