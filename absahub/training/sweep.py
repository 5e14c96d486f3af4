"""Methods x data sets x seeds, each run in its own folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import CORPORA, corpus_name
from absahub.dataset_scripts.corpora.declared import BENCHMARK_CORPORA
from absahub.errors import AbsahubError, unknown_name
from absahub.modeling import Method, get_method, list_methods
from absahub.results import RESULT_FILE, RunResult
from absahub.storage import check_not_read
from absahub.tasks import DEFAULT_TASK, task_for
from absahub.training.data import Data
from absahub.training.jobs import FAILURE_FILE, attempt_all
from absahub.training.run import Run, check_seed
from absahub.training.run_folder import RunFolder
from absahub.training.settings import SOURCES, Settings, resolve_settings, setting_types


@dataclass
class Sweep:
    """What became of each run, by its folder."""

    results: dict[Path, RunResult] = field(default_factory=dict)
    failures: dict[Path, str] = field(default_factory=dict)
    files_read: set[Path] = field(default_factory=set)  # which no report may replace


def plan_sweep(
    models: Sequence[str] | None,
    datasets: Sequence[str | Path] | None,
    *,
    seeds: Sequence[int],
    preset: str | None,
    settings: Mapping[str, Any] | None,
    columns: Mapping[str, str] | None,
    encoding: str | None,
    shard: tuple[int, int],
) -> list[Run]:
    """The runs that the arguments of `absahub.benchmark` ask for."""
    if not 1 <= shard[0] <= shard[1]:
        raise AbsahubError(f"The shard {shard[0]}/{shard[1]} is none of 1/N to N/N.")
    everything = [
        method for method in list_methods() if task_for(method.model.task, [DEFAULT_TASK])
    ]
    methods = [get_method(id) for id in dict.fromkeys(models)] if models else everything
    resolved = _resolve_each(methods, preset, settings or {})
    load = cache(lambda dataset, model: Data.load(dataset, model, columns, encoding))
    runs = [
        Run(resolved[method.id], load(dataset, method.model.task), check_seed(seed))
        for dataset, method in _pairs(methods, datasets)
        for seed in dict.fromkeys(seeds)
    ]
    if not models:  # of all the classifiers, only some read categories
        runs = [run for run in runs if _can_learn(run.settings.method.model, run.data)]
    return runs[shard[0] - 1 :: shard[1]]


def run_sweep(runs: Sequence[Run], output_dir: Path, jobs: int, **options: Any) -> Sweep:
    """`options` are those of `Run.carry_out`."""
    if jobs < 1:
        raise AbsahubError(f"--jobs is {jobs}, but must be 1 or more.")
    planned = {_folder(output_dir, run): run for run in runs}
    files_read = {file for run in runs for file in run.files_read()}
    for folder in planned:  # since one run may write where another reads
        check_not_read([folder / FAILURE_FILE], files_read)
        if options["overwrite"] or not (folder / RESULT_FILE).exists():
            RunFolder(folder, files_read).check_not_read()
    outcomes = attempt_all(planned, jobs, **options)
    return Sweep(
        {folder: result for folder, result in outcomes.items() if not isinstance(result, str)},
        {folder: cause for folder, cause in outcomes.items() if isinstance(cause, str)},
        files_read,
    )


def _can_learn(classifier: Any, data: Data) -> bool:
    return classifier.can_learn(data.splits["train"][:1])


def _folder(output_dir: str | Path, run: Run) -> Path:
    dataset = run.data.name.replace("/", "--")
    return Path(output_dir, dataset, run.settings.method.id, f"seed-{run.seed}")


def _resolve_each(
    methods: list[Method], preset: str | None, overrides: Mapping[str, Any]
) -> dict[str, Settings]:
    known = {method.id: setting_types(method).keys() for method in methods}
    for name in overrides.keys() - set(SOURCES).union(*known.values()):
        raise unknown_name("setting", name, set().union(*known.values()))
    return {
        m.id: resolve_settings(m, preset, {k: v for k, v in overrides.items() if k in known[m.id]})
        for m in methods
    }


def _pairs(
    methods: list[Method], datasets: Sequence[str | Path] | None
) -> list[tuple[str | Path, Method]]:
    def serves(dataset: str | Path, model: str) -> bool:
        return dataset not in CORPORA or task_for(model, CORPORA[str(dataset)].tasks) is not None

    chosen = list(dict.fromkeys(datasets or BENCHMARK_CORPORA))
    names = [corpus_name(dataset) for dataset in chosen]
    for name in names:
        if names.count(name) > 1:
            raise AbsahubError(f"Two data sets are both named {name!r}. Rename one.")
    pairs = [
        (data, method) for data in chosen for method in methods if serves(data, method.model.task)
    ]
    idle = [method.id for method in methods if all(method is not m for _, m in pairs)]
    idle += [str(data) for data in datasets or () if all(data != d for d, _ in pairs)]
    if idle:
        raise AbsahubError(
            f"Nothing here is of the same task as {', '.join(idle)}. "
            "`absahub list models` and `absahub list datasets` show each one's task."
        )
    return pairs
