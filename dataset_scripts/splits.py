"""The splits that a corpus lacks. They depend on its content alone: on no seed, order or task."""

from collections import defaultdict
from collections.abc import Mapping

from absahub.dataset_scripts.entries import SPLITS, fold_text
from absahub.dataset_scripts.examples import Example
from absahub.store.files import fingerprint

HELD_OUT_SHARE = 0.1


def complete_splits(
    given: Mapping[str, list[Example]], share: float = HELD_OUT_SHARE
) -> dict[str, list[Example]]:
    """Take each missing split out of train."""
    splits = dict(given)
    for name in ("test", "validation"):
        if name not in splits:
            held = _held_out_texts(splits["train"], share)
            splits[name] = [e for e in splits["train"] if fold_text(e.text) in held]
            splits["train"] = [e for e in splits["train"] if fold_text(e.text) not in held]
    return {name: splits[name] for name in SPLITS}


def _held_out_texts(examples: list[Example], share: float) -> set[str]:
    """A stratified share: texts are lined up by their labels, and taken at even steps."""
    labels: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        own = [label for *_, label in example.aspects]
        own = own or [opinion["polarity"] or "" for opinion in example.opinions]
        labels[fold_text(example.text)] += [label.casefold() for label in own]
    line = sorted(labels, key=lambda t: (sorted(set(labels[t])), sorted(labels[t]), fingerprint(t)))
    # Texts without labels are drawn apart, so that they cannot move the others.
    labelled, bare = [t for t in line if labels[t]], [t for t in line if not labels[t]]
    held = _evenly(labelled, max(1, round(share * len(labelled))))
    return held | _evenly(bare, round(share * len(bare)))


def _evenly(texts: list[str], count: int) -> set[str]:
    steps = range(min(count, len(texts)))
    return {texts[(2 * step + 1) * len(texts) // (2 * count)] for step in steps}
