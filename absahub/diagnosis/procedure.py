"""From one or two stored runs, and the sentences that they were scored on, to their errors."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from absahub.dataset_scripts import CORPORA
from absahub.dataset_scripts.names import Names, corpus_name
from absahub.diagnosis.cases import Case, Diagnosis, RunErrors, Slice, label_cases
from absahub.diagnosis.opinions import KINDS, opinion_cases
from absahub.diagnosis.slices import Rule, slice_rules
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.ranking.sources.scores import Score
from absahub.ranking.sources.systems import check_same_test_set, read_system
from absahub.ranking.sources.variants import variant_names
from absahub.ranking.statistics.cells import build_cells
from absahub.ranking.statistics.wording import notes
from absahub.stats.significance import holm, mcnemar
from absahub.store.remote import is_hub_id
from absahub.store.results import RunResult
from absahub.tasks import get_task

logger = logging.getLogger(__name__)


def diagnose(
    run: str | Path, other: str | Path | None = None, *, dataset: Names | None = None
) -> Diagnosis:
    """The errors of a run, or of two on one test set.

    `dataset` says where the test sentences are, if they are in files of your own.
    """
    sides = [read_system(source) for source in (run, other) if source is not None]
    for side in sides:
        if not side.result:
            raise AbsahubError(
                f"{side.name} is not a run. Give a folder with a result.json. "
                "`absahub evaluate --predictions` makes one of another system's labels."
            )
        if side.runs[1:]:
            raise AbsahubError(side.several_runs())
    check_same_test_set(sides[0], sides[-1])
    results = [side.result for side in sides if side.result]
    if get_task(results[0].task).model.field == "themes":
        raise AbsahubError(
            "`errors` reads runs that label aspects or opinions, and this one labels themes. "
            "Its result.json has each test review's predicted themes."
        )
    data = _data(results[0], dataset)
    sentences = data.splits["test"] if data else None
    if any(len(result.predictions) != len(sentences or result.predictions) for result in results):
        raise AbsahubError(f"The predictions do not fit {results[0].dataset}. Score them again.")
    labelling = get_task(results[0].task).model.given_aspects
    if data is None or labelling:
        cases = label_cases(results, sentences)
    else:
        cases = opinion_cases(results, data.splits["test"], data.labels)
    training = _training_data(results, data) if data else None
    slices = _slices(cases, slice_rules(cases, data, training), len(results))

    predicted = {answer.label for case in cases for answer in case.answers if answer}
    labels = sorted(filter(None, {*predicted, *(case.label for case in cases), *results[0].labels}))
    methods = _method_names([side.runs[0] for side in sides])
    runs = [
        RunErrors(
            name=side.name,
            method=methods[index],
            confusion=_confusion(cases, index, labels),
            kinds={} if labelling else _kinds(cases, index),
        )
        for index, side in enumerate(sides)
    ]
    cells = [build_cells(side.runs, intervals=False)[0] for side in sides]
    cells = [replace(cell, variant=name) for cell, name in zip(cells, methods, strict=True)]
    remarks = _one_label_notes(cases, slices["mixed"], runs) if labelling else []
    if data and not training:
        remarks.append("There is no unseen slice: no train split that the runs share is at hand.")
    return Diagnosis(
        task=results[0].task,
        dataset=results[0].dataset,
        labels=labels,
        runs=runs,
        slices=slices,
        notes=remarks + notes(cells),
        cases=cases,
        texts=[sentence["text"] for sentence in sentences] if sentences else None,
        files_read=[*(side.files[0] for side in sides), *(data.files if data else ())],
    )


def _method_names(runs: Sequence[Score]) -> list[str]:
    """A --name stands alone, unless both runs have it."""
    names = [run.name or run.method for run in runs]
    return names if len(set(names)) == len(names) else variant_names(runs, [runs[0].dataset] * 2)


def _data(run: RunResult, dataset: Names | None) -> Data | None:
    if dataset is not None or _can_be_found(run.dataset):
        return _scored_data(run, run.dataset if dataset is None else dataset)
    lack = f"The result does not say where {run.dataset} is"
    if not get_task(run.task).model.given_aspects:
        raise AbsahubError(f"{lack}, and holds no gold spans. Give its path with --dataset.")
    logger.warning(f"{lack}. For the examples and the other slices, give its path with --dataset.")
    return None


def _slices(cases: Sequence[Case], rules: Mapping[str, Rule], runs: int) -> dict[str, Slice]:
    slices = {}
    for name, rule in rules.items():
        held = {i: c for i, c in enumerate(cases) if c.gold is not None and rule.holds(c)}
        right = [sum(case.right(run) for case in held.values()) for run in range(runs) if held]
        p = _sign_test(list(held.values())) if held and runs == 2 else None
        slices[name] = Slice(rule.meaning, frozenset(held), tuple(n / len(held) for n in right), p)
    tested = {name: part.p for name, part in slices.items() if part.p is not None}
    for name, adjusted in zip(tested, holm(list(tested.values())), strict=True):
        slices[name] = replace(slices[name], p_holm=adjusted)
    return slices


def _sign_test(cases: Sequence[Case]) -> float:
    """Over sentences, since the cases of one sentence go right and wrong together."""
    leads = Counter[int]()
    for case in cases:
        leads[case.sentence] += case.right(0) - case.right(1)
    return mcnemar(sum(n > 0 for n in leads.values()), sum(n < 0 for n in leads.values()))


def _confusion(cases: Sequence[Case], run: int, labels: Sequence[str]) -> list[list[int]]:
    pairs = Counter((case.label, answer.label) for case in cases if (answer := case.answers[run]))
    return [[pairs[gold, predicted] for predicted in labels] for gold in labels]


def _kinds(cases: Sequence[Case], run: int) -> dict[str, int]:
    found = Counter(answer.kind for case in cases if (answer := case.answers[run]))
    return {kind: found[kind] for kind in KINDS}


def _one_label_notes(cases: Sequence[Case], mixed: Slice, runs: Sequence[RunErrors]) -> list[str]:
    """A model that ignores the aspect gives itself away in the mixed sentences."""
    found = []
    for index, run in enumerate(runs if mixed.members else ()):
        predicted = defaultdict(set)
        for case in (cases[member] for member in mixed.members):
            if answer := case.answers[index]:
                predicted[case.sentence].add(answer.label)
        flat = sum(len(labels) == 1 for labels in predicted.values())
        found.append(
            f"{run.name} gives all the aspects one label in {flat:,} of the {len(predicted):,} "
            f"mixed sentences ({flat / len(predicted):.0%})."
        )
    return found


def _can_be_found(name: str) -> bool:
    """A result knows a user's file by its name alone, so that is found only in this folder."""
    parts = name.split(",")
    return all(part in CORPORA or is_hub_id(part) or Path(part).exists() for part in parts)


