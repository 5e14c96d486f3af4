"""One run: a method, a data set and a seed, from the data to a checkpoint and its result."""

import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate import Accelerator
from accelerate.utils import set_seed

from absahub.dataset_scripts.names import Names
from absahub.errors import AbsahubError
from absahub.hub.layout import model_files
from absahub.identity import identity
from absahub.modeling import Method, get_method, load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.results import RunResult
from absahub.runtime.devices import Device, repeatable
from absahub.runtime.precision import choose_precision
from absahub.runtime.processes import join_processes, make_accelerator, on_main_process
from absahub.training import warm_start
from absahub.training.data import Data
from absahub.training.evaluation import encode, result_on_test, score
from absahub.training.leaks import recall_training
from absahub.training.lora import low_rank
from absahub.training.run_folder import RunFolder
from absahub.training.settings import SOURCES, Settings, resolve_settings
from absahub.training.trainer import Trainer

logger = logging.getLogger(__name__)


def plan_run(
    model: str | None,
    dataset: Names,
    *,
    seed: int,
    preset: str | None,
    settings: Mapping[str, Any] | None,
    columns: Mapping[str, str] | None,
    encoding: str | None,
    from_checkpoint: str | Path | None,
    new_head: bool,
    trust_remote_code: bool,
) -> "Run":
    """Check the arguments of `absahub.train`, and load the data and any model to start from."""
    if from_checkpoint is None:
        if model is None or new_head:
            raise AbsahubError("Give --model, or --from-checkpoint, which alone takes --new-head.")
        method = get_method(model)
        resolved = resolve_settings(method, preset, _applicable(method, settings))
        return Run(resolved, Data.load(dataset, method.model.task, columns, encoding), seed)
    start = load_model(from_checkpoint, trust_remote_code=trust_remote_code)
    if model not in (None, start.method.id):
        raise AbsahubError(f"{from_checkpoint} is a {start.method.id}, but --model is {model}.")
    resolved = warm_start.settings_from(start, preset, _applicable(start.method, settings))
    data = Data.load(dataset, start.kinds, columns, encoding)
    recall_training(start, from_checkpoint, dataset, columns, encoding)
    set_seed(check_seed(seed))
    start = start.extended_for(data.splits["train"])
    if new_head:
        start = warm_start.with_new_head(start, data.labels)
    warm_start.check_labels(from_checkpoint, start, data.labels)
    origin = warm_start.origin(from_checkpoint, new_head)
    data = data.numbered_as(start.config.label_names)
    return Run(resolved, data, seed, start, origin, model_files(from_checkpoint))


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise AbsahubError(f"The seed {seed} is out of range. Use one from 0 to {2**32 - 1}.")
    return seed


def _applicable(method: Method, settings: Mapping[str, Any] | None) -> dict[str, Any]:
    unused = [name for name in SOURCES if name in (settings or {}) and name not in method.needs]
    if unused:
        logger.warning(f"{method.id} uses no {' and no '.join(unused)}, so that is ignored.")
    return {name: value for name, value in (settings or {}).items() if name not in unused}


@dataclass
class Run:
    settings: Settings
    data: Data
    seed: int
    start: AbsaModel | None = None
    origin: dict[str, Any] = field(default_factory=dict)  # where `start` came from
    start_files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.data.check_fit(self.settings.method)

    def files_read(self) -> list[Path]:
        method, own = self.settings.method, self.settings.model
        sources = [own[name] for name in SOURCES if own.get(name)]
        if method.plugin_source is not None:
            sources.append(inspect.getfile(method.model))
        return [*self.data.files, *self.start_files, *(f for s in sources for f in model_files(s))]

    def carry_out(
        self,
        output_dir: Path,
        *,
        resume: bool,
        overwrite: bool,
        trackers: Sequence[Any] = (),
        device: Device = None,
        preset: str | None = None,
        save: Callable[[AbsaModel, RunResult, Path], None] | None,
    ) -> RunResult:
        """`save` writes the checkpoint into the folder that it is given."""
        method, recorded = self.settings.method, self.settings.recorded() | self.origin
        run = identity(method.id, check_seed(self.seed), self.data.fingerprint(), recorded)
        folder = RunFolder(output_dir, self.files_read())
        accumulation = self.settings.recipe.gradient_accumulation
        precision = self._precision(folder, device, preset, resume)
        accelerator = make_accelerator(
            device, precision, accumulation, trackers, output_dir / "logs"
        )
        try:
            claim = partial(folder.claim, run, accelerator.num_processes, resume, overwrite)
            if finished := on_main_process(accelerator, claim):
                logger.info(f"{output_dir} is already finished.")
                return finished
            on_main_process(accelerator, partial(folder.record_precision, precision))
            accelerator.init_trackers(f"{method.id}-{Path(self.data.name).name}", recorded)
            with repeatable(accelerator.device):
                model, result = self._train(accelerator, folder.state_file, recorded)
            accelerator.log({f"test/{name}": value for name, value in result.metrics.items()})
            save_model = partial(save, model, result) if save else None
            on_main_process(accelerator, partial(folder.finish, result, save_model))
            return result
        finally:
            folder.release()
            for tracker in accelerator.trackers:  # end_training would also part the processes
                tracker.finish()
            accelerator.free_memory()

    def _precision(
        self, folder: RunFolder, device: Device, preset: str | None, resume: bool
    ) -> str:
        """No part of the run's identity, unless a setting names it. A stopped run keeps its own."""
        asked, chosen = self.settings.recipe.mixed_precision, join_processes(device).device
        if resume and folder.state_file.exists():
            return choose_precision(asked or folder.recorded_precision(), chosen)
        has_encoder = bool(self.settings.model.get("encoder"))
        return choose_precision(asked, chosen, fastest=preset == "cpu" and has_encoder)

    def _train(
        self, accelerator: Accelerator, state_file: Path, recorded: dict[str, Any]
    ) -> tuple[AbsaModel, RunResult]:
        recipe, task, splits = self.settings.recipe, self.data.task, self.data.splits
        model = self.start or self.settings.new_model(self.data.labels, splits["train"], self.seed)
        texts = TrainingTexts.of(sentence["text"] for sentence in splits["train"])
        model.training_texts = texts | model.training_texts if self.start else texts
        examples = {name: encode(model, split) for name, split in splits.items()}

        def validate() -> dict[str, float]:
            sentences, encoded = splits["validation"], examples["validation"]
            return score(accelerator, model, task, sentences, encoded).metrics

        metric = recipe.select_on or task.select_on
        with low_rank(model, recipe.lora_rank, self.seed):
            trainer = Trainer(accelerator, model, recipe, self.seed, metric)
            trainer.fit(examples["train"], validate, state_file)
        # Scoring happens in full precision, as it will for whoever loads the checkpoint.
        accelerator.unwrap_model(trainer.prepared, keep_fp32_wrapper=False)
        return model, result_on_test(
            accelerator,
            model,
            self.data,
            examples["test"],
            seed=self.seed,
            settings=recorded,
            validation_metrics=trainer.history[trainer.best_epoch - 1].validation,
            best_epoch=trainer.best_epoch,
            seconds_per_epoch=fmean(epoch.seconds for epoch in trainer.history),
            history=trainer.history,
        )
