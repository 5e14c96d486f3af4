"""A checkpoint's model card, made from its run."""

from pathlib import Path

from absahub.modeling.base import AbsaModel
from absahub.results import RunResult
from absahub.storage import write_text


def write_model_card(model: AbsaModel, result: RunResult, folder: Path) -> None:
    scores = ", ".join(f"{name} {value:.2%}" for name, value in result.metrics.items())
    write_text(
        folder / "README.md",
        f"# {result.method}\n\n{model.method.summary} ({model.method.paper})\n\n"
        f"Trained with absahub. Its test scores are {scores}. `result.json` has the whole run.\n",
    )
