"""What goes up for a folder of results: each `result.json`, and a card that ranks them."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from absahub.errors import AbsahubError
from absahub.hub.checkpoints import visible_files
from absahub.hub.client import Upload
from absahub.hub.markdown import CARD_FILE, render_card
from absahub.ranking import build_cells, rank_cells
from absahub.ranking.report.exports import to_markdown
from absahub.ranking.sources.scores import score_of_run
from absahub.store.results import RESULT_FILE, read_result

logger = logging.getLogger(__name__)


def results_upload(folder: Path, repo: str, runs: Sequence[Path] | None = None) -> Upload:
    """All the runs under `folder`, or only `runs`. Those already in the repository stay."""
    found = [run / RESULT_FILE for run in runs] if runs else visible_files(folder, RESULT_FILE)
    if not found:
        raise AbsahubError(
            f"There is no {RESULT_FILE} under {folder}. Give the --output-dir of a finished "
            "`absahub train` or `benchmark`."
        )
    files: dict[str, Path | bytes] = {}
    scores = []
    for file in found:
        result, path = read_result(file), file.relative_to(folder).as_posix()
        if path == RESULT_FILE:  # a lone run gets its place in a sweep, where it replaces no other
            added = [result.name, (shots := result.settings.get("shots")) and f"{shots}-shots"]
            variant = "-".join([result.method, *filter(None, added)])
            place = [result.dataset, variant, f"seed-{result.seed}"]
            path = "/".join([*map(name_part, place), RESULT_FILE])
        files[path] = file
        scores.append(score_of_run(result, repo, str(file)))
    reports = []
    for task in sorted({score.task for score in scores}):
        try:
            ranking = rank_cells(build_cells(scores, task), complete_only=True)
        except AbsahubError as error:
            logger.warning(f"The card has no ranking of the {task} task: {error}")
        else:
            reports.append(re.sub(r"(?m)^#", "##", to_markdown(ranking)))
    metadata = {"viewer": False, "tags": ["absahub", "sentiment-analysis", "benchmark"]}
    card = render_card("results", metadata, repo=repo, runs=len(found), reports=reports)
    return Upload("dataset", files | {CARD_FILE: card.encode()})


def name_part(name: str) -> str:
    """A name in the characters that a repository's name may have."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-") or "data"
