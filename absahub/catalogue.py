"""The methods and the corpora as plain data, for the command line, the docs and the Space."""

from typing import Any

from absahub.dataset_scripts import CORPORA


def describe_methods() -> list[dict[str, Any]]:
    from absahub.modeling import list_methods
    from absahub.training.settings import default_settings

    return [
        {
            "id": method.id,
            "task": method.model.task,
            "family": method.family,
            "sees": method.sees,
            "needs": method.needs,
            "summary": method.summary,
            "paper": method.paper,
            "settings": default_settings(method),
        }
        for method in list_methods()
    ]


def describe_corpora() -> list[dict[str, Any]]:
    facts = ("id", "title", "language", "credit", "terms", "redistributable", "needs_licence")
    return [
        {name: getattr(corpus, name) for name in facts} | {"tasks": list(corpus.tasks)}
        for corpus in CORPORA.values()
    ]
