"""Methods x datasets x seeds, each run in its own folder."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import CORPORA, corpus_name
from absahub.dataset_scripts.corpora.declared import BENCHMARK_CORPORA
from absahub.errors import AbsahubError, unknown_name
from absahub.evaluation.data import Data, Shots, is_in_memory, sample_sizes, sampled
from absahub.modeling import Method, get_method, list_methods
from absahub.store.files import check_not_read
from absahub.store.jobs import check_shard
from absahub.store.results import RESULT_FILE, RunResult, read_result
from absahub.store.runs import RunFolder, check_name
from absahub.tasks import DEFAULT_TASK, task_for
from absahub.training.jobs import FAILURE_FILE, attempt_all
from absahub.training.run import Run, check_seed
from absahub.training.settings import (
    SOURCES,
    Settings,
    resolve_settings,
    setting_types,
    settings_by_method,
)
from absahub.training.transfer import as_target


@dataclass
class Sweep:
    """What became of each run, by its folder."""

    results: dict[Path, RunResult] = field(default_factory=dict)
    failures: dict[Path, str] = field(default_factory=dict)
    files_read: set[Path] = field(default_factory=set)  # which no report may replace
    transfers: dict[Path, RunResult] = field(default_factory=dict)  # the results on `test_on`


def plan_sweep(
    models: Sequence[str] | None,
    datasets: Sequence[str | Path] | None,
    output_dir: Path,
    *,
    seeds: Sequence[int],
    name: str | None,
    shots: Sequence[Shots],
    test_on: Sequence[str | Path],
    preset: str | None,
    settings: Mapping[str, Any] | None,
    settings_files: Sequence[str | Path],
    columns: Mapping[str, str] | None,
    encoding: str | None,
    shard: tuple[int, int],
) -> dict[Path, Run]:
    """The runs that the arguments of `absahub.benchmark` ask for, by their folders."""
    check_shard(shard)
    if any(map(is_in_memory, [datasets, test_on, *(datasets or ()), *test_on])):
        raise AbsahubError(
            "A sweep's datasets need names. Write each split into one folder with to_parquet, "
            "as train.parquet and so on, and give that folder."
        )
    name = check_name(name)
    everything = [
        method for method in list_methods() if task_for(method.model.task, [DEFAULT_TASK])
    ]
    methods = [get_method(id) for id in dict.fromkeys(models)] if models else everything
    resolved = _resolve_each(methods, preset, settings or {}, settings_files)
    pairs = _pairs(methods, datasets, test_on)
    sources = {corpus_name(dataset): dataset for dataset, _ in pairs}
    load = cache(lambda dataset, model: Data.load(dataset, model, columns, encoding))
    sizes = cache(lambda dataset, model: sample_sizes(load(dataset, model), shots or ["all"]))

    @cache
    def load_target(target: str | Path, model: str) -> Data:
        """A file with no splits is all test data, unless it is trained on too."""
        if source := sources.get(corpus_name(target)):
            return load(source, model)
        return Data.load(target, model, columns, encoding, test_only=True)

    runs = {}
    for dataset, method in pairs:
        kind = method.model.task
        data = load(dataset, kind)
        if not (models or _can_learn(method.model, data)):  # only some read categories
            continue
        others = [t for t in test_on if _serves(t, kind) and corpus_name(t) != data.name]
        targets = [as_target(load_target(target, kind), data) for target in others]
        for size, seed in product(sizes(dataset, kind), dict.fromkeys(seeds)):
            place = partial(run_folder, output_dir, method.id, name, size, check_seed(seed))
            runs[place(data.name)] = Run(
                resolved[method.id],
                sampled(data, size, seed),
                seed,
                settings_files=settings_files,
                name=name,
                targets={place(target.name, source=data.name): target for target in targets},
            )
    return dict(list(runs.items())[shard[0] - 1 :: shard[1]])


def run_sweep(runs: Mapping[Path, Run], jobs: int, **options: Any) -> Sweep:
    """`options` are those of `Run.execute`."""
    if jobs < 1:
        raise AbsahubError(f"--jobs is {jobs}, but must be 1 or more.")
    files_read = {file for run in runs.values() for file in run.files_read()}
    for folder, run in runs.items():  # since one run may write where another reads
        transfers = [target / RESULT_FILE for target in run.targets]
        check_not_read([folder / FAILURE_FILE, *transfers], files_read)
        if options["overwrite"] or not (folder / RESULT_FILE).exists():
            check_not_read(RunFolder(folder).outputs, files_read)
    outcomes = attempt_all(runs, jobs, **options)
    results = {folder: found for folder, found in outcomes.items() if not isinstance(found, str)}
    return Sweep(
        results,
        {folder: cause for folder, cause in outcomes.items() if isinstance(cause, str)},
        files_read,
        {target: read_result(target) for folder in results for target in runs[folder].targets},
    )


def _can_learn(classifier: Any, data: Data) -> bool:
    return classifier.can_learn(data.splits["train"][:1])


def run_folder(
    output_dir: Path,
    method: str,
    name: str | None,
    shots: int | None,
    seed: int,
    dataset: str,
    source: str | None = None,
) -> Path:
    """DATASET/METHOD/seed-N. With all that may be added, METHOD+NAME+8-shots+from-SOURCE."""
    name = None if name == method else name and re.sub(r"\W+", "-", name).strip("-")
    parts = [method, name, shots and f"{shots}-shots", source and f"from-{source}"]
    variant = "+".join(str(part) for part in parts if part)
    return Path(output_dir, dataset.replace("/", "--"), variant.replace("/", "--"), f"seed-{seed}")


def _resolve_each(
    methods: list[Method],
    preset: str | None,
    overrides: Mapping[str, Any],
    files: Sequence[str | Path],
) -> dict[str, Settings]:
    known = {method.id: setting_types(method).keys() for method in methods}
    given = {id: own | dict(overrides) for id, own in settings_by_method(files, known).items()}
    for name in set().union(*given.values()) - set(SOURCES).union(*known.values()):
        raise unknown_name("setting", name, set().union(*known.values()))
    return {
        m.id: resolve_settings(
            m, preset, {k: v for k, v in given[m.id].items() if k in known[m.id]}
        )
        for m in methods
    }


def _serves(dataset: str | Path, model: str) -> bool:
    return dataset not in CORPORA or task_for(model, CORPORA[str(dataset)].tasks) is not None


def _pairs(
    methods: list[Method], datasets: Sequence[str | Path] | None, targets: Sequence[str | Path]
) -> list[tuple[str | Path, Method]]:
    chosen = list(dict.fromkeys(datasets or BENCHMARK_CORPORA))
    names = [corpus_name(dataset) for dataset in dict.fromkeys([*chosen, *targets])]
    for name in names:
        if names.count(name) > 1:
            raise AbsahubError(f"Two datasets are both named {name!r}. Rename one.")
    pairs = [
        (data, method) for data in chosen for method in methods if _serves(data, method.model.task)
    ]
    idle = [method.id for method in methods if all(method is not m for _, m in pairs)]
    idle += [str(data) for data in datasets or () if all(data != d for d, _ in pairs)]
    idle += [str(data) for data in targets if not any(_serves(data, m.model.task) for m in methods)]
    if idle:
        raise AbsahubError(
            f"Nothing here is of the same task as {', '.join(idle)}. "
            "`absahub list models` and `absahub list datasets` show each one's task."
        )
    return pairs