def _load(run: RunResult, dataset: Names, *, test_only: bool) -> Data:
    columns = dict(value.split("=", 1) for flag, value in run.data_options if flag == "--column")
    encoding = dict(run.data_options).get("--encoding")
    return Data.load(dataset, get_task(run.task).model.name, columns, encoding, test_only=test_only)


def _scored_data(run: RunResult, dataset: Names) -> Data:
    """The dataset, with the very test split that `run` was scored on."""
    # `evaluate` scores all of a file that has no splits, and `train` only a part of it.
    first_guess = run.seconds_per_epoch is None or not _has_training_split(corpus_name(dataset))
    for test_only in (first_guess, not first_guess):
        try:
            data = _load(run, dataset, test_only=test_only)
        except AbsahubError:
            if test_only == first_guess:
                raise
        else:
            if data.fingerprint("test") == run.test_fingerprint:
                return data
    raise AbsahubError(
        f"The test sentences of {corpus_name(dataset)} are not those that {run.method} was scored "
        f"on, which were {run.dataset}'s at that time. Give that data, unchanged, with --dataset, "
        "or score the checkpoint again with `absahub evaluate`."
    )


def _training_data(runs: Sequence[RunResult], scored: Data) -> Data | None:
    """The dataset that the runs were trained on, if they share one and it is at hand."""
    names = {str(run.settings.get("trained_on") or run.dataset) for run in runs}
    if names == {runs[0].dataset} and "train" in scored.splits:
        return scored
    name = names.pop()
    if names or name not in CORPORA or not _has_training_split(name):
        return None
    try:
        return _load(runs[0], name, test_only=False)
    except AbsahubError:  # one slice is not preference a corpus that needs a licence or a download
        return None


def _has_training_split(name: str) -> bool:
    files = CORPORA[name].files if name in CORPORA else ()
    return not files or any(file.split != "test" for file in files)
