"""What the names around a table of scores say: what is no score, and which way the table lies."""

import csv
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Literal

from absahub.ranking.measures import simplified

Axis = Literal["rows", "columns"]

_SUMMARY = re.compile(
    r"(macro|micro|weighted|grand|overall|mean|avg|average)?"
    r"(mean|average|avg|rank|total|overall)(score|rank)?"
)
_NO_DATA_SET = re.compile(
    r"(n|no|num|number|model|total|trainable|train|training|inference)?(of)?"
    r"(param(eter)?s?(count)?|size|layers|epochs|steps|year|[gmt]?flops|macs|memory|vram|latency|"
    r"speed|throughput|runtime|time|cost|lr|learningrate|batchsize|"
    r"sum|median|min|max|std|stdev|stddev|sd|wins|delta|δ|gain|id|index)"
    r"(m|b|k|mb|gb|ms|millions)?"
)
_LOWER_IS_BETTER = re.compile(
    r"(?<![a-z])(err|errors?|error ?rate|loss|r?mse|mae|mape|wer|cer|eer|perplexity|ppl|latency|"
    r"misclassification|ranks?|lower)(?![a-z])|↓"
)
_PART_OF_DATA = re.compile(r"(fold|seed|split|dataset|corpus|domain|task)\d+")


def _bare(name: str) -> str:
    return simplified(re.sub(r"\(.*\)|\[.*\]", "", name))


def is_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(_bare(name)))


def is_no_data_set(name: str) -> bool:
    """Whether it names a fact about a method, as "Params (M)" does, or a statistic."""
    return name == "#" or bool(_NO_DATA_SET.fullmatch(_bare(name)))


def lower_is_better(name: str) -> bool:
    return bool(_LOWER_IS_BETTER.search(name.casefold()))


def seems_turned(down_the_side: Collection[str], along_the_top: Collection[str]) -> bool:
    """Whether the names suggest data sets in the rows, or methods in the columns."""
    methods, datasets = _papers_names("method"), _papers_names("dataset")

    def lean(names: Collection[str]) -> int:
        """Positive for methods."""
        return sum(
            (name in methods or name in ("mine", "ours", "baseline") or "bert" in name)
            - (name in datasets or bool(_PART_OF_DATA.fullmatch(name)))
            for name in map(simplified, names)
        )

    return lean(along_the_top) > lean(down_the_side)


@cache
def _papers_names(column: str) -> set[str]:
    with (Path(__file__).parents[1] / "data" / "paper.csv").open(encoding="utf-8") as file:
        return {simplified(row[column]) for row in csv.DictReader(file)}
