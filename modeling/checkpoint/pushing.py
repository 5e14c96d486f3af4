"""`model.push_to_hub`, where transformers' own would keep an earlier model's card and scores."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


class PushesWhole:
    def push_to_hub(
        self: Any,
        repo_id: str,
        *,
        commit_message: str | None = None,
        commit_description: str | None = None,
        private: bool | None = None,
        token: str | bool | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        max_shard_size: int | str | None = None,
        tags: Sequence[str] | None = None,
    ) -> str:
        """Upload the whole checkpoint in one commit, and return the commit's address.

        The card has the training run's scores only if the weights are still that run's.
        """
        from absahub.hub.checkpoints import model_upload
        from absahub.hub.client import Hub, check_name

        hub = Hub(token if isinstance(token, str) else None)
        repo = hub.full_name(check_name(repo_id))
        tags = [*(self.model_tags or ()), *([tags] if isinstance(tags, str) else tags or ())]
        saving: Any = {"max_shard_size": max_shard_size} if max_shard_size else {}
        with TemporaryDirectory() as scratch:
            return hub.send(
                model_upload(self, repo, Path(scratch), tags, **saving),
                repo,
                private=bool(private),
                message=commit_message or "Upload the checkpoint with absahub",
                commit_description=commit_description,
                revision=revision,
                create_pr=create_pr,
            )

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """With `push_to_hub=True`, transformers would send the weights without the processor."""
        pushing: dict[str, Any] = {}
        if kwargs.pop("push_to_hub", False):
            names = ("repo_id", "commit_message", "private", "token", "create_pr")
            pushing = {"repo_id": Path(save_directory).resolve().name}
            pushing |= {name: kwargs.pop(name) for name in names if name in kwargs}
        super().save_pretrained(save_directory, **kwargs)  # type: ignore[misc]
        if pushing and kwargs.get("is_main_process", True):
            self.push_to_hub(**pushing)
