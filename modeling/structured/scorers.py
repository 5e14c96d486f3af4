"""Scores for edges and for pairs of edges. N counts the root and the words.

The paper on Sparse Fuzzy Attention could be read only without its equations, so those here are
reconstructed from its prose.
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn

from absahub.modeling.layers import masked_softmax

Activation = Literal["sigmoid", "softmax", "softmax-scaled"]
Gating = Literal["logit", "odds"]


class Biaffine(nn.Module):
    """[head; 1] W [dependent; 1] for each class: (B, N, size) twice -> (B, N, N, classes)"""

    def __init__(self, size: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(classes, size + 1, size + 1))

    def forward(self, heads: Tensor, dependents: Tensor, mask: Tensor) -> Tensor:
        heads, dependents = (nn.functional.pad(v, (0, 1), value=1) for v in (heads, dependents))
        turned = torch.einsum("bid,kde->bike", heads, self.weight)
        return torch.einsum("bike,bje->bijk", turned, dependents)


class SparseFuzzyGate(nn.Module):
    """How much each position matters: (B, N, size), (B, N) -> (B, N, 1)

    Sparse: a position keeps only its strongest attention head. Fuzzy: it then takes the mean over
    the real positions in a window round it.
    """

    def __init__(self, size: int, heads: int, window: int, activation: Activation) -> None:
        super().__init__()
        self.window, self.activation = window, activation
        self.attention = nn.Linear(size, heads, bias=activation == "sigmoid")  # softmax cancels it

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        scores, real = self.attention(vectors), mask[..., None]
        if self.activation == "sigmoid":
            weights = scores.sigmoid() * real
        else:
            weights = masked_softmax(scores, real, dim=1)
        if self.activation == "softmax-scaled":
            weights = weights * real.sum(1, keepdim=True)
        position = torch.arange(mask.shape[1], device=mask.device)
        near = ((position[:, None] - position).abs() <= self.window // 2) & mask[:, None]
        shares = near / near.sum(-1, keepdim=True).clamp(min=1)
        return shares.to(weights.dtype) @ weights.amax(-1, keepdim=True)


MakeGate = Callable[[int], SparseFuzzyGate] | None  # from a size; None fixes every gate at 1


class _Side(nn.Module):
    """A head's or a dependent's vector for one class (B, N, size), and its gate (B, N, 1)."""

    def __init__(self, size: int, make_gate: MakeGate) -> None:
        super().__init__()
        self.project = nn.Linear(size, size)
        self.gate = make_gate and make_gate(size)

    def forward(self, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.project(vectors)
        if self.gate is None:
            return projected, torch.ones_like(projected[..., :1])
        return projected, self.gate(projected, mask)


class SparseFuzzyAttention(nn.Module):
    """A dot product, gated at its two ends: (B, N, size) twice -> (B, N, N, classes)

    Where the gates multiply the logit, a closed one gives a probability of one half. Where they
    multiply the odds, it gives 0, so that it can rule out all of a word's edges.
    """

    def __init__(
        self, size: int, classes: int, make_gate: MakeGate, gating: Gating = "logit"
    ) -> None:
        super().__init__()
        self.gating = gating
        self.heads = nn.ModuleList(_Side(size, make_gate) for _ in range(classes))
        self.dependents = nn.ModuleList(_Side(size, make_gate) for _ in range(classes))

    def forward(self, heads: Tensor, dependents: Tensor, mask: Tensor) -> Tensor:
        sides = zip(self.heads, self.dependents, strict=True)
        return torch.stack(
            [self._score(*h(heads, mask), *d(dependents, mask)) for h, d in sides], -1
        )

    def _score(
        self, heads: Tensor, head_gates: Tensor, dependents: Tensor, dependent_gates: Tensor
    ) -> Tensor:
        if self.gating == "logit":
            return (heads * head_gates) @ (dependents * dependent_gates).mT
        return heads @ dependents.mT + _log(head_gates) + _log(dependent_gates).mT


def _log(gates: Tensor) -> Tensor:
    """Finite even for padding, whose gates are 0."""
    return gates.clamp(min=torch.finfo(gates.dtype).tiny).log()


class _Factor(nn.Module):
    """One argument of a trilinear score, times its gate."""

    def __init__(self, size: int, make_gate: MakeGate, scale: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(size, size) * scale / size**0.5)
        self.gate = make_gate and make_gate(size)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        factor = vectors @ self.weight
        return factor if self.gate is None else factor * self.gate(vectors, mask)


class MeanField(nn.Module):
    """Edge logits refined by the scores of sibling, co-parent and grandparent pairs of edges.

    A pair's score is the sum over r of x[i, r] y[j, r] z[k, r]. Summing over k before r gives the
    messages exactly without the N x N x N array of scores, so memory is quadratic.
    """

    ROLES = {  # whose vectors each factor is made from
        "sibling_head": "head",
        "sibling": "dependent",
        "coparent_dependent": "dependent",
        "coparent": "head",
        "grandparent": "head",
        "parent": "middle",
        "grandchild": "dependent",
    }
    _FIRST = ("sibling_head", "coparent_dependent", "grandparent")  # these start near zero

    def __init__(
        self, input_size: int, size: int, rounds: int, dropout: float, make_gate: MakeGate
    ) -> None:
        super().__init__()
        self.rounds, self.dropout = rounds, nn.Dropout(dropout)
        self.roles = nn.ModuleDict(
            {role: nn.Linear(input_size, size) for role in ("head", "dependent", "middle")}
        )
        self.factors = nn.ModuleDict(
            {f: _Factor(size, make_gate, 0.01 if f in self._FIRST else 1) for f in self.ROLES}
        )

    def factorize(self, states: Tensor, mask: Tensor) -> list[Tensor]:
        """Each (B, N, size), in the order of `ROLES`."""
        roles = {role: self.dropout(layer(states)) for role, layer in self.roles.items()}
        return [self.factors[name](roles[role], mask) for name, role in self.ROLES.items()]

    def forward(self, scores: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        """(B, N, N) first-order scores, (B, N, input_size), (B, N) -> (B, N, N)"""
        head, sibling, dependent, coparent, top, middle, bottom = self.factorize(states, mask)
        # The sums below also pair an edge with itself and with its reverse. These take that back.
        itself = head @ sibling.square().mT + coparent.square() @ dependent.mT
        loop = (top * bottom) @ middle.mT
        reverse = loop + loop.mT
        logits, valid = scores, valid_cells(mask)
        for _ in range(self.rounds):
            q = logits.sigmoid() * valid
            logits = (
                scores
                + (head * (q @ sibling)) @ sibling.mT  # i -> k
                + coparent @ (dependent * (q.mT @ coparent)).mT  # k -> j
                + top @ (middle * (q @ bottom)).mT  # j -> k
                + (middle * (q.mT @ top)) @ bottom.mT  # k -> i
                - q * itself
                - q.mT * reverse
            )
        return logits


def valid_cells(mask: Tensor) -> Tensor:
    """Between real nodes, with no loop and no edge into the root: (B, N) -> (B, N, N)"""
    node = torch.arange(mask.shape[1], device=mask.device)
    return mask[:, :, None] & mask[:, None] & (node[:, None] != node) & (node > 0)
