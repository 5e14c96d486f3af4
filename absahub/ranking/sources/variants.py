"""Which scores belong to the same variant and dataset, and what each of those is called."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

from absahub.ranking.sources.scores import PAPER, Score, one_line
from absahub.store.files import fingerprint

_MOST_SETTINGS_IN_A_NAME = 2
_COMPONENTS = ("encoder", "vectors", "parser")
_NEVER_JOINED = ("plugin", "shots", "trained_on")  # by a name: other code, or other data


class Setup(NamedTuple):
    """What a run was trained and tested on. Each is a column of a ranking."""

    source: str = ""
    target: str = ""
    shots: int | None = None

    @property
    def is_transfer(self) -> bool:
        return self.source != self.target

    @property
    def name(self) -> str:
        data = f"{self.source} → {self.target}" if self.is_transfer else self.target
        return f"{data} ({self.shots} shots)" if self.shots else data

    @property
    def order(self) -> tuple[str, str, float]:
        return self.source, self.target, self.shots or math.inf


class _Run(NamedTuple):
    score: Score
    label: str
    dataset: str
    settings: dict[str, Any]  # without those that are None


class _Variant(NamedTuple):
    method: str  # or the name that stands for it
    settings: str  # JSON; "null" for the rows of a table
    source: str = ""  # empty if scores from several sources may be pooled
    data: str = ""  # empty unless other runs of the variant had other data of the same name


def setups(scores: Sequence[Score]) -> list[Setup]:
    return [
        Setup(score.transfer_from or dataset, dataset, score.shots)
        for score, dataset in zip(scores, _dataset_names(scores), strict=True)
    ]


def _dataset_names(scores: Sequence[Score]) -> list[str]:
    """A name for each score. Case is ignored, and different test sets get different names."""
    spellings = defaultdict(set)
    tests: dict[str, set[str | None]] = defaultdict(set)
    for score in scores:
        spellings[score.dataset.casefold()].add(score.dataset)
        tests[score.dataset.casefold()] |= {score.test_fingerprint} - {None}
    names = []
    for score in scores:
        name, test = max(spellings[score.dataset.casefold()]), score.test_fingerprint
        if test and len(rivals := tests[score.dataset.casefold()]) > 1:
            name += f" (test {_shortened(test, rivals)})"
        names.append(name)
    return names


def _shortened(fingerprint: str, rivals: Collection[str | None]) -> str:
    clear = len({str(rival)[:6] for rival in rivals}) == len(rivals)
    return one_line(fingerprint[:6] if clear else fingerprint)


def variant_names(scores: Sequence[Score], datasets: Sequence[str]) -> list[str]:
    """For each score, its --name or method's id, with whatever tells it from its namesakes."""
    variants = _apart_by_settings(scores, datasets)
    slots = defaultdict(list)
    for variant, dataset, score in zip(variants, datasets, scores, strict=True):
        slots[variant, dataset].append(score)
    # Two sweeps on different data are named by their sources, so that each still spans corpora.
    reach = Counter((v, s) for (v, _), slot in slots.items() for s in {x.source for x in slot})
    disputed = {
        variant
        for (variant, _), slot in slots.items()
        for a, b in permutations(slot, 2)
        if a.source != b.source
        and (_clash(a, b) or (_trained_apart(a, b) and reach[variant, a.source] > 1))
    }
    variants = [
        variant._replace(source=score.source) if variant in disputed else variant
        for variant, score in zip(variants, scores, strict=True)
    ]
    variants = _apart_by_data(variants, datasets, scores)
    namesakes: dict[str, dict[_Variant, set[str]]] = defaultdict(lambda: defaultdict(set))
    for variant, score in zip(variants, scores, strict=True):
        namesakes[variant.method][variant].add(score.source)
    names = {v: name for group in namesakes.values() for v, name in _names(group).items()}
    return [names[variant] for variant in variants]


def _labels(scores: Sequence[Score]) -> list[str]:
    """A name stands alone, unless several methods go by it."""
    users = defaultdict(set)
    for score in scores:
        users[score.name or score.method].add(score.method)
    return [
        f"{s.method} ({s.name})" if s.name and len(users[s.name]) > 1 else s.name or s.method
        for s in scores
    ]


