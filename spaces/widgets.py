"""What the tabs share. All that a visitor sees of anyone's text passes through `render`."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
from huggingface_hub.constants import ENDPOINT

from absahub.errors import AbsahubError
from absahub.reporting.templates import load_templates
from absahub.spaces import highlights, papers
from absahub.tasks import list_tasks

# Each kind of work serves one visitor at a time: neither matplotlib nor a model is thread-safe.
_EVENT = {
    "api_visibility": "private",
    "concurrency_limit": 1,
    "show_progress": "minimal",
    "trigger_mode": "always_last",  # a click while the last one is running is not lost
    "preprocess": False,  # Gradio would check a choice against a session, and none is kept
}
RANKING_EVENT = _EVENT | {"concurrency_id": "ranking"}
MODEL_EVENT = _EVENT | {"concurrency_id": "models"}
QUICK_EVENT = _EVENT | {"concurrency_id": "quick"}
ANALYSIS_EVENT = MODEL_EVENT | {"show_progress": "full"}  # it shares the other tabs' models


_templates = load_templates(Path(__file__).parent / "templates")
_templates.filters["percent"] = lambda share: f"{share:.0%}"
_templates.globals |= {
    function.__name__: function
    for function in (
        *(highlights.runs, highlights.outermost, highlights.context_of),
        *(highlights.segments, highlights.lanes, papers.paper_title, papers.paper_link),
    )
}
_templates.globals["hub"] = ENDPOINT
_templates.globals["kinds"] = {
    task.name: task.short_title for task in list_tasks() if task.name == task.model.name
}


parts: Any = _templates.get_template("parts.html.jinja").module


def render(template: str, **context: Any) -> str:
    return _templates.get_template(f"{template}.html.jinja").render(context)


def stylesheet() -> str:
    names = "colours.css", "tables.css", "space.css"
    return "\n".join(_source(name) for name in names)


def script(*names: str) -> str:
    return "\n".join(_source(f"{name}.js") for name in names)


def _source(name: str) -> str:
    assert _templates.loader
    return _templates.loader.get_source(_templates, name)[0]


def notice(message: object) -> str:
    """In place of `gr.Error`, which would show markup as markup."""
    return str(parts.notice(message))


def showing_mistakes(view: Callable[..., str]) -> Callable[..., str]:
    @wraps(view)
    def guarded(*arguments: Any) -> str:
        try:
            return view(*arguments)
        except AbsahubError as error:
            return notice(error)

    return guarded


def panel(content: str = "", id: str | None = None, scripts: tuple[str, ...] = ()) -> gr.HTML:
    """Rendered HTML with its scripts. Its tables can be sorted."""
    code = f'{script("tables", *scripts)}\nwatch("value", refreshTables);'
    return gr.HTML(str(content), elem_id=id, js_on_load=code, apply_default_css=False)


def updated(offer: dict[str, Any], chosen: Any) -> Any:
    """New choices for a control. It keeps its value if it can, since that may be a newer click."""
    return gr.update(choices=offer["choices"]) if offer["value"] == chosen else gr.update(**offer)
