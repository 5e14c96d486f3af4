"""The loss of the paired layout. What a corpus leaves unlabelled costs nothing either way."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from absahub.modeling.structured.base import binary_loss, class_loss, unpad_labels
from absahub.modeling.structured.pairs.head import IMPOSSIBLE, PairScores
from absahub.modeling.structured.pairs.labels import (
    EXPRESSION,
    FIELDS,
    HOLDER,
    IMPLICIT,
    NO_CATEGORY,
    TARGET,
)


def pair_loss(
    scores: PairScores,
    tags: Tensor,
    is_word: Tensor,
    labels: Tensor,
    aspects: Tensor,
    known: Tensor,
) -> Tensor:
    """Summed within a sentence, so that the many easy pairs do not drown the few others."""
    has = dict(zip(FIELDS, known.bool().unbind(1), strict=True))  # each (B,)
    sentence, *bounds, polarity, category = unpad_labels(labels)
    first, last = torch.stack(bounds[::2], 1), torch.stack(bounds[1::2], 1)  # (opinions, roles)
    row, column = first[:, EXPRESSION], first[:, TARGET]
    filled, polarities = _without_expressions(scores, ~has["expression"])

    truth = torch.zeros_like(filled)
    truth[sentence, row, column] = 1
    total = binary_loss(filled, truth)[_known_pairs(has, filled) | (truth > 0)].sum()
    total += class_loss(polarities[sentence, row, column], polarity).sum()

    opinion, role = (first != IMPLICIT).nonzero().unbind(1)
    spans = sentence[opinion], role, first[opinion, role], last[opinion, role]
    total += class_loss(scores.ends[spans[0], spans[2], :, role], spans[3]).sum()
    marked = torch.stack([has["holder"], has["opinions"], has["expression"]], 1)
    counted = pad(is_word, (1, 0))[..., None] & marked[:, None]  # (B, N, roles)
    total += 0.5 * binary_loss(tags - 2, _true_tags(tags, *spans))[counted].sum()

    total += class_loss(scores.holder[sentence, row], first[:, HOLDER])[
        has["holder"][sentence]
    ].sum()
    if (named := category != NO_CATEGORY).any():
        logits = scores.category[sentence, row, 0] + scores.category[sentence, column, 1]
        total += class_loss(logits[named], category[named]).sum()
    total += _aspect_loss(scores.aspect, aspects)
    return (total + _named_target_loss(scores, aspects, ~has["opinions"])) / len(is_word)


def _without_expressions(scores: PairScores, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """For the `chosen` sentences, row 0 stands for any expression at all."""
    if not chosen.any():
        return scores.filled, scores.polarity
    filled, polarity = scores.filled.clone(), scores.polarity.clone()
    rows = scores.filled[chosen]
    filled[chosen, IMPLICIT] = rows.logsumexp(1)
    polarity[chosen, IMPLICIT] = (rows.softmax(1)[..., None] * scores.polarity[chosen]).sum(1)
    return filled, polarity


def _known_pairs(has: dict[str, Tensor], filled: Tensor) -> Tensor:
    known = (filled > IMPOSSIBLE / 2) & has["opinions"][:, None, None]
    known[:, 1:] &= has["expression"][:, None, None]
    known[:, IMPLICIT] &= (has["implicit_expression"] | ~has["expression"])[:, None]
    known[:, :, IMPLICIT] &= has["implicit_target"][:, None]
    return known


def _true_tags(tags: Tensor, sentence: Tensor, role: Tensor, first: Tensor, last: Tensor) -> Tensor:
    place, first, last = torch.arange(tags.shape[1]).to(first), first[:, None], last[:, None]
    of_span = torch.stack([place == first, (first <= place) & (place <= last), place == last], -1)
    by_role = torch.zeros_like(tags).transpose(1, 2)
    return (
        by_role.index_put((sentence, role), of_span.to(tags), accumulate=True).transpose(1, 2) > 0
    )


def _aspect_loss(logits: Tensor, aspects: Tensor) -> Tensor:
    real = aspects[..., 0] > 0
    first, last, label = aspects[real].T[..., None]
    place = torch.arange(logits.shape[1]).to(first)
    weights = ((first <= place) & (place <= last)) / (last - first + 1)  # (aspects, N)
    means = (logits[real.nonzero()[:, 0]] * weights[..., None]).sum(1)
    return class_loss(means, label[:, 0]).sum()


def _named_target_loss(scores: PairScores, aspects: Tensor, chosen: Tensor) -> Tensor:
    """A named aspect says nothing of whether it has an opinion, but gives the polarity of any."""
    real = (aspects[..., 0] > 0) & chosen[:, None]
    sentence, (column, _, label) = real.nonzero()[:, 0], aspects[real].T
    filled = scores.filled[sentence, :, column].detach().sigmoid()  # (aspects, N)
    polarities = scores.aspect.shape[-1]  # it does not say whether the opinion is a request
    logits = scores.polarity[sentence, :, column, :polarities].mT  # (aspects, polarities, N)
    losses = class_loss(logits, label[:, None].expand_as(filled))
    return (losses * filled / filled.sum(1, keepdim=True).clamp(min=1)).sum()
