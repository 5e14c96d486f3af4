"""Talking to the Hub: checking the token, and making one commit that is safe to repeat."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from json import JSONDecodeError
from pathlib import Path
from typing import Any, Literal, TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import parse_ratelimit_headers, validate_repo_id

from absahub.errors import AbsahubError

logger = logging.getLogger(__name__)

RepoType = Literal["model", "dataset", "space"]
SpaceHardware = Literal["cpu", "zerogpu"]
T = TypeVar("T")

_WAITS = (1, 4)  # seconds before each further try
_LONGEST_WAIT = 310  # the Hub's rate limits reset every five minutes
_FLAVOURS: dict[str, Any] = {"cpu": "cpu-basic", "zerogpu": "zero-a10g"}
_LOG_IN = "Run `hf auth login` with a token that can write, or set HF_TOKEN."


@dataclass(frozen=True)
class Upload:
    """The content of one commit."""

    repo_type: RepoType
    files: Mapping[str, Path | bytes]  # by path in the repository
    replaces: tuple[str, ...] = ()  # patterns of files that an earlier upload must not leave behind
    hardware: SpaceHardware | None = None  # of a Space; by default, the first that is allowed


class HubError(AbsahubError):
    """A call that failed. `status` is None if the Hub did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def check_name(repo: str) -> str:
    try:
        validate_repo_id(repo)
    except HFValidationError as error:
        raise AbsahubError(
            f"{repo!r} is not a repository's name. Give OWNER/NAME, in letters, digits, '-', '_' "
            "and '.', with at most 96 characters in the name."
        ) from error
    return repo


