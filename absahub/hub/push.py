"""`push`: a checkpoint, a corpus, a folder of results or the Space, each in one commit."""

import logging
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args

from absahub.dataset_scripts import CORPORA
from absahub.errors import AbsahubError, unknown_name
from absahub.hub.checkpoints import UPLOADED, checkpoint_upload, is_checkpoint, visible_files
from absahub.hub.client import Hub, RepoType, SpaceHardware, Upload, check_name
from absahub.hub.export import export
from absahub.ready import ready_model
from absahub.store.files import fingerprint
from absahub.store.remote import fetch, is_on_hub
from absahub.store.results import RESULT_FILE

logger = logging.getLogger(__name__)

Kind = Literal["checkpoint", "corpus", "results", "space"]
_LONGEST_NAME = 96


@dataclass(frozen=True)
class Pushed:
    repo: str
    repo_type: RepoType
    files: Mapping[str, int]  # the size of each, in bytes
    url: str | None  # of the commit; None after a dry run


def push(
    source: str | Path,
    repo: str,
    *,
    kind: Kind | None = None,
    private: bool = False,
    dry_run: bool = False,
    output_dir: str | Path | None = None,
    license: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    results: Sequence[str | Path] = (),
    checkpoints: Sequence[str | Path] = (),
    hardware: SpaceHardware | None = None,
    trust_remote_code: bool = False,
    token: str | None = None,
) -> Pushed:
    """Publish `source` as the Hub repository `repo`, which is made if need be.

    `source` is a checkpoint or results (a folder or a Hub id), a corpus id, labelled data, or
    "space". `license` and `columns` describe your own data; `results` and `checkpoints` are what
    the Space shows, and `hardware` what it runs on. A dry run needs no token. `output_dir` gets a
    copy of what goes up.
    """
    is_ready = ready_model(source) is not None and kind in (None, "checkpoint")
    if is_on_hub(source) and kind not in ("corpus", "space"):
        source = fetch(str(source), {"dataset": (), "model": UPLOADED})
    kind = "checkpoint" if is_ready else _kind_of(source, kind)
    for option, value, owner in [
        ("--license", license, "corpus"),
        ("--column", columns, "corpus"),
        ("--encoding", encoding, "corpus"),
        ("--results", results, "space"),
        ("--checkpoint", checkpoints, "space"),
        ("--hardware", hardware, "space"),
    ]:
        if value and kind != owner:
            raise AbsahubError(f"{option} is for a {owner}, but {source} is pushed as {kind}.")
    if is_ready:  # it has no folder until it is merged with its encoder
        with TemporaryDirectory() as scratch:
            where: Any = {"private": private, "dry_run": dry_run, "output_dir": output_dir}
            return push(export(source, scratch), repo, token=token, **where)
    copy = Path(output_dir).expanduser().resolve() if output_dir is not None else None
    if copy and (copy.is_file() or any(copy.glob("*"))):  # so it holds nothing that is read
        raise AbsahubError(f"{output_dir} is not an empty folder. Choose another --output-dir.")
    if "/" not in check_name(repo) and not dry_run:
        repo = Hub(token).full_name(repo)

    # Each kind imports only its own libraries.
    if kind == "checkpoint":
        folder = Path(source).expanduser()
        upload = checkpoint_upload(folder, repo, trust_remote_code=trust_remote_code)
    elif kind == "corpus":
        from absahub.hub.corpora import corpus_upload

        upload = corpus_upload(
            source, repo, private=private, license=license, columns=columns, encoding=encoding
        )
    elif kind == "results":
        from absahub.hub.runs import results_upload

        upload = results_upload(Path(source).expanduser(), repo)
    else:
        from absahub.hub.space import space_upload

        upload = space_upload(
            results, checkpoints, hardware=hardware, trust_remote_code=trust_remote_code
        )

    message = f"Upload the {kind} with absahub"
    url = None if dry_run else Hub(token).send(upload, repo, private=private, message=message)
    if copy:  # only now, so that the same command can follow a failure
        _copy(upload, copy)
    sizes = {
        name: len(content) if isinstance(content, bytes) else content.stat().st_size
        for name, content in sorted(upload.files.items())
    }
    return Pushed(repo, upload.repo_type, sizes, url)


