"""`model.push_to_hub`, where transformers' own would keep an earlier model's card and scores."""

import os
from pathlib import Path
from typing import Any


class PushesWhole:
    def push_to_hub(self: Any, repo_id: str, **options: Any) -> str:
        """Upload the whole checkpoint in one commit, as `absahub.push_model` does."""
        try:
            from absahub import push_model
        except ImportError:  # this code came with a checkpoint
            return super().push_to_hub(repo_id, **options)  # type: ignore[misc]
        return push_model(self, repo_id, **options)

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
