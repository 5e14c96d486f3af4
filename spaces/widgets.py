"""What the tabs share. All that a visitor sees of anyone's text passes through `render`."""

import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr

from absahub.errors import AbsahubError
from absahub.ranking.measures import heading
from absahub.reporting.templates import load_templates
from absahub.spaces import highlights, papers
from absahub.spaces.boards import Boards
from absahub.tasks import get_task, list_tasks

TEMPLATES = Path(__file__).parent / "templates"

# Each kind of work serves one visitor at a time: neither matplotlib nor a model is thread-safe.
_EVENT = {"api_visibility": "private", "concurrency_limit": 1, "show_progress": "minimal"}
RANKING_EVENT = _EVENT | {"concurrency_id": "ranking", "trigger_mode": "always_last"}
MODEL_EVENT = _EVENT | {"concurrency_id": "models"}
UPLOAD_EVENT = _EVENT | {"concurrency_id": "uploads"}
ANALYSIS_EVENT = _EVENT | {"concurrency_id": "analyses", "show_progress": "full"}


def _data_url(content: str | bytes, media_type: str) -> str:
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{media_type};base64,{encoded.decode()}"


_templates = load_templates(TEMPLATES)
_templates.filters |= {"data_url": _data_url, "percent": lambda share: f"{share:.0%}"}
_templates.globals |= {
    function.__name__: function
    for function in (
        *(highlights.runs, highlights.outermost, highlights.context_of),
        *(highlights.segments, highlights.lanes, papers.paper_title, papers.paper_link),
    )
}
_templates.globals["kinds"] = {
    task.name: task.short_title for task in list_tasks() if task.name == task.model.name
}


def render(template: str, **context: Any) -> str:
    return _templates.get_template(f"{template}.html.jinja").render(context)


def notice(message: object) -> str:
    """In place of `gr.Error`, which would show markup as markup."""
    return render("notice", message=message)


def showing_mistakes(view: Callable[..., str]) -> Callable[..., str]:
    @wraps(view)
    def guarded(*arguments: Any) -> str:
        try:
            return view(*arguments)
        except AbsahubError as error:
            return notice(error)

    return guarded


def panel(content: str, id: str | None, scripts: tuple[str, ...] = ("tables",)) -> gr.HTML:
    """Rendered HTML with its scripts. By default, its tables can be sorted."""
    code = "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in scripts)
    return gr.HTML(content, elem_id=id, js_on_load=code)


@contextmanager
def size_guard(limit: int, command: str) -> Iterator[None]:
    """A column whose uploads are refused in the browser, with a reason, if over `limit` bytes."""
    with gr.Column(elem_classes="size-guarded"):
        yield
        panel(render("size_guard", limit=limit, command=command), None, ("size_guard",))


def board_pickers(boards: Boards) -> tuple[gr.Radio, gr.Radio, gr.Radio]:
    """The results, task and metric."""
    names = list(boards.scores)
    source = gr.Radio(names, value=names[0], label="Results", min_width=200)
    task, metric = board_choices(boards, names[0], None, None)
    return (
        source,
        gr.Radio(**task, label="Task", min_width=200),
        gr.Radio(**metric, label="Metric", min_width=200),
    )


def board_choices(
    boards: Boards, source: str, task: str | None, metric: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tasks and metrics on offer. Each stays as it was chosen, if it still can."""
    tasks = one_of([(get_task(name).short_title, name) for name in boards.tasks(source)], task)
    metrics = boards.metrics(source, tasks["value"])
    return tasks, one_of([(heading(name), name) for name in metrics], metric)


def one_of(choices: list[tuple[str, str]], wanted: str | None) -> dict[str, Any]:
    values = [value for _, value in choices]
    return {"choices": choices, "value": wanted if wanted in values else values[0]}