class Hub:
    """The Hub as one token sees it. No error that leaves here holds the token."""

    def __init__(self, token: str | None = None) -> None:
        token = token or get_token()
        if not token:
            raise AbsahubError(f"Pushing needs a Hugging Face token, and there is none. {_LOG_IN}")
        if not (token.isascii() and token.isprintable()) or " " in token:
            raise AbsahubError(f"The token holds a space or an odd character. {_LOG_IN}")
        self._token = token
        self._api = HfApi(token=token)

    def full_name(self, repo: str) -> str:
        """A bare name belongs to the token's owner."""
        return repo if "/" in repo else f"{self._call(repo, self._api.whoami)['name']}/{repo}"

    def check_access(self, repo: str, repo_type: RepoType, *, private: bool) -> None:
        """Find out, before hours of training, whatever would surely stop the upload."""
        try:
            user = self._call(repo, self._api.whoami)
            owners = [user["name"], *(org["name"] for org in user.get("orgs", []))]
            access = user.get("auth", {}).get("accessToken", {}).get("role")
            if access == "read":
                raise AbsahubError(f"The Hugging Face token can only read. {_LOG_IN}")
            repo = repo if "/" in repo else f"{owners[0]}/{repo}"
            has_other_owner = repo.partition("/")[0].casefold() not in map(str.casefold, owners)
            # A fine-grained token may not be allowed to list its organisations.
            if has_other_owner and access != "fineGrained":
                raise AbsahubError(
                    f"The token cannot write to {repo}. Choose a name under {' or '.join(owners)}."
                )
            self._call(repo, lambda: self._existing_files(repo, repo_type, private))
        except HubError as error:
            if error.status in (None, 401, 403):
                raise
            logger.warning(f"The Hub answered {error.status}, so the token could not be checked.")

    def send(
        self, upload: Upload, repo: str, *, private: bool, message: str, **options: Any
    ) -> str:
        """Make the commit, and return its address. `options` go to `HfApi.create_commit`."""
        kind, revision = upload.repo_type, options.get("revision")

        def commit() -> str:
            existing = self._existing_files(repo, kind, private)
            if existing is None and kind == "space":
                self._create_space(repo, private, upload.hardware)
            elif existing is None:
                self._api.create_repo(repo, repo_type=kind, private=private or None, exist_ok=True)
            elif upload.hardware:
                self._api.request_space_hardware(repo, _FLAVOURS[upload.hardware])
            if revision:
                if not revision.startswith("refs/pr/"):
                    self._api.create_branch(repo, repo_type=kind, branch=revision, exist_ok=True)
                existing = self._existing_files(repo, kind, private, revision)
            operations: list[Any] = [
                *(CommitOperationAdd(name, content) for name, content in upload.files.items()),
                *(
                    CommitOperationDelete(name)
                    for name in existing or ()
                    if name not in upload.files
                    and any(fnmatchcase(name, pattern) for pattern in upload.replaces)
                ),
            ]
            return self._api.create_commit(
                repo, operations, repo_type=kind, commit_message=message, **options
            ).commit_url

        return self._call(repo, commit)

    def collect(
        self, owner: str, title: str, repos: Sequence[tuple[RepoType, str]], private: bool
    ) -> str:
        """Add the repositories to a collection, which is made if need be, and give its address."""
        create = partial(self._api.create_collection, title, namespace=owner, private=private)
        collection = self._call(f"{owner}/{title}", partial(create, exists_ok=True))
        held = {(item.item_type, item.item_id) for item in collection.items}
        for kind, repo in (item for item in repos if item not in held):
            add = partial(self._api.add_collection_item, collection.slug, repo, kind)
            self._call(repo, partial(add, exists_ok=True))
        return collection.url

    def _create_space(self, repo: str, private: bool, hardware: SpaceHardware | None) -> None:
        try:
            self._api.create_repo(
                repo,
                repo_type="space",
                private=private or None,
                exist_ok=True,
                space_sdk="gradio",
                space_hardware=hardware and _FLAVOURS[hardware],
            )
        except HfHubHTTPError as error:
            if hardware or error.response.status_code != 402:
                raise
            logger.info("A Gradio Space on a CPU needs a paid plan, so this one asks for ZeroGPU.")
            self._create_space(repo, private, "zerogpu")

    def _existing_files(
        self, repo: str, repo_type: RepoType, private: bool, revision: str | None = None
    ) -> list[str] | None:
        """None if there is no such repository yet."""
        try:
            info: Any = self._api.repo_info(repo, repo_type=repo_type, revision=revision)
        except HfHubHTTPError as error:
            if error.response.status_code == 404:
                return None
            raise
        # The Hub ignores `private` for a repository that exists.
        if private and not info.private:
            raise AbsahubError(
                f"{repo} exists and is public, so this private upload was not made. "
                "Make it private in its settings, or choose another name."
            )
        return [file.rfilename for file in info.siblings or ()]

    def _call(self, repo: str, request: Callable[[], T]) -> T:
        waits = list(_WAITS)
        while True:
            try:
                return request()
            except AbsahubError:
                raise
            except Exception as error:  # the Hub's and its HTTP library's errors share no base
                response = getattr(error, "response", getattr(error.__cause__, "response", None))
                status = getattr(response, "status_code", None)
                asked = _wait_asked_for(getattr(response, "headers", {}), status)
                cause = getattr(error, "server_message", None) or str(error)
                # The client reads one answer as JSON before it looks at the status.
                if garbled := isinstance(error, JSONDecodeError):
                    cause = "the Hub sent an error page"
            # Outside `except`, so that no traceback quotes the original.
            busy = garbled or (status is not None and (status == 429 or status >= 500))
            if not (busy and waits) or asked > _LONGEST_WAIT:
                cause = " ".join(cause.replace(self._token, "<token>").split())[:300]
                raise HubError(_explain(repo, status, cause), status)
            wait = max(waits.pop(0), asked)
            logger.info(f"The Hub answered {status or 'with an error'}. Trying again in {wait} s.")
            time.sleep(wait)


def _wait_asked_for(headers: Mapping[str, str], status: int | None) -> int:
    """In seconds. Any answer may have a RateLimit header, but it is the cause only of a 429."""
    if status == 429 and (limit := parse_ratelimit_headers(headers)):
        return limit.reset_in_seconds + 1  # as huggingface_hub's own retries do
    return int(asked) if (asked := headers.get("Retry-After", "")).isdigit() else 0


def _explain(repo: str, status: int | None, cause: str) -> str:
    if status is None:
        return f"Cannot push to {repo}: {cause.rstrip('.')}. Check the connection, and try again."
    if status == 401:
        return f"The Hub refused the token (401). {_LOG_IN}"
    if status == 402:
        return (
            f"The Hub wants a paid plan for {repo} (402: {cause.rstrip('.')}). A Gradio Space on a "
            "CPU needs one. Without it, use --hardware zerogpu if the account may have another "
            "such Space, or run `absahub demo` on your own machine."
        )
    if status == 403:
        return f"The token may not write to {repo} (403: {cause}). {_LOG_IN}"
    if status == 429:
        return f"The Hub is limiting requests (429), so {repo} was not pushed. Try again later."
    remedy = "Try again later." if status >= 500 else "Mend that, and try again."
    return f"The Hub answered {status} for {repo}: {cause.rstrip('.')}. {remedy}"
