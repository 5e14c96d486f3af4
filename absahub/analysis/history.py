"""How an export differs from the one that its folder was last run on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from absahub.analysis.inputs.export import Export
from absahub.analysis.inputs.matching import match_reviews
from absahub.store.analysis import REVIEWS, AnalysisFolder
from absahub.store.files import files_hash
from absahub.store.working_folder import OtherWork


@dataclass(frozen=True)
class Update:
    """Numbers of reviews. `before` is that of the previous export."""

    before: int
    added: int
    edited: int
    removed: int


@dataclass(frozen=True)
class History:
    """A rerun on the same reviews keeps the `update`, so its report still says what was new."""

    input: str  # the hash of the files
    continues: bool = False  # whether the folder holds an analysis of these reviews
    update: Update | None = None


def compare_with_stored(export: Export, folder: AnalysisFolder) -> History:
    """Refuse an export that shares no review with the stored one, unless it is to replace it."""
    digest, last = files_hash(export.files), folder.last
    if not last:
        return History(digest)
    earlier = Update(**last["update"]) if last.get("update") else None
    if digest == last["input"]:
        return History(digest, True, earlier)
    if file := folder.stored_file(REVIEWS):
        with np.load(file) as stored:
            old = pd.DataFrame(stored["hashes"], columns=stored["columns"])
        same, *edits = map(len, match_reviews(old, export.hashes, list(export.groups)))
        kept = same + (edited := sum(edits))
        update = Update(len(old), len(export.hashes) - kept, edited, len(old) - kept)
        if same or old.empty:
            is_unchanged = same == len(old) == len(export.hashes)
            return History(digest, True, earlier if is_unchanged else update)
    else:
        cells = "\n".join(passage.cell for passages in export.passages for passage in passages)
        if any(sentence in cells for sentence in folder.quoted_sentences()):
            return History(digest, True)
    if not folder.overwrite:
        raise OtherWork(
            f"{' and '.join(file.name for file in export.files)} shares no review with the "
            f"analysis in {folder.folder}. To add its reviews, give the earlier files too. Else "
            "choose another --output-dir, or pass --overwrite to replace that analysis."
        )
    return History(digest)


def store_reviews(export: Export, staged: Path) -> None:
    hashes = export.hashes
    np.savez(staged / REVIEWS, hashes=hashes.to_numpy(), columns=np.array(list(hashes)))
