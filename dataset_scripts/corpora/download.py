"""A corpus's files, from the mirror, the cache or upstream. Each is checked on every use."""

import logging
import os
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.corpora.declared import Corpus, CorpusFile
from absahub.errors import AbsahubError
from absahub.store.files import cache_dir, file_sha256

logger = logging.getLogger(__name__)

UPSTREAM = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30.0
RETRIES = 2


def fetch(corpus: Corpus, file: CorpusFile) -> Path:
    mirror = os.environ.get("ABSAHUB_CORPORA")
    mirrored = Path(mirror, file.repo, file.path).expanduser() if mirror else None
    if mirrored and mirrored.is_file():
        if file_sha256(mirrored) != file.sha256:
            raise AbsahubError(
                f"{mirrored} is not the published file of {corpus.id}: its SHA-256 should be "
                f"{file.sha256}. Restore it, or give its path as the data set."
            )
        return mirrored
    if corpus.needs_licence:
        raise AbsahubError(
            f"{corpus.id} needs a licence from its owners, so absahub never downloads it. "
            f"{corpus.terms}. Then convert it with the scripts of SemEval-2022 Task 10 "
            "(github.com/jerbarnes/semeval22_structured_sentiment), and give the folder of "
            "train.json, dev.json and test.json as the data set."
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
