"""What goes up for a corpus: Parquet and a card, which plain `load_dataset` reads."""

import hashlib
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absahub.dataset_scripts import (
    CORPORA,
    Corpus,
    corpus_name,
    dropped_counts,
    label_names,
    load_corpus,
)
from absahub.dataset_scripts.user.files import split_files
from absahub.errors import AbsahubError
from absahub.hub.client import Upload
from absahub.hub.markdown import CARD_FILE, render_card
from absahub.store.files import file_sha256
from absahub.tasks import task_names

_OWN_FOLDER = "data"  # of the corpus's own task; each other task has a folder of its name

_LISTS = {
    "aspects": "`aspects`: start, end, label",
    "opinions": "`opinions`: holder, target, expression, polarity",
    "themes": "`themes`: theme, polarity; and `asked`, the themes that it was labelled for",
}


def corpus_upload(
    source: str | Path,
    repo: str,
    *,
    private: bool,
    license: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Upload:
    """A corpus by its id, or the user's own data, for which `license` states the terms."""
    built_in = CORPORA.get(source) if isinstance(source, str) else None
    corpus = built_in or _copied_corpus(source)
    _check_terms(source, corpus, private, license)
    tasks: list[str | None] = [None, *(built_in.tasks[1:] if built_in else ())]
    files: dict[str, bytes] = {}
    configs, views = [], []
    for task in tasks:
        data = load_corpus(source, task, columns=columns, encoding=encoding)
        paths = {split: f"{task or _OWN_FOLDER}/{split}.parquet" for split in data}
        files |= {paths[split]: _parquet(rows) for split, rows in data.items()}
        content = hashlib.sha256(b"".join(files[path] for path in paths.values())).hexdigest()
        configs.append(
            {
                "config_name": task or "default",
                # `datasets` keys its cache on the card, and would serve an earlier upload's rows.
                "description": f"content {content[:16]}",
                "data_files": [{"split": split, "path": path} for split, path in paths.items()],
            }
        )
        views.append(
            {
                "name": task or "default",
                "sizes": data.num_rows,
                "labels": label_names(data),
                "list": next(_LISTS[name] for name in _LISTS if name in data["test"].features),
                "dropped": dropped_counts(data),
            }
        )
    license = _hub_license(corpus.terms) if corpus else license
    metadata = {
        "pretty_name": corpus.title if corpus else corpus_name(source),
        "license": license,
        "language": corpus and [corpus.language],
        "task_categories": ["text-classification", "token-classification"],
        "tags": ["absahub", "sentiment-analysis"],
        "configs": configs,
    }
    context = {"corpus": corpus, "name": corpus_name(source), "license": license, "views": views}
    files[CARD_FILE] = render_card("corpus", metadata, repo=repo, **context).encode()
    folders = [_OWN_FOLDER, *task_names()]
    return Upload("dataset", files, tuple(f"{folder}/*.parquet" for folder in folders))


def _copied_corpus(source: str | Path) -> Corpus | None:
    """The corpus whose published files these are. Naming them by path does not lift its terms."""
    own = {file_sha256(f) for files in split_files(source).values() for f in files if f.is_file()}
    known = [corpus for corpus in CORPORA.values() if own & {f.sha256 for f in corpus.files}]
    return min(known, key=lambda corpus: corpus.redistributable, default=None)


def _check_terms(
    source: str | Path, corpus: Corpus | None, private: bool, license: str | None
) -> None:
    if corpus and not (corpus.redistributable or private):
        raise AbsahubError(
            f"The terms of {corpus.id} do not allow redistribution ({corpus.terms}), so it is "
            "never pushed publicly. Pass --private for a copy of your own."
        )
    if corpus and license:
        raise AbsahubError(f"{corpus.id} keeps its own terms ({corpus.terms}). Drop --license.")
    if not (corpus or private or license):
        raise AbsahubError(
            f"The terms of {source} are unknown. If it is yours to publish, state them, as in "
            "--license cc-by-4.0. Otherwise pass --private."
        )


def _hub_license(terms: str) -> str | None:
    named = re.fullmatch(r"CC [A-Z-]+ \d\.\d|Apache-2\.0", terms)
    return terms.lower().replace(" ", "-") if named else None


def _parquet(rows: Any) -> bytes:
    from pyarrow import parquet

    content = io.BytesIO()
    parquet.write_table(rows.data.table, content)  # its schema holds the labels' names
    return content.getvalue()
