"""A tiny copy of the method under check."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from absahub.contract import stand_ins
from absahub.modeling import Method
from absahub.modeling.base import AbsaModel
from absahub.records import Sentence
from absahub.training.settings import Settings, default_settings, resolve_settings

TINY = 20


def kind_contract(method: Method) -> Any:
    return import_module(f"absahub.contract.{method.model.task}")


def require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def require_close(
    ours: torch.Tensor, theirs: torch.Tensor, fault: str, within: float = 1e-4
) -> None:
    require(ours.shape == theirs.shape, f"{fault}: shapes {ours.shape} and {theirs.shape}")
    gap = float((ours - theirs).abs().max()) if ours.numel() else 0.0
    require(gap <= within, f"{fault}, by {gap:.2g}")


class Subject:
    """Every setting named `*_size` is made small, and every `*dropout` is turned off."""

    def __init__(
        self, method: Method, folder: Path, family: str = "bert", **overrides: Any
    ) -> None:
        self.method, self.folder, self.family, self.overrides = method, folder, family, overrides
        self.task = kind_contract(method)

    @cached_property
    def settings(self) -> Settings:
        values = default_settings(self.method)
        own = self.method.model.setting_types()
        tiny: dict[str, Any] = {name: TINY for name in own if name.endswith("_size")}
        tiny |= {name: 0.0 for name in own if name.endswith("dropout")}
        if "vectors" in own and values["vectors"]:
            tiny["vectors"] = stand_ins.make_vectors(self.folder / "vectors.txt")
        if "encoder" in own:
            tiny["encoder"] = stand_ins.make_encoder(self.folder / self.family, self.family)
        if "parser" in own:
            tiny["parser"] = stand_ins.make_parser()
        return resolve_settings(self.method, None, tiny | self.overrides)

    def new_model(
        self, labels: Sequence[str] = (), sentences: Sequence[Sentence] = ()
    ) -> AbsaModel:
        labels, sentences = labels or self.task.LABELS, sentences or self.task.SENTENCES
        return self.settings.new_model(labels, sentences, seed=0)

    def steps(self, model: AbsaModel, sentences: Sequence[Sentence]) -> Iterator[int]:
        """Train without end. At each yield, the step's gradients are still there."""
        batch = model.processor(sentences)
        optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=0.01)
        for step in range(1, 10_000):
            optimizer.zero_grad()
            loss = model.train()(**batch).loss
            require(loss is not None and loss.isfinite(), f"The loss is {loss} at step {step}")
            loss.backward()
            optimizer.step()
            yield step

    @cached_property
    def model(self) -> AbsaModel:
        """After a few steps, so that no layer that starts at zero hides the ones before it."""
        model = self.new_model()
        next(step for step in self.steps(model, self.task.SENTENCES) if step == 3)
        return model.eval()

    @torch.no_grad()
    def outputs(self, model: AbsaModel, sentences: Sequence[Sentence]) -> list[torch.Tensor]:
        """Each sentence's scores, without padding, from a single batch."""
        return self.task.outputs(model.eval(), sentences)
