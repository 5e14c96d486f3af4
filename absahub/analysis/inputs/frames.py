"""A DataFrame or a Dataset, as a file that a job can stream."""

from pathlib import Path
from typing import Any

import pandas as pd
from datasets import Dataset

from absahub.errors import AbsahubError
from absahub.inference.writers import write_json_lines


def save_frame(reviews: Any, folder: Path) -> Path:
    """A row's number is then its position, from 1."""
    if isinstance(reviews, Dataset):
        reviews = reviews.to_pandas()
    if not isinstance(reviews, pd.DataFrame):
        raise AbsahubError(
            f"The reviews are a {type(reviews).__name__}. Give a file's path, a pandas DataFrame "
            "or one split of a Dataset."
        )
    if reviews.empty or reviews.columns.has_duplicates:
        raise AbsahubError("The table of reviews is empty, or has two columns of one name.")
    cells = reviews.rename(columns=str).astype(object)
    file = folder / "reviews.jsonl"
    with file.open("w", encoding="utf-8", errors="replace") as lines:
        write_json_lines(lines, cells.where(cells.notna(), None).to_dict("records"))
    return file
