"""A corpus's files, from the mirror, the cache or upstream. Each is checked on every use."""

import logging
import os
import time
from pathlib import Path

from absahub.dataset_scripts.corpora.declared import Corpus, CorpusFile
from absahub.errors import AbsahubError
from absahub.storage import atomic_path, cache_dir, file_sha256

logger = logging.getLogger(__name__)

UPSTREAM = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30.0
PAUSES_SECONDS = (0.0, 1.0, 4.0)  # before each attempt
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}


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
    cached = cache_dir("corpora") / file.sha256[:16] / Path(file.path).name
    if not cached.is_file() or file_sha256(cached) != file.sha256:
        _download(file, cached)
    return cached


def _download(file: CorpusFile, destination: Path) -> None:
    import requests

    url = f"{UPSTREAM}/{file.repo}/{file.commit}/{file.path}"
    logger.info("Downloading %s", url)
    for pause in PAUSES_SECONDS:
        time.sleep(pause)
        try:
            return _download_once(url, file, destination)
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else None
            cause = f"the server answered {status}"
            if status not in _WORTH_RETRYING:
                break
        except requests.RequestException as error:
            cause = f"the connection failed or timed out ({type(error).__name__})"
        except AbsahubError as error:
            cause = str(error)
    raise AbsahubError(
        f"Could not download {url}: {cause}. Try again, or save the file as "
        f"FOLDER/{file.repo}/{file.path} and set ABSAHUB_CORPORA=FOLDER."
    )


def _download_once(url: str, file: CorpusFile, destination: Path) -> None:
    import requests

    with (
        requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
        atomic_path(destination) as scratch,
    ):
        response.raise_for_status()
        with scratch.open("wb") as out:
            for chunk in response.iter_content(1 << 16):
                out.write(chunk)
                if out.tell() > file.size:
                    break
        if file_sha256(scratch) != file.sha256:
            raise AbsahubError("what arrived has the wrong checksum")
