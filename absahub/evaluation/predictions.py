"""Other people's systems, scored on our test sets into results that rank like ours."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import absahub
from absahub.dataset_scripts.names import Names
from absahub.dataset_scripts.user.files import find_format
from absahub.dataset_scripts.user.predictions import (
    aligned_indices,
    gold_labels,
    holds_opinions,
    label_key,
    read_labels,
    read_opinions,
)
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data
from absahub.store.files import check_not_read, file_sha256
from absahub.store.results import RESULT_FILE, Hardware, RunResult, write_result
from absahub.store.runs import check_name
from absahub.tables.text_files import existing_file

UNKNOWN_MACHINE = Hardware(device="unknown", processes=1, threads=1, precision="unknown")


def evaluate_predictions(
    file: str | Path,
    dataset: Names,
    output_dir: str | Path | None = None,
    *,
    name: str,
    seed: int | None = None,
    labels: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> RunResult:
    """Score any system's predictions for a test split, which must be in its order.

    `file` has a label for each aspect, or is JSON with the `text` and `opinions` of each sentence.
    `name` and `seed` are what a ranking knows the system by. `labels` maps its labels to the
    data's. `columns` are those of `dataset`, and `encoding` is that of both.
    """
    path = existing_file(file)
    outputs = result_files(output_dir, [path], overwrite)
    has_opinions = holds_opinions(path, encoding) or find_format(path, encoding) == "asqp"
    kind = "structured" if has_opinions else "aspect"
    data = Data.load(dataset, kind, columns, encoding, test_only=True)
    check_not_read(outputs, data.files)
    renamed = read_renaming(labels, data)
    read = _read_opinions if has_opinions else _read_labels
    result = rival_result(
        data,
        read(path, data, renamed, encoding),
        str(check_name(name)),
        {"file": f"{path.name}@{file_sha256(path)[:8]}", "labels": renamed},
        seed=seed,
        settings={"system": "predictions"},
        versions={"absahub": absahub.__version__},
        hardware=UNKNOWN_MACHINE,
    )
    for output in outputs:
        write_result(result, output.parent)
    return result


def _read_labels(
    path: Path, data: Data, renamed: Mapping[str, str], encoding: str | None
) -> list[list[Any]]:
    def rename(labels: Sequence[str] | None) -> list[str]:
        return [renamed.get(label) or label for label in labels or ()]

    file = read_labels(path, str(path), encoding)
    file = replace(file, predicted=rename(file.predicted), gold=rename(file.gold))
    test = gold_labels(data.name, data.splits["test"], data.labels)
    return by_sentence(data, aligned_indices(file, test, list(map(label_key, data.labels))))


def _read_opinions(
    path: Path, data: Data, renamed: Mapping[str, str], encoding: str | None
) -> list[list[Any]]:
    (sentences, _), test = read_opinions(path, encoding), data.splits["test"]
    if len(sentences) != len(test):
        raise AbsahubError(
            f"{path} has {len(sentences):,} sentences, but the test split of {data.name} has "
            f"{len(test):,}. Give one for each, in the order of `load_test_set`."
        )
    for number, (theirs, ours) in enumerate(zip(sentences, test, strict=True), 1):
        if theirs["text"] != ours["text"]:  # to the letter, since offsets count them
            raise AbsahubError(
                f"{path}: sentence {number} is {theirs['text'][:60]!r}, but that of {data.name} is "
                f"{ours['text'][:60]!r}. Give the test set's texts unchanged, and in its order."
            )
        if theirs.get("quoted") and not data.task.takes_strings:
            raise AbsahubError(
                f"{path}: sentence {number} has opinions without offsets, and {data.name} is "
                "scored by the overlap of spans. Give each span its start and end."
            )
    given: Iterable[list[Any]] = (s.get("quoted") or s["opinions"] for s in sentences)
    return [
        [o | {"polarity": renamed.get(label_key(o["polarity"])) or o["polarity"]} for o in opinions]
        for opinions in given
    ]


def result_files(
    output_dir: str | Path | None, inputs: Iterable[Path], overwrite: bool
) -> list[Path]:
    """The file that scoring is to write, if any."""
    outputs = [] if output_dir is None else [Path(output_dir, RESULT_FILE).expanduser()]
    check_not_read(outputs, inputs)
    if any(map(Path.exists, outputs)) and not overwrite:
        raise AbsahubError(
            f"{output_dir} holds a result. Choose another --output-dir, or pass --overwrite."
        )
    return outputs


def read_renaming(labels: Mapping[str, str] | None, data: Data) -> dict[str, str]:
    """`--label`, with both sides as `label_key` spells them."""
    renamed = {label_key(theirs): label_key(ours) for theirs, ours in (labels or {}).items()}
    for theirs, ours in renamed.items():
        if ours and ours not in map(label_key, data.labels):
            raise AbsahubError(
                f"--label {theirs}={ours} names a label that {data.name} lacks. "
                f"After the =, give one of: {', '.join(data.labels)}."
            )
    return renamed


def by_sentence(data: Data, labels: Iterable[int]) -> list[list[Any]]:
    """A label for each test aspect, in the form that a processor decodes."""
    waiting = iter(labels)
    return [[{"label": next(waiting)} for _ in s["aspects"]] for s in data.splits["test"]]


def rival_result(
    data: Data, decoded: Sequence[list[Any]], name: str, origin: Mapping[str, Any], **run: Any
) -> RunResult:
    """`origin` is no setting, since it may differ between the datasets of one system."""
    config = SimpleNamespace(label_names=data.labels, num_labels=len(data.labels), features=[])
    scored = data.task.score(data.splits["test"], decoded, config)
    scored.details["origin"] = origin
    return RunResult(method=name, **data.described(), **run | vars(scored))