def _apart_by_settings(scores: Sequence[Score], datasets: Sequence[str]) -> list[_Variant]:
    runs = [
        _Run(s, label, dataset, {k: v for k, v in (s.settings or {}).items() if v is not None})
        for s, label, dataset in zip(scores, _labels(scores), datasets, strict=True)
    ]
    by_label, by_source = defaultdict(list), defaultdict(list)
    for run in (run for run in runs if run.score.settings is not None):
        by_label[run.label].append(run)
        by_source[run.label, run.score.source].append(run)
    for namesakes in by_label.values():
        _align_min_epochs(namesakes)
    joined = {label for label, own in by_label.items() if _form_one_row(own)}
    # A row that was tuned for each dataset stays whole beside another source's namesake.
    tuned = {
        key: {k: v for k, v in own[0].settings.items() if k not in _NEVER_JOINED}
        for key, own in by_source.items()
        if _form_one_row(own) and any(run.settings != own[0].settings for run in own)
    }
    variants = []
    for score, label, _, settings in runs:
        source = PAPER * (score.source == PAPER)
        never_joined = {key: settings[key] for key in _NEVER_JOINED if key in settings}
        if label in joined:
            settings = never_joined
        elif (label, score.source) in tuned:
            settings, source = tuned[label, score.source] | never_joined, score.source
        encoded = "null" if score.settings is None else json.dumps(settings, sort_keys=True)
        variants.append(_Variant(label, encoded, source))
    return variants


def _form_one_row(namesakes: Sequence[_Run]) -> bool:
    """A name joins runs that were tuned for each dataset, unless a cell would average them."""
    seen: dict[str | None, dict[str, Any]] = {}
    return any(run.score.name for run in namesakes) and all(
        seen.setdefault(place, run.settings) == run.settings
        for run in namesakes
        # Named by its method's id, a run joins the unnamed ones, if those agree everywhere.
        for place in ([run.dataset] if run.score.name else [run.dataset, None])
    )


def _align_min_epochs(namesakes: Sequence[_Run]) -> None:
    """A run is the same under any higher `min_epochs` up to the epoch that it kept.

    So where that holds of all of a method's runs, this setting parts none of them.
    """
    runs = [run for run in namesakes if type(run.settings.get("min_epochs")) is int]
    highest = max((run.settings["min_epochs"] for run in runs), default=0)
    if all(max(run.settings["min_epochs"], run.score.best_epoch or 0) >= highest for run in runs):
        for run in runs:
            run.settings["min_epochs"] = highest


def _apart_by_data(
    variants: Sequence[_Variant], datasets: Sequence[str], scores: Sequence[Score]
) -> list[_Variant]:
    """Runs that one cell would average are parted if they were trained on different data.

    Those on the dataset's most usual data stay in their variant, which so still spans corpora.
    """
    rows = list(zip(variants, datasets, (score.trained_on for score in scores), strict=True))
    in_cell, uses = defaultdict(set), defaultdict[str, Counter[str]](Counter)
    for variant, dataset, data in rows:
        if data:
            in_cell[variant, dataset].add(data)
            uses[dataset][data] += 1
    parted = []
    for variant, dataset, data in rows:
        rivals, used = in_cell[variant, dataset], uses[dataset]
        if data and any(used[rival] >= used[data] for rival in rivals - {data}):
            variant = variant._replace(data=f"data {_shortened(data, rivals)}")
        parted.append(variant)
    return parted


def _trained_apart(a: Score, b: Score) -> bool:
    return bool(a.trained_on and b.trained_on and a.trained_on != b.trained_on)


def _clash(a: Score, b: Score) -> bool:
    """Whether two scores cannot be seeds of one experiment, or parts of one row."""
    shared = a.values.keys() & b.values.keys()
    if a.settings is None:
        return bool(shared) or a.seed != b.seed
    return a.seed == b.seed and any(a.values[name] != b.values[name] for name in shared)


def _names(sources: Mapping[_Variant, set[str]]) -> dict[_Variant, str]:
    if len(sources) == 1:
        return {variant: variant.method for variant in sources}
    differences = _differences(sorted({variant.settings for variant in sources} - {"null"}))
    names = {}
    for variant, found_in in sources.items():
        source = variant.source or (min(found_in) if variant.settings == "null" else "")
        parts = [part for part in (differences.get(variant.settings), source, variant.data) if part]
        names[variant] = f"{variant.method} ({', '.join(parts)})" if parts else variant.method
    return names


def _differences(encoded: Sequence[str]) -> dict[str, str]:
    """For each group of settings, the few of them that tell it from the other groups."""
    settings = [_flat(json.loads(text)) for text in encoded]
    keys = {key for group in settings for key in group}
    chosen: list[str] = []

    def distinct(*more: str) -> int:
        return len({tuple(group.get(key) for key in (*chosen, *more)) for group in settings})

    for key in sorted(keys, key=lambda key: (key not in _COMPONENTS, -distinct(key), key)):
        if distinct(key) > distinct() and len(chosen) < _MOST_SETTINGS_IN_A_NAME:
            chosen.append(key)
    labels = [", ".join(f"{k}={group.get(k, 'default')}" for k in chosen) for group in settings]
    return {
        text: label if labels.count(label) == 1 else f"{label} #{fingerprint(text)[:6]}".strip()
        for text, label in zip(encoded, labels, strict=True)
    }


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            # A Hub id or a path is known well enough by its last part.
            shown = (
                value.rstrip("/").rsplit("/")[-1] if isinstance(value, str) else json.dumps(value)
            )
            flat[one_line(prefix + key)] = one_line(shown)
    return flat
