"""Several data sets as one."""

from collections.abc import Sequence
from dataclasses import replace

from absahub.dataset_scripts.entries import HELD_OUT, SPLITS
from absahub.dataset_scripts.examples import Example, Source
from absahub.text.sameness import text_key


def pooled(sources: Sequence[Source]) -> Source:
    """Split by split. Corpora share text, so what any of them holds out is not trained on."""
    if len(sources) == 1:
        return sources[0]
    splits: dict[str, list[Example]] = {}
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
