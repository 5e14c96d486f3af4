"""The scorers against their equations, written out in plain loops, and against enumeration."""

from functools import partial
from itertools import combinations, product

import pytest
import torch
from torch.testing import assert_close

from absahub.modeling.structured import scorers
from absahub.modeling.structured.processor import to_cells, to_table

SIZE = 3
GATE = partial(scorers.SparseFuzzyGate, heads=4, window=3, activation="sigmoid")


def randomized(module):
    torch.manual_seed(0)
    for parameter in module.double().requires_grad_(False).parameters():
        parameter.normal_(std=0.7)
    return module


def padded(nodes, *shape):
    """Random values for one sentence, with two positions of padding, and its mask."""
    values = torch.randn(1, nodes + 2, *shape, dtype=torch.float64)
    return values, torch.arange(nodes + 2)[None] < nodes


def gates(gate, vectors):
    if gate is None:
        return [1] * len(vectors)
    scores = gate.attention(vectors)
    weights = {
        "sigmoid": scores.sigmoid(),
        "softmax": scores.softmax(0),
        "softmax-scaled": scores.softmax(0) * len(vectors),
    }[gate.activation]
    strongest = [max(row) for row in weights]
    windows = [strongest[max(i - 1, 0) : i + 2] for i in range(len(vectors))]
    return [sum(window) / len(window) for window in windows]


def test_biaffine():
    scorer = randomized(scorers.Biaffine(SIZE, 2))
    (heads, mask), (dependents, _) = padded(3, SIZE), padded(3, SIZE)
    scores, one = scorer(heads, dependents, mask)[0], torch.ones(1)
    for i, j, k in product(range(3), range(3), range(2)):
        head, dependent = torch.cat([heads[0, i], one]), torch.cat([dependents[0, j], one])
        assert_close(scores[i, j, k], head @ scorer.weight[k] @ dependent)


@pytest.mark.parametrize("activation", ["sigmoid", "softmax", "softmax-scaled", None])
@pytest.mark.parametrize("gating", ["logit", "odds"])
def test_sparse_fuzzy_attention(activation, gating):
    make_gate = activation and partial(GATE, activation=activation)
    scorer = randomized(scorers.SparseFuzzyAttention(SIZE, 2, make_gate, gating))
    (heads, mask), (dependents, _) = padded(5, SIZE), padded(5, SIZE)
    scores = scorer(heads, dependents, mask)[0]
    for k, (head, dependent) in enumerate(zip(scorer.heads, scorer.dependents, strict=True)):
        h, d = head.project(heads[0, :5]), dependent.project(dependents[0, :5])
        h_gates, d_gates = gates(head.gate, h), gates(dependent.gate, d)
        for i, j in product(range(5), repeat=2):
            scale = torch.exp if gating == "odds" else torch.clone
            assert_close(scale(scores[i, j, k]), scale(h[i] @ d[j]) * h_gates[i] * d_gates[j])


def pair_scorer(field, states):
    """The score of two edges together, each given as (head, dependent)."""

    def tri(*arguments):
        total = 1
        for name, role, node in arguments:
            factor, vectors = field.factors[name], field.roles[role](states)
            total = total * (vectors[node] @ factor.weight) * gates(factor.gate, vectors)[node]
        return float(total.sum())

    def score(first, second):
        (a, b), (c, d) = first, second
        if a == c:
            siblings = [("sibling", "dependent", node) for node in (b, d)]
            return tri(("sibling_head", "head", a), *siblings)
        if b == d:
            coparents = [("coparent", "head", node) for node in (a, c)]
            return tri(("coparent_dependent", "dependent", b), *coparents)
        if b == c and a != d:
            top, middle = ("grandparent", "head", a), ("parent", "middle", b)
            return tri(top, middle, ("grandchild", "dependent", d))
        return score(second, first) if d == a and b != c else 0

    return score


@pytest.mark.parametrize(("words", "make_gate"), [(1, None), (2, None), (3, None), (3, GATE)])
def test_each_mean_field_update_is_an_expectation_over_all_graphs(words, make_gate):
    field = randomized(scorers.MeanField(SIZE, SIZE, 1, 0.0, make_gate))
    (states, mask), (first_order, _) = padded(words + 1, SIZE), padded(words + 1, words + 3)
    edges = [(i, j) for i in range(words + 1) for j in range(1, words + 1) if i != j]
    pair = pair_scorer(field, states[0, : words + 1])

    graphs = torch.tensor(list(product([0, 1], repeat=len(edges))), dtype=torch.float64)
    logits = torch.stack([first_order[0][edge] for edge in edges])
    totals = graphs @ logits
    for m, n in combinations(range(len(edges)), 2):
        totals += graphs[:, m] * graphs[:, n] * pair(edges[m], edges[n])
    for field.rounds in (1, 2, 3):
        chances = torch.where(graphs == 1, logits.sigmoid(), (-logits).sigmoid())
        for n in range(len(edges)):
            others = chances[:, torch.arange(len(edges)) != n].prod(1)
            logits[n] = (others * totals * (2 * graphs[:, n] - 1)).sum()  # on minus off
        updated = field(first_order, states, mask)[0]
        assert_close(torch.stack([updated[edge] for edge in edges]), logits)


def test_without_scores_for_pairs_mean_field_changes_nothing():
    field = randomized(scorers.MeanField(SIZE, SIZE, 3, 0.0, None))
    for name in ("sibling_head", "coparent_dependent", "grandparent"):
        field.factors[name].weight.zero_()
    (states, mask), (first_order, _) = padded(4, SIZE), padded(4, 6)
    assert torch.equal(field(first_order, states, mask), first_order)


def test_a_shorter_sentences_cells_come_first():
    table = torch.arange(25).view(1, 5, 5)
    for size in range(6):
        assert torch.equal(to_table(to_cells(table)[0, : size**2], size), table[0, :size, :size])
