"""A visitor's data. It lives in their browser, and the server has it only during a request."""

import base64
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gradio as gr
from gradio.state_holder import SessionState, StateHolder

from absahub.errors import AbsahubError
from absahub.spaces.widgets import parts, script


class UploadedFile(NamedTuple):
    name: str
    content: bytes

    @classmethod
    def from_picker(cls, value: str) -> "UploadedFile":
        content, _, name = value.partition(":")
        return cls(Path(name).name, base64.b64decode(content))

    def check_limit(self, count: int, most: int, what: str, command: str) -> None:
        if count > most:
            raise AbsahubError(
                f"{self.name} has {count:,} {what}, but this page takes {most:,} at most. "
                f"Cut it down, or run `absahub {command}` on your own machine."
            )

    @contextmanager
    def on_disk(self, formats: Collection[str]) -> Iterator[Path]:
        """In a folder that is then deleted, and that no message names.

        `formats` are plain text, since a compressed file could unpack to any size.
        """
        suffix = Path(self.name).suffix
        if suffix[1:].upper() not in formats:
            raise AbsahubError(f"{self.name} is not a {' or '.join(formats)} file. Save it as one.")
        with TemporaryDirectory() as folder:
            try:
                (file := Path(folder, self.name)).write_bytes(self.content)
                yield file
            except AbsahubError as error:
                raise AbsahubError(str(error).replace(str(file), self.name)) from None


def file_picker(label: str, limit: int, command: str) -> gr.HTML:
    """Its value is for `UploadedFile.from_picker`. Gradio's own would store the file."""
    picker = parts.file_picker(label, limit, f"absahub {command}")
    return gr.HTML(
        "", html_template=str(picker), js_on_load=script("file_picker"), apply_default_css=False
    )


class _NoSessions(StateHolder):
    """Gradio's own keeps each visitor's inputs and outputs, and writes them to deep links."""

    def __getitem__(self, session_id: str) -> SessionState:
        return SessionState(self.blocks)


def keep_nothing(app: gr.Blocks) -> None:
    """Make a launched app forget each request once it is answered."""
    app.server_app.state_holder = _NoSessions()
    app.server_app.state_holder.set_blocks(app)
    process = app._queue.process_events

    async def process_and_forget(events: list[Any], *arguments: Any) -> None:
        try:
            await process(events, *arguments)
        finally:
            for event in events:  # the queue holds on to its latest event
                event.data = event.request = None
            _clear_text_caches()

    app._queue.process_events = process_and_forget


def _clear_text_caches() -> None:
    """These packages cache their work on the latest texts and phrases, in bounded caches."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("absahub.text.", "absahub.analysis.")):
            for value in list(vars(module).values()):
                if hasattr(value, "cache_info") and value.cache_info().maxsize:
                    value.cache_clear()
