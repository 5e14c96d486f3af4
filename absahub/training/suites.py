"""A suite: many sweeps, declared in a TOML file."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from absahub.dataset_scripts import corpus_name
from absahub.errors import AbsahubError, unknown_name
from absahub.ranking.sources.loading import ABLATIONS
from absahub.tables import open_text
from absahub.training.sweep import run_folder

PRESETS = ("cpu", "paper")
_SHIPPED = Path(__file__).parent / "data"


@dataclass
class SuiteCell:
    """One variant of a method on one dataset, with all its seeds."""

    model: str
    dataset: str
    name: str | None
    settings: dict[str, Any]
    ablation: str | None
    seeds: list[int]

    def root(self, output_dir: Path) -> Path:
        """The folder of its sweep. An ablation differs from other runs only in its settings."""
        return output_dir / ABLATIONS / self.ablation if self.ablation else output_dir

    def folders(self, output_dir: Path) -> list[Path]:
        root, dataset = self.root(output_dir), corpus_name(self.dataset)
        return [run_folder(root, self.model, self.name, None, seed, dataset) for seed in self.seeds]


class _Sweep(BaseModel):
    model_config = ConfigDict(extra="forbid")

    models: list[str]
    datasets: list[str]
    seeds: list[int] = [1]
    name: str | None = None
    ablation: str | None = None
    presets: list[Literal["cpu", "paper"]] = ["cpu", "paper"]
    settings: dict[str, Any] = {}
    cpu: dict[str, Any] = {}
    paper: dict[str, Any] = {}
    cpu_epochs: dict[str, int] = {}


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sweep: list[_Sweep]
    groups: dict[str, list[str]] = {}
    ready_models: list[str] = []

    def cells(self, preset: str, seeds: Sequence[int] | None = None) -> list[SuiteCell]:
        """In the file's order. `seeds` take the place of every sweep's own."""
        if preset not in PRESETS:
            raise unknown_name("preset", preset, PRESETS)
        cells: dict[Path, SuiteCell] = {}
        for sweep in self.sweep:
            for cell in self._cells_of(sweep, preset) if preset in sweep.presets else ():
                first = cells.setdefault(cell.folders(Path())[0].parent, cell)
                if first.settings != cell.settings:
                    raise AbsahubError(
                        f"The suite runs {cell.model} on {cell.dataset} with two sets of settings. "
                        "Give one of the sweeps a name."
                    )
                first.seeds = list(dict.fromkeys(seeds or [*first.seeds, *cell.seeds]))
        return list(cells.values())

    def _cells_of(self, sweep: _Sweep, preset: str) -> Iterator[SuiteCell]:
        for dataset in self._expanded(sweep.datasets):
            epochs = sweep.cpu_epochs.get(dataset) if preset == "cpu" else None
            own: Mapping[str, Any] = getattr(sweep, preset)
            settings = {**sweep.settings, **own, **({"epochs": epochs} if epochs else {})}
            for model in self._expanded(sweep.models):
                # Named by its method's id, a shortened run stays in that method's row.
                name = sweep.name or (model if epochs else None)
                yield SuiteCell(model, dataset, name, settings, sweep.ablation, sweep.seeds)

    def _expanded(self, names: list[str]) -> list[str]:
        return [member for name in names for member in self.groups.get(name, [name])]


def read_suite(suite: str | Path) -> Suite:
    """`suite` is the name of one that absahub ships, or a file."""
    shipped = {file.stem: file for file in _SHIPPED.glob("*.toml")}
    file = shipped.get(str(suite), Path(suite).expanduser())
    if not file.suffix:
        raise unknown_name("suite", str(suite), shipped)
    try:
        with open_text(file) as text:
            return Suite.model_validate(tomllib.loads(text.read()))
    except tomllib.TOMLDecodeError as error:
        raise AbsahubError(f"{file} is not TOML: {error}.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise AbsahubError(f"{file} is not a suite, at {place}: {fault['msg']}.") from error
