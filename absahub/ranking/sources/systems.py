"""What `compare` and `errors` are given: a run, a folder of runs, or a file of labels."""

import logging
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from absahub.dataset_scripts import CORPORA, label_names, load_test_set
from absahub.dataset_scripts.user.predictions import (
    Labels,
    are_unlike,
    gold_labels,
    label_key,
    read_labels,
)
from absahub.errors import AbsahubError
from absahub.ranking.sources.loading import is_result_file, locate, result_files, shipped_name
from absahub.ranking.sources.scores import Score, one_line, score_of_run
from absahub.store.results import RESULT_FILE, RunResult, read_result
from absahub.tasks import DEFAULT_TASK

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    name: str
    path: Path
    files: list[Path]
    runs: list[Score]  # none for a file of labels
    result: RunResult | None  # of the first run
    labels: Labels | None  # of the file or the first run, if it labels given aspects

    def several_runs(self) -> str:
        one = Path(self.name, self.files[0].parent.relative_to(self.path))
        return f"{self.name} holds {len(self.files)} runs. Give one, such as {one}."


def read_system(source: str | Path, encoding: str | None = None) -> System:
    name, path = one_line(source), locate(source, "a run's folder or a file of labels")
    if path.is_dir():
        files = [path / RESULT_FILE] if (path / RESULT_FILE).exists() else result_files(path)
    elif is_result_file(path):
        files = [path]
    else:
        return System(name, path, [path], [], None, read_labels(path, name, encoding))
    results, runs = list(map(read_result, files)), []
    for file, result in zip(files, results, strict=True):
        runs.append(score_of_run(result, shipped_name(source) or name, str(file)))
        if runs[-1].counts is None:
            raise AbsahubError(f"{file} holds no scored predictions. Run `absahub evaluate` again.")
    return System(name, path, files, runs, results[0], _labels_of(name, results[0]))


def _labels_of(name: str, result: RunResult) -> Labels | None:
    if not result.references:
        return None
    classes = list(map(label_key, result.labels))
    return Labels(
        name,
        predicted=[classes[label] for labels in result.predictions for label in labels],
        gold=[classes[label] for labels in result.references for label in labels],
        sentences=[index for index, labels in enumerate(result.references) for _ in labels],
    )


def check_same_test_set(a: System, b: System) -> None:
    tasks = [side.result.task if side.result else DEFAULT_TASK for side in (a, b)]
    if tasks[0] != tasks[1]:
        raise AbsahubError(
            f"{a.name} is of the {tasks[0]} task and {b.name} of the {tasks[1]} task. "
            f"Compare two of the same task; a plain file of labels is of the {DEFAULT_TASK} task."
        )
    if a.result and b.result and a.result.test_fingerprint != b.result.test_fingerprint:
        first, second = (f"{r.dataset}, test {r.test_fingerprint}" for r in (a.result, b.result))
        raise AbsahubError(
            f"{a.name} ({first}) and {b.name} ({second}) were scored on different data. "
            "Score both on one test set with `absahub evaluate`."
        )


def with_texts(run: Labels, result: RunResult, file: Labels) -> Labels:
    """A run's labels with its corpus's texts, which `file` can then be checked against.

    Without the corpus, the run still tells which of the file's rows must share a text.
    """
    try:
        if result.dataset in CORPORA:
            test = load_test_set(result.dataset, result.task)
            corpus = gold_labels(run.name, test.to_list(), label_names(test))
            if corpus.gold == run.gold:
                return replace(run, subjects=corpus.subjects)
    except AbsahubError as error:
        logger.info(f"The texts of {result.dataset} could not be read: {error}")
    rows = zip(run.sentences or (), file.subjects.get("text", ()), strict=False)
    for number, ((sentence, text), (following, next_text)) in enumerate(pairwise(rows), 1):
        if sentence == following and are_unlike(text, next_text):
            raise AbsahubError(
                f"{file.name}: examples {number} and {number + 1} have different texts, but in "
                f"{run.name} they are of one sentence. Give the examples in the test set's order."
            )
    logger.info(
        f"The test texts of {run.name} are not at hand, so those of {file.name} were checked only "
        "in part. `absahub evaluate --predictions` checks them all."
    )
    return run
