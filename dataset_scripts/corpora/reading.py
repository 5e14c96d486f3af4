"""Reading a corpus that has an id, from the mirror, the cache or upstream, with checksums."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.corpora.declared import Corpus, CorpusFile
from absahub.dataset_scripts.entries import MISPLACED, Entry, fold_text
from absahub.dataset_scripts.examples import CheckedSentence, Source, check_entry, target_mention
from absahub.dataset_scripts.readers import READERS
from absahub.dataset_scripts.splits import complete_splits
from absahub.errors import AbsahubError
from absahub.store.files import cache_dir, file_sha256

logger = logging.getLogger(__name__)

_SAMPLE_SHARE = 0.2  # a tenth of so few sentences would be too few to score
UPSTREAM = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30.0
RETRIES = 2


def read_corpus(corpus: Corpus) -> Source:
    if corpus.format == "sample":
        examples = [check_entry(entry) for entry in _sample_entries(corpus.id)]
        splits = complete_splits({"train": examples}, _SAMPLE_SHARE)
    else:
        splits = {}
        for file in corpus.files:
            for entry in READERS[corpus.format](fetch(corpus, file), None):
                splits.setdefault(entry.split or file.split, []).append(_example(entry))
    return Source(splits, corpus.labels, corpus.tasks)


def _example(entry: Entry) -> CheckedSentence:
    """A published file cannot be mended, so what has wrong offsets is left out and counted."""
    if entry.problem:
        entry.unusable = MISPLACED
    for index, mention in enumerate(entry.mentions):
        if mention.term and mention.end and not (entry.unusable or mention.unusable):
            found = entry.text[mention.start : mention.end]
            if fold_text(found) != fold_text(mention.term):
                entry.mentions[index] = mention._replace(unusable=MISPLACED)
    return check_entry(entry)


def _sample_entries(name: str) -> Iterator[Entry]:
    from absahub.dataset_scripts.corpora.sample import read_sample

    for sentence in read_sample(name.removeprefix("sample-")):
        id, opinions = sentence["id"], sentence["opinions"]
        yield Entry(
            id,
            id,
            sentence["text"],
            [target_mention(sentence["text"], o) for o in opinions],
            opinions,
        )


def fetch(corpus: Corpus, file: CorpusFile) -> Path:
    mirror = os.environ.get("ABSAHUB_CORPORA")
    mirrored = Path(mirror, file.repo, file.path).expanduser() if mirror else None
    if mirrored and mirrored.is_file():
        if file_sha256(mirrored) != file.sha256:
            raise AbsahubError(
                f"{mirrored} is not the published file of {corpus.id}: its SHA-256 should be "
                f"{file.sha256}. Restore it, or give its path as the dataset."
            )
        return mirrored
    if corpus.needs_licence:
        raise AbsahubError(
            f"{corpus.id} needs a licence from its owners, so absahub never downloads it. "
            f"{corpus.terms}. Then convert it with the scripts of SemEval-2022 Task 10 "
            "(github.com/jerbarnes/semeval22_structured_sentiment), and give the folder of "
            "train.json, dev.json and test.json as the dataset."
        )
    if mirrored:
        raise AbsahubError(
            f"ABSAHUB_CORPORA names a mirror, but it lacks {mirrored}, a file of {corpus.id}. "
            "Add the file, or unset ABSAHUB_CORPORA to download it."
        )
    return _download(file)


def _download(file: CorpusFile) -> Path:
    import pooch

    url, name = f"{UPSTREAM}/{file.repo}/{file.commit}/{file.path}", Path(file.path).name
    cache = pooch.Pooch(
        cache_dir(f"corpora/{file.sha256[:16]}"),
        base_url="",
        registry={name: f"sha256:{file.sha256}"},
        urls={name: url},
        retry_if_failed=RETRIES,
    )

    def download(*arguments: Any) -> None:
        logger.info("Downloading %s", url)
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(*arguments)
        Path(arguments[1]).chmod(cache.abspath.stat().st_mode & 0o666)  # pooch's own is private

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(cache.fetch(name, downloader=download))
    except (OSError, ValueError) as error:  # a connection's fault, or a wrong checksum
        raise AbsahubError(
            f"Could not download {url}: {str(error).rstrip('.')}. Try again, or save the file as "
            f"FOLDER/{file.repo}/{file.path} and set ABSAHUB_CORPORA=FOLDER."
        ) from error
