"""From one or two stored runs to their errors."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from absahub.dataset_scripts.names import Names
from absahub.diagnosis.cases import Case, label_cases
from absahub.diagnosis.opinions import KINDS, opinion_cases
from absahub.diagnosis.outcome import Diagnosis, Run, Slice
from absahub.diagnosis.slices import Rule, slice_rules
from absahub.diagnosis.texts import findable, scored_data, training_data
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.ranking.sources.loading import is_result_file
from absahub.ranking.sources.predictions import one_file, read_predictions
from absahub.ranking.sources.scores import one_line
from absahub.ranking.statistics.cells import build_cells
from absahub.ranking.statistics.comparison import check_same_test_set
from absahub.ranking.statistics.wording import notes
from absahub.stats.significance import holm, mcnemar
from absahub.store.results import RunResult, read_result
from absahub.tasks import get_task

logger = logging.getLogger(__name__)


def diagnose(
    run: str | Path, other: str | Path | None = None, *, dataset: Names | None = None
) -> Diagnosis:
    """The errors of a run, or of two on one test set.

    `dataset` says where the test sentences are, if they are in files of your own.
    """
    sources = [run] if other is None else [run, other]
    files = [one_file(source) for source in sources]
    for source, file in zip(sources, files, strict=True):
        if not is_result_file(file):
            raise AbsahubError(
                f"{source} is not a run. Give a folder with a result.json. "
                "`absahub evaluate --predictions` makes one of another system's labels."
            )
    sides = [read_predictions(source) for source in sources]
    check_same_test_set(sides[0], sides[-1])
    results = [read_result(file) for file in files]
    data = _data(results[0], dataset)
    sentences = data.splits["test"] if data else None
    if any(len(result.predictions) != len(sentences or result.predictions) for result in results):
        raise AbsahubError(f"The predictions do not fit {results[0].dataset}. Score them again.")
    labelling = get_task(results[0].task).model.given_aspects
    if data is None or labelling:
        cases = label_cases(results, sentences)
    else:
        cases = opinion_cases(results, data.splits["test"], data.labels)
    training = training_data(results, data) if data else None
    slices = _slices(cases, slice_rules(cases, data, training), len(results))

    said = {answer.label for case in cases for answer in case.answers if answer}
    labels = sorted(filter(None, {*said, *(case.label for case in cases), *results[0].labels}))
    runs = [
        Run(
            name=side.name,
            method=one_line(result.name or result.method),
            confusion=_confusion(cases, index, labels),
            kinds={} if labelling else _kinds(cases, index),
        )
        for index, (side, result) in enumerate(zip(sides, results, strict=True))
    ]
    cells = [build_cells([side.run], intervals=False)[0] for side in sides if side.run]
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
        files_read=[*files, *(data.files if data else ())],
    )


def _data(run: RunResult, dataset: Names | None) -> Data | None:
    if dataset is not None or findable(run.dataset):
        return scored_data(run, run.dataset if dataset is None else dataset)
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
    for name, adjusted in zip(tested, holm(list(tested.values())) if tested else (), strict=True):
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
    return [[pairs[gold, said] for said in labels] for gold in labels]


def _kinds(cases: Sequence[Case], run: int) -> dict[str, int]:
    found = Counter(answer.kind for case in cases if (answer := case.answers[run]))
    return {kind: found[kind] for kind in KINDS}


def _one_label_notes(cases: Sequence[Case], mixed: Slice, runs: Sequence[Run]) -> list[str]:
    """A model that ignores the aspect gives itself away in the mixed sentences."""
    found = []
    for index, run in enumerate(runs if mixed.members else ()):
        said = defaultdict(set)
        for case in (cases[member] for member in mixed.members):
            if answer := case.answers[index]:
                said[case.sentence].add(answer.label)
        flat = sum(len(labels) == 1 for labels in said.values())
        found.append(
            f"{run.name} gives all the aspects one label in {flat:,} of the {len(said):,} mixed "
            f"sentences ({flat / len(said):.0%})."
        )
    return found
