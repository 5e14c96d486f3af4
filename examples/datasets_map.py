"""A column of opinions for a `datasets.Dataset`: python datasets_map.py reviews.csv out.parquet"""

import sys
from functools import cache
from typing import Any

from datasets import Dataset, Features, List, Value

SPANS = List({"start": Value("int64"), "end": Value("int64"), "text": Value("string")})
OPINION = {
    "target": SPANS,
    "expression": SPANS,
    "polarity": Value("string"),
    "score": Value("float64"),
}


@cache  # once in each process, so that `num_proc` sends no weights
def load(model: str) -> Any:
    import absahub  # here, or `num_proc` would try to pickle the module

    return absahub.pipeline(model)


def find_opinions(texts: list[str | None], model: str) -> dict[str, Any]:
    found = load(model)([text or "" for text in texts])
    return {"opinions": [[{key: o[key] for key in OPINION} for o in row] for row in found]}


def with_opinions(reviews: Dataset, model: str = "ready", num_proc: int | None = None) -> Dataset:
    return reviews.map(
        find_opinions,
        input_columns="text",
        fn_kwargs={"model": model},
        batched=True,  # 1,000 texts, which the pipeline sorts by length
        num_proc=num_proc,
        features=Features(**reviews.features, opinions=List(OPINION)),  # a batch may have none
    )


if __name__ == "__main__":
    with_opinions(Dataset.from_csv(sys.argv[1])).to_parquet(sys.argv[2])
