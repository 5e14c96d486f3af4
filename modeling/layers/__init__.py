"""The blocks that methods are built from. None lets padding reach a real position.

In shapes, B is the batch, T positions, D features and Q queries. A mask is True where real.
"""

from absahub.modeling.layers.attention import (
    AdditiveAttention,
    Attended,
    BilinearAttention,
    ConcatAttention,
    SelfAttention,
    TanhBilinearAttention,
    attend,
    dot_attention,
)
from absahub.modeling.layers.blocks import Convolution, Gate, GraphConvolution, Highway, Pooler
from absahub.modeling.layers.masking import masked_max, masked_mean, masked_softmax, take
from absahub.modeling.layers.recurrent import Recurrent

__all__ = [
    "AdditiveAttention",
    "Attended",
    "BilinearAttention",
    "ConcatAttention",
    "Convolution",
    "Gate",
    "GraphConvolution",
    "Highway",
    "Pooler",
    "Recurrent",
    "SelfAttention",
    "TanhBilinearAttention",
    "attend",
    "dot_attention",
    "masked_max",
    "masked_mean",
    "masked_softmax",
    "take",
]
