"""Which ready models there are. Each has its adapter, heads and card in a folder of `data`."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT = "ready"
MULTILINGUAL = "ready-multilingual"
THEMES = "ready-themes"
ADAPTER_FILE = "adapter.safetensors"


@dataclass(frozen=True)
class ReadyModel:
    name: str
    encoder: str
    revision: str
    english_only: bool = True

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / "data" / self.name


_MULTILINGUAL_ENCODER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
READY_MODELS = {
    model.name: model
    for model in (
        ReadyModel(DEFAULT, "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"),
        ReadyModel(
            "ready-small",
            "sentence-transformers/all-MiniLM-L6-v2",
            "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        ),
        ReadyModel(MULTILINGUAL, *_MULTILINGUAL_ENCODER, english_only=False),
        ReadyModel(THEMES, *_MULTILINGUAL_ENCODER, english_only=False),
    )
}


def ready_model(checkpoint: str | Path) -> ReadyModel | None:
    """The ready model of this name, unless a local checkpoint has the name too."""
    return None if Path(checkpoint, "config.json").exists() else READY_MODELS.get(str(checkpoint))
