"""The layers of a BERT-like encoder as an OpenVINO graph. N is the real tokens of a whole batch.

The graph is built round the model's own weights in a moment, so there is no converted file to
cache or to go stale. Only attention sees the padding, which a traced graph would multiply too.
"""

import sys
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_TELEMETRY = "openvino_telemetry"
_CACHED_KERNELS = 100  # by default it keeps thousands, some 2 MB for each new shape of input


@cache
def import_openvino() -> Any:
    """Importing it reports to Intel, unless its telemetry package seems to be missing."""
    modules: dict[str, Any] = sys.modules
    if _TELEMETRY in modules:
        return import_module("openvino")
    modules[_TELEMETRY] = None
    try:
        return import_module("openvino")
    finally:
        del modules[_TELEMETRY]


def compile_layers(layers: Any, heads: int, kept: int, precision: str) -> Any:
    """A request that gives the top `kept` states (N, width), from the inputs of `_Graph`."""
    openvino = import_openvino()
    graph = _Graph(heads, layers[0].output.dense.out_features)
    states = [graph.embedded]
    for layer in layers:
        states.append(graph.layer(layer, states[-1]))
    outputs = [state.output(0) for state in states[-kept:]]
    model = openvino.Model(outputs, [graph.embedded, graph.row_of_position, graph.real, graph.bias])
    options = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_CPU_PINNING": False,  # several jobs would all take the first cores
        "CPU_RUNTIME_CACHE_CAPACITY": _CACHED_KERNELS,
    }
    return openvino.Core().compile_model(model, "CPU", options).create_infer_request()


def _integers(*values: int) -> np.ndarray:
    return np.array(values, np.int32)


class _Graph:
    def __init__(self, heads: int, width: int) -> None:
        self.ops = ops = import_openvino().opset13
        self.heads, self.width = heads, width
        self.embedded = ops.parameter([-1, width], np.float32)
        self.row_of_position = ops.parameter([-1, -1], np.int32)  # (B, P): into the N rows
        self.real = ops.parameter([-1], np.int32)  # (N,): each row's position among the B * P
        self.bias = ops.parameter([-1, 1, 1, -1], np.float32)  # added to attention's scores

    def layer(self, layer: Any, states: Any) -> Any:
        states = self._added(
            layer.attention.output, self._attend(layer.attention.self, states), states
        )
        inner = self.ops.gelu(self._linear(layer.intermediate.dense, states), "erf")
        return self._added(layer.output, inner, states)

    def _attend(self, attention: Any, states: Any) -> Any:
        ops, by_head = self.ops, _integers(0, 2, 1, 3)

        def padded(linear: nn.Linear) -> Any:
            rows = ops.gather(self._linear(linear, states), self.row_of_position, 0)
            shape = _integers(0, 0, self.heads, self.width // self.heads)
            return ops.transpose(ops.reshape(rows, shape, True), by_head)

        projected = map(padded, (attention.query, attention.key, attention.value))
        mixed = ops.transpose(ops.scaled_dot_product_attention(*projected, self.bias), by_head)
        return ops.gather(ops.reshape(mixed, _integers(-1, self.width), False), self.real, 0)

    def _added(self, block: Any, inputs: Any, residual: Any) -> Any:
        ops, norm = self.ops, block.LayerNorm
        total = ops.add(self._linear(block.dense, inputs), residual)
        normal = ops.mvn(total, _integers(1), True, norm.eps, "inside_sqrt")
        return ops.add(ops.multiply(normal, self._rows(norm.weight)), self._rows(norm.bias))

    def _linear(self, linear: nn.Linear, inputs: Any) -> Any:
        product = self.ops.matmul(inputs, self._rows(linear.weight), False, True)
        return self.ops.add(product, self._rows(linear.bias))

    def _rows(self, weight: Tensor) -> Any:
        shared = torch.atleast_2d(weight.detach()).contiguous().numpy()
        return self.ops.constant(shared, shared_memory=True)
