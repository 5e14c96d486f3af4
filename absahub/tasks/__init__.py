"""What is scored and ranked. Each module here that has a `TASK` adds one. None imports torch."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from absahub.errors import unknown_name
from absahub.tasks.task import Measure, ModelKind, Scored, Task

__all__ = [
    "DEFAULT_TASK",
    "Measure",
    "ModelKind",
    "Scored",
    "Task",
    "get_task",
    "list_tasks",
    "model_kind",
    "task_for",
    "task_names",
]

DEFAULT_TASK = "aspect"  # of a sweep, a table of scores or a file of labels that names none


@cache
def list_tasks() -> tuple[Task, ...]:
    """In the order in which `rank` looks for one to rank."""
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    tasks = (module.TASK for module in modules if hasattr(module, "TASK"))
    return tuple(sorted(tasks, key=lambda task: (task.order, task.name)))


def task_names(model: str | None = None) -> list[str]:
    """Of all tasks, or of those that one kind of model does."""
    return [task.name for task in list_tasks() if model in (None, task.model.name)]


def get_task(name: str) -> Task:
    for task in list_tasks():
        if task.name == name:
            return task
    raise unknown_name("task", name, task_names())


def model_kind(name: str) -> ModelKind:
    """What a model's `task` attribute stands for."""
    return get_task(name).model


def task_for(model: str, served: Iterable[str]) -> Task | None:
    """A run's task: the first of those that the data serves which this kind of model does."""
    return next((task for task in map(get_task, served) if task.model.name == model), None)