def _kind_of(source: str | Path, given: Kind | None) -> Kind:
    if given is not None and given not in get_args(Kind):
        raise unknown_name("kind", given, get_args(Kind))
    if source == "space" and given in (None, "space"):
        return "space"
    if (source in CORPORA or is_on_hub(source)) and given in (None, "corpus"):
        return "corpus"
    path = Path(source).expanduser()
    if not source or not path.exists():
        raise AbsahubError(
            f"There is no file or folder {str(source)!r} to push. Give a checkpoint, a folder of "
            "results, labelled data, an id from `absahub list datasets`, or 'space'."
        )
    if given == "space":
        raise AbsahubError(f"To show {source} in the Space, push 'space' with --results {source}.")
    if given is not None:
        return given
    if is_checkpoint(path) or any(path.glob("*.safetensors")):
        return "checkpoint"
    if path.is_dir() and visible_files(path, RESULT_FILE):
        return "results"
    if (path / ".training").exists():
        raise AbsahubError(f"{source} holds a run that is not finished. Finish it with --resume.")
    return "corpus"


def _copy(upload: Upload, folder: Path) -> None:
    for name, content in upload.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            shutil.copyfile(content, folder / name)


def check_destination(repo: str | None, repo_type: RepoType, *, private: bool) -> None:
    """Called before training, so that a missing token or a wrong name costs no time."""
    if repo is not None:
        check_name(repo)
        Hub().check_access(repo, repo_type, private=private)
    elif private:
        raise AbsahubError("--private is for an upload. Add --push-to-hub OWNER/NAME, or drop it.")


def push_run(folder: Path, repo: str, *, private: bool) -> None:
    """Push a checkpoint that was just trained. A failure says how to repeat the upload alone."""
    try:
        logger.info(f"Pushed: {push(folder, repo, kind='checkpoint', private=private).url}")
    except AbsahubError as error:
        again = ["absahub", "push", str(folder), repo, *["--private"] * private]
        raise AbsahubError(
            f"{error} The run is safe on disk, and this repeats the upload: {shlex.join(again)}"
        ) from None


def repo_name(base: str, parts: Sequence[str]) -> str:
    """BASE-PART-PART. A hash keeps names apart where they had to be cut short or respelt."""
    from absahub.hub.runs import name_part

    owner, name = "-".join([base, *map(name_part, parts)]).split("/")
    if len(name) > _LONGEST_NAME or any(name_part(p) != p.replace("+", "-") for p in parts):
        name = f"{name[: _LONGEST_NAME - 7].rstrip('-.')}-{fingerprint(parts)[:6]}"
    return f"{owner}/{name}"


def push_sweep(
    folder: Path, runs: Sequence[Path], transfers: Sequence[Path], repo: str, *, private: bool
) -> None:
    """The results go to the dataset `repo`, and each checkpoint to a model named after it."""
    from absahub.hub.runs import results_upload

    hub = Hub()
    try:
        repo = hub.full_name(repo)
        upload = results_upload(folder, repo, [*runs, *transfers])
        message = "Upload the results with absahub"
        logger.info(f"Pushed: {hub.send(upload, repo, private=private, message=message)}")
        for run in runs:
            if not is_checkpoint(run):
                logger.warning(f"{run} was finished earlier without a checkpoint, so none goes up.")
                continue
            model = repo_name(repo, run.relative_to(folder).parts)
            logger.info(f"Pushed: {push(run, model, private=private).url}")
    except AbsahubError as error:
        raise AbsahubError(
            f"{error} The runs are safe on disk: the same command, without --overwrite, trains "
            "none of them again and repeats the upload."
        ) from None
