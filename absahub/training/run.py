"""One run: a method, a dataset and a seed, from the data to a checkpoint and its result."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import set_seed

from absahub.dataset_scripts import CORPORA
from absahub.errors import AbsahubError
from absahub.evaluation.checkpoints import (
    choose_threshold,
    encode,
    encode_for_scoring,
    recall_training,
    result_on_test,
    score,
)
from absahub.evaluation.data import Data, DataSource, Shots, sample_sizes, sampled
from absahub.inference.devices import Device, choose_precision, repeatable
from absahub.inference.processes import join_processes, make_accelerator, on_main_process
from absahub.modeling import Method, get_method, load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.batching import Example
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.modeling.external.parsing import BY_LANGUAGE, parser_for
from absahub.modeling.external.pretrained import portable_name
from absahub.store.checkpoints import model_files
from absahub.store.files import check_not_read
from absahub.store.results import RESULT_FILE, Epoch, RunResult
from absahub.store.runs import RunFolder, check_name, run_identity
from absahub.training import transfer, warm_start
from absahub.training.optimization import low_rank
from absahub.training.settings import SOURCES, Settings, resolve_settings, settings_by_method
from absahub.training.trainer import Trainer

logger = logging.getLogger(__name__)


def plan_run(
    model: str | None,
    dataset: DataSource,
    *,
    seed: int,
    name: str | None,
    shots: Shots,
    preset: str | None,
    settings: Mapping[str, Any] | None,
    settings_files: Sequence[str | Path],
    columns: Mapping[str, str] | None,
    encoding: str | None,
    from_checkpoint: str | Path | None,
    new_head: bool,
    trust_remote_code: bool,
) -> "Run":
    """Check the arguments of `absahub.train`, and load the data and any model to start from."""

    def load(kinds: str | Sequence[str]) -> Data:
        data = Data.load(dataset, kinds, columns, encoding)
        return sampled(data, sample_sizes(data, [shots])[0], seed)

    new_run = partial(Run, seed=seed, name=check_name(name), settings_files=settings_files)
    if from_checkpoint is None:
        if model is None or new_head:
            raise AbsahubError("Give --model, or --from-checkpoint, which alone takes --new-head.")
        method = get_method(model)
        resolved = resolve_settings(
            method, preset, given_settings(method, settings, settings_files)
        )
        return new_run(resolved, load(method.model.task))
    start = load_model(from_checkpoint, trust_remote_code=trust_remote_code)
    if model not in (None, start.method.id):
        raise AbsahubError(f"{from_checkpoint} is a {start.method.id}, but --model is {model}.")
    given = given_settings(start.method, settings, settings_files)
    resolved = warm_start.settings_from(start, preset, given)
    data = load(start.kinds)
    recall_training(start, from_checkpoint, dataset, columns, encoding)
    set_seed(check_seed(seed))
    start = start.extended_for(data.splits["train"])
    start.config.half_precision = False  # that was measured on the weights as they were
    if new_head:
        start = warm_start.with_new_head(start, data.labels)
    warm_start.check_labels(from_checkpoint, start, data.labels)
    origin = {"from_checkpoint": portable_name(str(from_checkpoint)), "new_head": new_head}
    data = data.numbered_as(start.config.label_names)
    files = model_files(from_checkpoint)
    return new_run(resolved, data, start=start, origin=origin, start_files=files)


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise AbsahubError(f"The seed {seed} is out of range. Use one from 0 to {2**32 - 1}.")
    return seed


def given_settings(
    method: Method, settings: Mapping[str, Any] | None, files: Sequence[str | Path]
) -> dict[str, Any]:
    """Those of the files, changed by `settings`."""
    given = settings_by_method(files, [method.id])[method.id] | dict(settings or {})
    unused = [name for name in SOURCES if name in given and name not in method.needs]
    if unused:
        logger.warning(f"{method.id} uses no {' and no '.join(unused)}, so that is ignored.")
    return {name: value for name, value in given.items() if name not in unused}


@dataclass
class Run:
    settings: Settings
    data: Data
    seed: int
    start: AbsaModel | None = None
    origin: dict[str, Any] = field(default_factory=dict)  # where `start` came from
    start_files: list[Path] = field(default_factory=list)
    settings_files: Sequence[str | Path] = ()
    name: str | None = None
    targets: transfer.Targets = field(default_factory=dict)

    def __post_init__(self) -> None:
        for data in (self.data, *self.targets.values()):
            data.check_fit(self.settings.method)
        self.settings = self.settings.for_data(self.data.splits["train"])

    @property
    def metric(self) -> str:
        """The validation metric that chooses an epoch, or a search's trial."""
        return self.settings.recipe.select_on or self.data.task.select_on

    def recorded(self) -> dict[str, Any]:
        sample = {"shots": self.data.shots} if self.data.shots else {}
        return self.settings.recorded() | self.origin | sample

    def files_read(self) -> list[Path]:
        method, own = self.settings.method, self.settings.model
        sources = [own[name] for name in SOURCES if own.get(name)]
        if method.plugin_source is not None:
            sources.append(inspect.getfile(method.model))
        return [
            *(file for data in (self.data, *self.targets.values()) for file in data.files),
            *self.start_files,
            *(Path(file).expanduser() for file in self.settings_files),
            *(file for source in sources for file in model_files(source)),
        ]

    def execute(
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
        method, seed = self.settings.method, check_seed(self.seed)
        folder = RunFolder(output_dir, self.files_read(), overwrite)
        kept = self.settings.with_defaults(
            folder.old_defaults() if resume and not overwrite else {}
        )
        if kept != self.settings:
            logger.warning(
                f"{output_dir} keeps the defaults of the release that began it. "
                "Pass --overwrite to train it with today's."
            )
            self.settings = kept
        run = run_identity(method.id, seed, self.data.fingerprint(), self.recorded(), self.name)
        check_not_read([target / RESULT_FILE for target in self.targets], folder.inputs)
        stopped = folder.stopped_identity() if resume else None
        precision = self._precision(device, preset, (stopped or {}).get("precision"))
        with self._accelerator(device, precision, trackers, output_dir / "logs") as accelerator:
            once: Callable[..., Any] = partial(on_main_process, accelerator)
            try:
                machine = {"processes": accelerator.num_processes, "precision": precision}
                finished = once(partial(folder.begin, run, machine, resume))
                unscored = partial(transfer.unscored, self.targets, run, self.data.name)
                missing = [] if overwrite else once(unscored)
                if finished:
                    logger.info(f"{output_dir} is already finished.")
                    self._score_finished(accelerator, folder, finished, missing)
                    return finished
                self._start_tracking(accelerator)
                with repeatable(accelerator.device):
                    model, result = self._train(accelerator, folder.progress, self.recorded())
                    result.name = self.name
                    transfer.score_targets(accelerator, model, result, self.targets)
                scores = {f"test/{name}": value for name, value in result.metrics.items()}
                accelerator.log(scores, step=len(result.history))
                once(partial(folder.finish, result, partial(save, model, result) if save else None))
                return result
            finally:
                folder.release()

    def _score_finished(
        self, accelerator: Accelerator, folder: RunFolder, result: RunResult, missing: list[Path]
    ) -> None:
        """Score targets that were added later. The run's own result is left as it is."""
        if not missing:
            return
        with repeatable(accelerator.device):
            if (folder.folder / "config.json").exists():
                model = load_model(folder.folder)
            else:
                logger.info("It kept no checkpoint, so it is trained again for --test-on.")
                model, _ = self._train(accelerator, folder.progress, self.recorded())
            targets = {target: self.targets[target] for target in missing}
            transfer.score_targets(accelerator, model, result, targets)
        on_main_process(accelerator, folder.discard)

    def validate_only(
        self,
        watch: Callable[[Sequence[Epoch]], None],
        *,
        state_file: Path,
        logs: Path,
        trackers: Sequence[Any],
        device: Device,
        preset: str | None,
    ) -> list[Epoch]:
        """Train as `execute` does, but keep only the history, and read no test split."""
        recipe, splits = self.settings.recipe, self.data.splits
        precision = self._precision(device, preset, None)
        with (
            self._accelerator(device, precision, trackers, logs) as accelerator,
            repeatable(accelerator.device),
        ):
            self._start_tracking(accelerator)
            model = self._new_model()
            train = encode(model, splits["train"])
            held_out = encode_for_scoring(model, splits["validation"])
            validate = partial(self._validate, accelerator, model, held_out)
            with low_rank(model, recipe.lora_rank, self.seed):
                trainer = Trainer(accelerator, model, recipe, self.seed, self.metric)
                trainer.fit(train, validate, state_file, watch)
            return trainer.history

    def _new_model(self) -> AbsaModel:
        settings, corpus = self.settings, CORPORA.get(self.data.name)
        # The recorded setting stays the same in every language, so a ranking sees one method.
        if corpus and (asked := settings.model.get("parser")) in BY_LANGUAGE:
            parser = parser_for(asked, corpus.language)
            if parser is None:
                lack = f"spaCy has no pipeline for {corpus.language!r}"
                if settings.method.model.config_class.parser:  # it has a default, so it needs one
                    raise AbsahubError(f"{lack}. Use --parser stanza:auto.")
                logger.warning(f"{lack}, so {settings.method.id} runs without tags and lemmas.")
            settings = replace(settings, model=settings.model | {"parser": parser})
        return settings.new_model(self.data.labels, self.data.splits["train"], self.seed)

    def _validate(
        self, accelerator: Accelerator, model: AbsaModel, encoded: Sequence[Example]
    ) -> dict[str, float]:
        task, sentences = self.data.task, self.data.splits["validation"]
        if model.thresholds:
            return choose_threshold(accelerator, model, task, self.metric, sentences, encoded)
        return score(accelerator, model, task, sentences, encoded).metrics

    @contextmanager
    def _accelerator(
        self, device: Device, precision: str, trackers: Sequence[Any], logs: Path
    ) -> Iterator[Accelerator]:
        accumulation = self.settings.recipe.gradient_accumulation
        accelerator = make_accelerator(device, precision, accumulation, trackers, logs)
        try:
            yield accelerator
        finally:
            for tracker in accelerator.trackers:  # end_training would also part the processes
                tracker.finish()
            accelerator.free_memory()

    def _start_tracking(self, accelerator: Accelerator) -> None:
        method, dataset = self.settings.method.id, self.data.name
        run = {"method": method, "name": self.name, "dataset": dataset, "seed": self.seed}
        config = {  # TensorBoard refuses a list
            name: value if isinstance(value, str | int | float) else str(value)
            for name, value in (self.recorded() | run).items()
            if value is not None
        }
        accelerator.init_trackers(f"{method}-{Path(dataset).name}", config)

    def _precision(self, device: Device, preset: str | None, stopped: str | None) -> str:
        """The machine picks it, unless a setting does. `stopped` is that of a run to resume."""
        asked, chosen = self.settings.recipe.mixed_precision, join_processes(device).device
        if stopped:
            return choose_precision(asked or stopped, chosen)
        has_encoder = bool(self.settings.model.get("encoder"))
        return choose_precision(asked, chosen, fastest=preset == "cpu" and has_encoder)

    def _train(
        self, accelerator: Accelerator, state_file: Path, recorded: dict[str, Any]
    ) -> tuple[AbsaModel, RunResult]:
        recipe, splits = self.settings.recipe, self.data.splits
        model = self.start or self._new_model()
        texts = TrainingTexts.of(sentence["text"] for sentence in splits["train"])
        model.training_texts = texts | model.training_texts if self.start else texts
        examples = {"train": encode(model, splits["train"])}
        for name in ("validation", "test"):
            examples[name] = encode_for_scoring(model, splits[name])

        validate = partial(self._validate, accelerator, model, examples["validation"])
        with low_rank(model, recipe.lora_rank, self.seed):
            trainer = Trainer(accelerator, model, recipe, self.seed, self.metric)
            trainer.fit(examples["train"], validate, state_file)
            if model.thresholds:
                validate()  # the last epoch's choice may not be the kept one's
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
            seconds_per_epoch=trainer.seconds_per_pass(examples["train"]),
            history=trainer.history,
        )
