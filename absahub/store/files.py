"""Where caches live, how content is named, and how to write so that a crash spoils no file."""

import errno
import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from absahub.errors import AbsahubError


def cache_dir(topic: str) -> Path:
    """A folder under `ABSAHUB_CACHE`, by default `~/.cache/absahub`. All in it can be rebuilt."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("ABSAHUB_CACHE") or user_cache / "absahub") / topic
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` when there is no room for it. Libraries hide that in errors of their own."""
    try:
        yield
    except Exception as error:
        causes = f"{error} {error.__context__}"
        for code in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            hidden = f"[Errno {code}]" in causes or f"(os error {code})" in causes
            if hidden and not getattr(error, "filename", None):
                cause = f"{os.strerror(code)}. Make room for it, and run the command again"
                raise OSError(code, cause, str(path)) from error
        raise


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with writing(path):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_not_read(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write or delete a file that the same command reads, under any of its names.

    An output that is a folder stands for all that is in it.
    """
    inputs = [file for file in inputs if file.exists()]
    for output in outputs:
        real = Path(os.path.realpath(output))  # `new/../file` does not exist until it is written
        for file in inputs if real.exists() else ():
            if any(map(real.samefile, [file, *file.resolve().parents])):
                verb = "is" if real.samefile(file) else "holds"
                raise AbsahubError(
                    f"The output {output} {verb} the input file {file}, which would be lost. "
                    "Choose another output."
                )


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_hash(files: Sequence[Path]) -> str:
    hashes = list(map(file_sha256, files))
    return hashes[0] if len(hashes) == 1 else fingerprint(hashes)


def fingerprint(content: object) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
