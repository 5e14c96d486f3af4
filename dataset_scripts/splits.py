"""Making the splits that a dataset lacks, comparing them, and pooling those of several datasets."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from absahub.dataset_scripts.entries import HELD_OUT, SPLITS, fold_text
from absahub.dataset_scripts.examples import CheckedSentence, Source
from absahub.store.files import fingerprint
from absahub.text.words import text_key

HELD_OUT_SHARE = 0.1
_GROSS_GAP = 0.35  # between two splits' shares
_LEAST_COMPARED = 30  # in a smaller split, chance could open such a gap

logger = logging.getLogger(__name__)


def complete_splits(
    given: Mapping[str, list[CheckedSentence]], share: float = HELD_OUT_SHARE
) -> dict[str, list[CheckedSentence]]:
    """Take each missing split out of train, by content alone: no seed, order or task matters."""
    splits = dict(given)
    for name in ("test", "validation"):
        if name not in splits:
            held = _held_out_texts(splits["train"], share)
            splits[name] = [e for e in splits["train"] if fold_text(e.text) in held]
            splits["train"] = [e for e in splits["train"] if fold_text(e.text) not in held]
    return {name: splits[name] for name in SPLITS}


def _held_out_texts(examples: list[CheckedSentence], share: float) -> set[str]:
    """A stratified share: texts are lined up by their labels, and taken at even steps."""
    labels: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        labels[fold_text(example.text)] += [label.casefold() for label in _labels(example)]
    line = sorted(labels, key=lambda t: (sorted(set(labels[t])), sorted(labels[t]), fingerprint(t)))
    # Texts without labels are drawn apart, so that they cannot move the others.
    labelled, bare = [t for t in line if labels[t]], [t for t in line if not labels[t]]
    held = _evenly(labelled, max(1, round(share * len(labelled))))
    return held | _evenly(bare, round(share * len(bare)))


def _labels(example: CheckedSentence) -> list[str]:
    own = [label for *_, label in example.aspects]
    return own or [opinion["polarity"] or "" for opinion in example.opinions]


def _evenly(texts: list[str], count: int) -> set[str]:
    steps = range(min(count, len(texts)))
    return {texts[(2 * step + 1) * len(texts) // (2 * count)] for step in steps}


def warn_of_unlike_splits(name: str, splits: Mapping[str, Sequence[CheckedSentence]]) -> None:
    """Such splits were probably labelled by different rules, and their scores would mislead."""
    names = sorted({label for split in splits.values() for e in split for label in _labels(e)})
    shares = {split: _shares(examples, names) for split, examples in splits.items()}
    train = shares.pop("train", {})
    for split, own in shares.items():
        gaps = {part: abs(own[part] - train[part]) for part in own if part in train}
        if gaps and gaps[part := max(gaps, key=gaps.__getitem__)] > _GROSS_GAP:
            logger.warning(
                f"{name}: in the {split} split {own[part]:.0%} of the {part}, against "
                f"{train[part]:.0%} in training. Check that both were labelled in the same way."
            )


def _shares(examples: Sequence[CheckedSentence], names: Sequence[str]) -> dict[str, float]:
    """By the words that describe each."""
    labels = [_labels(example) for example in examples]
    counts, shares = Counter(label for own in labels for label in own), {}
    if len(examples) >= _LEAST_COMPARED:
        shares["sentences have no label"] = labels.count([]) / len(labels)
    if counts.total() >= _LEAST_COMPARED:
        shares |= {f"labels are {name!r}": counts[name] / counts.total() for name in names}
    return shares


def pooled(sources: Sequence[Source]) -> Source:
    """Split by split. Corpora share text, so what any of them holds out is not trained on."""
    if len(sources) == 1:
        return sources[0]
    splits: dict[str, list[CheckedSentence]] = {}
    for split in SPLITS:
        for number, source in enumerate(sources, 1):
            for example in source.splits.get(split, []):
                unit = example.unit and f"{number}/{example.unit}"
                member = replace(example, id=f"{number}/{example.id}", unit=unit)
                splits.setdefault(split, []).append(member)
    held_out = {text_key(e.text) for split in SPLITS[1:] for e in splits.get(split, [])}
    for example in splits.get("train", []):
        if text_key(example.text) in held_out:
            example.unusable = HELD_OUT
    labels = list(sources[0].labels)
    if any(list(source.labels) != labels for source in sources):
        labels = sorted({label for source in sources for label in source.labels})
    return Source(splits, labels, sources[0].tasks)
