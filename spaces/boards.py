"""The results that can be browsed, read once, and a visitor's own scores among them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking import Cell, build_cells, load_scores, rank_cells
from absahub.ranking.measures import TIME, heading
from absahub.ranking.sources.loading import SHIPPED, default_metric
from absahub.ranking.sources.score_tables import read_scores
from absahub.ranking.sources.scores import LEADERBOARD, PAPER, Score
from absahub.spaces.uploads import UploadedFile
from absahub.tables import open_table
from absahub.tasks import DEFAULT_TASK, get_task, task_names

logger = logging.getLogger(__name__)

OURS, OTHER_ENCODERS, PAPERS, BOTH = "ours", "other-encoders", "paper", "both"
TITLES = {
    OURS: "Ours",
    OTHER_ENCODERS: "Ours, all encoders",
    PAPERS: "The paper's",
    BOTH: "Ours and the paper's",
}
UPLOADED = "your table"  # the source of a visitor's scores
MAX_UPLOAD_BYTES = 64_000


class Boards:
    """`scores` holds those of each choice of results, with the opening one first."""

    def __init__(self, results: Sequence[str | Path], methods: Mapping[str, Any]) -> None:
        own, paper = load_scores(results) if results else _shipped(), load_scores([PAPER])
        self.scores = {PAPERS: paper}
        if ours := [score for score in own if score.source != PAPER]:
            fair = _like_the_paper(ours, {score.method for score in paper}) or ours
            self.scores = {BOTH: fair + paper} if ours != own else {}
            self.scores[OURS] = fair
            if len(fair) < len(ours):
                self.scores[OTHER_ENCODERS] = [s for s in ours if s.task == DEFAULT_TASK]
            self.scores |= {PAPERS: paper, BOTH: fair + paper}
        self.methods = methods  # descriptions, by id
        self.cells = cache(lambda source, task: build_cells(self.scores[source], task))
        for task in self.tasks(OURS) if ours else ():
            self.cells(OURS, task)  # so that the owner, not a visitor, hears of a fault

    def tasks(self, source: str) -> list[str]:
        present = {score.task for score in self.scores[source]}
        return [task for task in task_names() if task in present]

    def metrics(self, source: str, task: str) -> list[str]:
        cells = self.cells(source, task)
        known = (*get_task(task).measure_names, TIME)
        return [name for name in known if any(name in cell.means for cell in cells)]

    def family(self, cell: Cell) -> str:
        return self.methods.get(cell.method, {}).get("family", "other")

    def coverage(self) -> dict[str, list[str]]:
        """For each method, the tasks that it has results for, with the encoders that ran."""
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for score in (score for scores in self.scores.values() for score in scores):
            encoder = score.components.get("encoder", "").rpartition("/")[2]
            found[score.method][get_task(score.task).short_title.lower()] |= {encoder} - {""}
        return {
            method: [
                f"{t} ({', '.join(sorted(names))})" if names else t for t, names in own.items()
            ]
            for method, own in found.items()
        }

    def filtered(
        self, source: str, task: str, corpora: Collection[str], families: Collection[str]
    ) -> list[Cell]:
        """An empty filter lets all through."""
        return [
            cell
            for cell in self.cells(source, task)
            if (not corpora or cell.dataset in corpora)
            and (not families or self.family(cell) in families)
        ]

    def with_uploaded(self, source: str, task: str, uploaded: Sequence[Score]) -> list[Cell]:
        """Nothing of `uploaded` is kept here, where other visitors could meet it."""
        if not any(score.task == task for score in uploaded):
            return self.cells(source, task)
        # The intervals take seconds, so they come from the cells that were built before.
        plain = [replace(score, counts=None) for score in self.scores[source]]
        built = {(cell.variant, cell.dataset): cell for cell in self.cells(source, task)}
        return [
            cell if UPLOADED in cell.sources else built.get((cell.variant, cell.dataset), cell)
            for cell in build_cells([*plain, *uploaded], task)
        ]


def _like_the_paper(scores: Sequence[Score], methods: Collection[str]) -> list[Score]:
    """Of the shipped classifiers, only the paper's methods."""
    return [
        s
        for s in scores
        if (s.source, s.task) != (LEADERBOARD, DEFAULT_TASK) or s.method in methods
    ]


def _shipped() -> list[Score]:
    """The leaderboard, if this copy has one that can be ranked."""
    if not SHIPPED[LEADERBOARD].exists():
        return []
    try:
        scores = load_scores([LEADERBOARD])
        cells = build_cells([replace(score, counts=None) for score in scores])
        return scores if rank_cells(cells, complete_only=True).methods[1:] else []
    except AbsahubError as error:
        logger.warning(f"The leaderboard is not shown: {error}")
        return []


def read_upload(upload: UploadedFile, task: str = DEFAULT_TASK) -> list[Score]:
    """A visitor's table of scores, if it is within the limits."""
    check = partial(upload.check_limit, command="rank")
    check(len(upload.content), MAX_UPLOAD_BYTES, "bytes")
    with upload.on_disk(("CSV", "TSV")) as file:
        check(len(open_table(file, expect=("method", "dataset")).columns), 64, "columns")
        scores = read_scores(file, UPLOADED, default_metric(task))
    check(len(scores), 1000, "rows")
    check(len({score.method for score in scores}), 20, "methods")
    check(len({score.dataset for score in scores}), 30, "datasets")
    check(max(len(n) for s in scores for n in (s.method, s.dataset)), 80, "characters in a name")
    return [replace(score, place=score.place.replace(str(file), file.name)) for score in scores]


def board_pickers(boards: Boards) -> list[gr.Dropdown]:
    """The results, task and metric."""
    offers = zip(
        ("Results", "Task", "Metric"), board_choices(boards, None, None, None), strict=True
    )
    return [gr.Dropdown(**o, label=label, filterable=False, min_width=150) for label, o in offers]


def board_choices(boards: Boards, source: Any, task: Any, metric: Any) -> list[dict[str, Any]]:
    """The results, tasks and metrics on offer. Each stays as it was chosen, if it still can."""
    sources = one_of([(TITLES[name], name) for name in boards.scores], source)
    tasks = one_of([(get_task(n).short_title, n) for n in boards.tasks(sources["value"])], task)
    metrics = boards.metrics(sources["value"], tasks["value"])
    return [sources, tasks, one_of([(heading(name), name) for name in metrics], metric)]


def one_of(choices: list[tuple[str, str]], wanted: str | None) -> dict[str, Any]:
    values = [value for _, value in choices]
    return {"choices": choices, "value": wanted if wanted in values else values[0]}
