"""How an export differs from the one that its folder was last run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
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
    arrivals: np.ndarray  # for each review, the number of the export in which it came, from 0
    continues: bool = False  # whether the folder holds an analysis of these reviews
    update: Update | None = None
    added: Sequence[int] = ()  # with `edited`, the positions of the update's reviews
    edited: Sequence[int] = ()
    causes: Sequence[str] = ()  # their names in the last run


def compare_with_stored(export: Export, folder: AnalysisFolder) -> History:
    """Refuse an export that shares no review with the stored one, unless it is to replace it."""
    digest, last = files_hash(export.files), folder.last
    arrivals = np.zeros(len(export.reviews), np.int32)
    if not last:
        return History(digest, arrivals)
    continued = partial(History, digest, arrivals, True, causes=last.get("causes", ()))
    if file := folder.stored_file(REVIEWS):
        with np.load(file) as stored:
            old = pd.DataFrame(stored["hashes"], columns=stored["columns"])
            was_added, was_edited, came = stored["is_added"], stored["edited"], stored["arrivals"]
        same, *edits = match_reviews(old, export.hashes, list(export.groups))
        kept = pd.concat([same, *edits])
        arrivals += came.max(initial=0) + 1
        arrivals[kept["new"]] = came[kept["old"]]
        if digest == last["input"] or len(same) == len(old) == len(export.hashes):
            added = same["new"][was_added[same["old"]]]
            edited = same["new"][same["old"].isin(was_edited)]
            return continued(last["update"] and Update(**last["update"]), list(added), list(edited))
        if len(same) or old.empty:
            added = export.hashes.index.difference(kept["new"])
            update = Update(len(old), len(added), len(kept) - len(same), len(old) - len(kept))
            return continued(update, list(added), list(kept["new"][len(same) :]))
    else:
        cells = "\n".join(passage.cell for passages in export.passages for passage in passages)
        if digest == last["input"] or any(own in cells for own in folder.quoted_sentences()):
            return continued()
    if not folder.overwrite:
        raise OtherWork(
            f"{' and '.join(file.name for file in export.files)} shares no review with the "
            f"analysis in {folder.folder}. To add its reviews, give the earlier files too. Else "
            "choose another --output-dir, or pass --overwrite to replace that analysis."
        )
    return History(digest, np.zeros_like(arrivals))


def store_reviews(export: Export, history: History, staged: Path) -> None:
    table = export.hashes
    columns, is_added = np.array(list(table)), table.index.isin(history.added)
    edited = np.flatnonzero(table.index.isin(history.edited))
    np.savez(
        staged / REVIEWS,
        hashes=table.to_numpy(),
        columns=columns,
        is_added=is_added,
        edited=edited,
        arrivals=history.arrivals[table.index],
    )
