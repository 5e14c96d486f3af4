"""The files that repeat the user's own columns, with a line for each thing found in a row."""

from pathlib import Path

import pandas as pd

from absahub.analysis.inputs.export import Export
from absahub.analysis.mentions import in_cell
from absahub.inference.writers import csv_table, kept_names

_LABELS = {-1: "negative", 1: "positive"}


def write_rows(
    export: Export,
    mentions: pd.DataFrame,
    review_themes: pd.DataFrame,
    statuses: pd.DataFrame,
    expressions: bool,
    folder: Path,
) -> None:
    """mentions.csv, review-themes.csv and skipped.csv."""
    added = ["aspect", "mention", *["column"] * (len(export.text_columns) > 1), "start", "end"]
    added += ["label", "score", "sentence", *["expression"] * expressions, "theme", "repeat_of"]
    added += ["detected_language", *["request"] * expressions]
    names = kept_names(export.columns, ["row", *added, "quote", *statuses])

    def cells(review: int) -> dict[str, object]:
        row = export.rows[review]
        return {"row": row.number} | {name: row.values[column] for column, name in names.items()}

    if skipped := statuses[statuses["status"] != "ok"].to_dict("index"):
        with csv_table(folder / "skipped.csv", ["row", *names.values(), *statuses]) as table:
            for review, fault in skipped.items():
                table.add(cells(review) | fault)
    beside_text = [name for column, name in names.items() if column not in export.text_columns]
    reviews = list(export.reviews[["repeat_of", "language"]].itertuples())
    with csv_table(folder / "mentions.csv", ["row", *beside_text, *added]) as table:
        for mention in mentions.itertuples():
            review = reviews[mention.review]
            own = {"repeat_of": review.repeat_of or None, "detected_language": review.language}
            own |= {"score": round(mention.score, 4), "request": mention.request or None}
            table.add(mention._asdict() | own | in_cell(mention) | cells(mention.review))
    columns = ["row", *beside_text, "theme", "label", "score", "quote"]
    with csv_table(folder / "review-themes.csv", columns) as table:
        for line in review_themes.itertuples():
            own = {"theme": line.theme, "label": _LABELS[line.sign], "quote": line.context}
            table.add(own | {"score": round(line.score, 4)} | cells(line.review))
