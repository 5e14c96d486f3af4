"""From what a user names, to scores."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import get_args

from absahub.errors import AbsahubError, unknown_name
from absahub.ranking.measures import TIME
from absahub.ranking.sources.score_tables import Axis, read_scores
from absahub.ranking.sources.scores import LEADERBOARD, PAPER, Score, Split, one_line, score_of_run
from absahub.store.remote import fetch_results, is_on_hub
from absahub.store.results import RESULT_FILE, read_result
from absahub.tables.rows import fold
from absahub.tasks import DEFAULT_TASK, get_task

logger = logging.getLogger(__name__)

_DATA = Path(__file__).parents[1] / "data"
SHIPPED = {PAPER: _DATA / "paper.csv", LEADERBOARD: _DATA / "leaderboard"}
ABLATIONS = "ablations"  # the part of the leaderboard that is ranked only when it is named
_SOURCES = f"a folder of results, a table of scores, a Hub id, {PAPER!r} or {LEADERBOARD!r}"


def shipped_name(source: str | Path) -> str | None:
    """Which shipped results `source` is, or is a part of, as `leaderboard/rest14/lstm` is."""
    if isinstance(source, str) and source.partition("/")[0] == LEADERBOARD:
        return LEADERBOARD
    return PAPER if source == PAPER else None


def _locate_shipped(source: str) -> Path:
    name, *parts = filter(None, source.split("/"))
    path = SHIPPED[name]
    if not path.exists():
        raise AbsahubError(f"This copy of absahub ships no {name!r} results. Install it again.")
    for part in parts:
        known = [child.name for child in path.glob("*")]
        # A method's id stands for its only variant, as `bert-spc` does for `bert-spc+bert-base`.
        found = [child for child in known if part in (child, child.partition("+")[0])]
        if not found:
            raise unknown_name(f"part of the {name}", part, known)
        path /= min(found)
    return path


def locate(source: str | Path, wanted: str = _SOURCES) -> Path:
    """The file or folder that a SOURCE stands for. A `Path` is no shipped name or Hub id."""
    if shipped_name(source):
        return _locate_shipped(str(source))
    if is_on_hub(source):
        return fetch_results(str(source))
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise AbsahubError(f"There is no file or folder {str(source)!r}. Give {wanted}.")
    return path


def is_result_file(path: Path) -> bool:
    """Reports and other tools' tables may be JSON too, so a renamed result is known by its keys."""
    if path.suffix.lower() != ".json" or path.name == RESULT_FILE:
        return path.name == RESULT_FILE
    content = path.read_bytes()
    if b'"format_version"' not in content:
        return False
    if b'"predictions":' not in content and (b'"verdict":' in content or b'"slices":' in content):
        raise AbsahubError(
            f"{path} is a report, not a source. Give the results that it was made from."
        )
    return b'"predictions":' in content


def result_files(folder: Path) -> list[Path]:
    files = sorted(folder.rglob(RESULT_FILE))
    if folder == SHIPPED[LEADERBOARD]:
        files = [file for file in files if not file.is_relative_to(folder / ABLATIONS)]
    if not files:
        raise AbsahubError(
            f"There is no {RESULT_FILE} under {folder}. Give the --output-dir of a finished "
            "`absahub train`, `evaluate` or `benchmark`, or a table of scores."
        )
    return files


def load_scores(
    sources: Sequence[str | Path],
    *,
    metric: str | None = None,
    methods_in: Axis | None = None,
    encoding: str | None = None,
    split: Split = "test",
) -> list[Score]:
    """Every score in the sources. The options say of tables what they do not themselves."""
    if not sources:
        raise AbsahubError(
            f"There is nothing to rank. Give at least one source, such as {PAPER!r}."
        )
    if split not in get_args(Split):
        raise unknown_name("split", split, get_args(Split))
    paths = [locate(source) for source in sources]
    names = _short_names(sources, paths)
    scores, seen = [], set()
    for name, path in zip(names, paths, strict=True):
        for file in result_files(path) if path.is_dir() else [path]:
            if file.resolve() not in seen:
                seen.add(file.resolve())
                read = _read(file, name, metric, methods_in, encoding, split)
                scores += [replace(score, file=file.absolute()) for score in read]
    if split == "validation":
        scores = _validated(scores)
    _warn_of_spellings("methods", {score.method for score in scores})
    _warn_of_spellings("datasets", {score.dataset.casefold() for score in scores})
    return scores


def _validated(scores: Sequence[Score]) -> list[Score]:
    kept = [s for s in scores if s.split == "validation" and s.values.keys() - {TIME}]
    cause = "Only training records them: tables, `evaluate` and --test-on do not."
    if not kept:
        raise AbsahubError(f"The sources hold no validation scores. {cause}")
    if len(kept) < len(scores):
        lacking = len(scores) - len(kept)
        logger.warning(f"Results left out for want of validation scores: {lacking:,}. {cause}")
    return kept


def _warn_of_spellings(kind: str, names: set[str]) -> None:
    for _, alike in groupby(sorted(sorted(names), key=fold), key=fold):
        if len(spellings := list(map(repr, alike))) > 1:
            logger.warning(
                "%s are read as different %s. If they are one, spell it one way.",
                " and ".join(spellings),
                kind,
            )


def _read(
    file: Path,
    source: str,
    metric: str | None,
    methods_in: Axis | None,
    encoding: str | None,
    split: Split,
) -> list[Score]:
    if is_result_file(file):
        return [score_of_run(read_result(file), source, str(file), split)]
    if source == PAPER:
        bert, glove = {"encoder": "bert-base-uncased"}, {"vectors": "GloVe"}
        return [
            replace(s, hardware="Tesla K80", components=bert if "bert" in s.method else glove)
            for s in read_scores(file, source)
        ]
    return read_scores(file, source, metric, methods_in, encoding)


def _short_names(sources: Sequence[str | Path], paths: Sequence[Path]) -> list[str]:
    """A source is called by its last part, unless another, or a shipped one, is called so too."""
    shipped = {path: shipped_name(source) for source, path in zip(sources, paths, strict=True)}
    last_parts = [*SHIPPED, *(path.name for path in {p.resolve() for p in paths if not shipped[p]})]
    names = []
    for source, path in zip(sources, paths, strict=True):
        last = str(source) if is_on_hub(source) else path.resolve().name
        whole = f"./{source}" if str(source) in SHIPPED else source
        names.append(shipped[path] or one_line(last if last_parts.count(last) == 1 else whole))
    return names


def default_metric(task: str | None) -> str | None:
    """What a table of this task holds if it names no metric, or says only "F1"."""
    return get_task(task).measures[0].name if task and task != DEFAULT_TASK else None
