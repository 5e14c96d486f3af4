"""The training loop."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, set_seed
from torch.utils.data import DataLoader

from absahub.console import progress_bar
from absahub.errors import AbsahubError, unknown_name
from absahub.inference.processes import on_main_process
from absahub.modeling.base import AbsaModel
from absahub.modeling.batching import Example, training_batches
from absahub.store.files import atomic_path
from absahub.store.formats import DamagedFile, upgraded_weights
from absahub.store.results import Epoch
from absahub.training.optimization import WeightAverage, make_optimizer, rate_factor
from absahub.training.settings import Recipe

SAVE_SECONDS = 300.0  # within an epoch; the most work that a kill can cost

logger = logging.getLogger(__name__)


@dataclass
class _Progress:
    """How far the present epoch has come."""

    batches: int = 0
    loss: float = 0.0  # summed over those batches
    seconds: float = 0.0
    generators: list[list[torch.Tensor]] | None = None  # each process's, when last saved


def _read_state(file: Path) -> dict[str, Any]:
    try:
        return torch.load(file, map_location="cpu", weights_only=True)
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # torch has half a dozen types for a damaged file
        raise DamagedFile(
            f"{file} is damaged. Restore it, or delete {file.parent} to start again."
        ) from error


class Trainer:
    """Trains until the validation score stops rising, and leaves the best weights in the model.

    All of an epoch's randomness follows from the seed and the epoch's number. So the state after
    an epoch, or within one with the generators', is enough to go on as an unbroken run would.
    """

    def __init__(
        self, accelerator: Accelerator, model: AbsaModel, recipe: Recipe, seed: int, metric: str
    ) -> None:
        self.accelerator, self.recipe, self.seed, self.metric = accelerator, recipe, seed, metric
        self.model = model.to(accelerator.device)
        self.prepared, self.optimizer = accelerator.prepare(model, make_optimizer(model, recipe))
        self.trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.average = WeightAverage(self.trainable, recipe.average_decay)
        self.step = 0
        self.history: list[Epoch] = []
        self.progress = _Progress()
        self.best_weights: dict[str, torch.Tensor] = {}

    @property
    def best_epoch(self) -> int:
        return self.recipe.best_epoch([epoch.validation[self.metric] for epoch in self.history])

    def _finished(self) -> bool:
        done = len(self.history)
        # A model that has scored nothing yet has not stalled: parsers start with silent epochs.
        stalled = (
            any(epoch.validation[self.metric] for epoch in self.history)
            and done - self.best_epoch >= self.recipe.patience
        )
        return stalled or done >= self.recipe.epochs

    def fit(
        self,
        examples: Sequence[Example],
        validate: Callable[[], dict[str, float]],
        state_file: Path,
        watch: Callable[[Sequence[Epoch]], None] | None = None,
    ) -> None:
        """Go on from `state_file` if it exists, and rewrite it after and within each epoch.

        `watch` gets the history between epochs, and may end training by raising.
        """
        if state_file.exists():
            self._load_state(_read_state(state_file))
            more = f" and {self.progress.batches:,} batches" if self.progress.batches else ""
            self._say(f"Resuming after epoch {len(self.history)}{more}.")
        while not self._finished():
            if watch and self.history:
                watch(self.history)
            self._train_epoch(examples, state_file)
            done, self.progress = self.progress, _Progress()
            loss, seconds = done.loss / done.batches, done.seconds
            with self.average.in_place():
                scores = validate()
                if self.metric not in scores:
                    raise unknown_name("metric for select_on", self.metric, scores)
                self.history.append(Epoch(loss=loss, seconds=seconds, validation=scores))
                if self.best_epoch == len(self.history):
                    self.best_weights = {
                        k: w.to("cpu", copy=True) for k, w in self._weights().items()
                    }
            on_main_process(self.accelerator, lambda: self._save_state(state_file))
            self._report(self.history[-1])
        self.model.load_state_dict(self.best_weights, strict=False)

    def _train_epoch(self, examples: Sequence[Example], state_file: Path) -> None:
        epoch, accelerator, done = len(self.history), self.accelerator, self.progress
        started = saved = time.perf_counter()
        loader = self._loader(examples, epoch)
        set_seed(random.Random(f"{self.seed} {epoch} {accelerator.process_index}").getrandbits(32))
        self.prepared.train()
        # Weight decay drives unused weights into the denormal range, which a CPU is very slow in.
        torch.set_flush_denormal(True)
        try:
            with progress_bar(show=accelerator.is_main_process) as bar:
                batches = bar.track(loader, description=f"Epoch {epoch + 1}")
                for batch in islice(batches, done.batches, None):
                    self._restore_generators()
                    share = (epoch + (done.batches + 0.5) / len(loader)) / self.recipe.epochs
                    done.loss += self._train_batch(batch, share)
                    done.batches += 1
                    done.seconds += time.perf_counter() - started
                    if done.batches < len(loader) and self._is_time_to_save(saved):
                        self._save_within_epoch(state_file)
                        saved = time.perf_counter()
                    started = time.perf_counter()
        finally:
            torch.set_flush_denormal(False)

    def _is_time_to_save(self, saved: float) -> bool:
        """Only between steps, when no gradient is pending, and by the main process's clock."""
        due = time.perf_counter() - saved >= SAVE_SECONDS
        return self.accelerator.sync_gradients and on_main_process(self.accelerator, lambda: due)

    def _save_within_epoch(self, file: Path) -> None:
        own = [module.get_rng_state() for module in self._generator_modules()]
        self.progress.generators = gather_object([own])
        on_main_process(self.accelerator, lambda: self._save_state(file))
        self.progress.generators = None

    def _restore_generators(self) -> None:
        if self.progress.generators:
            own = self.progress.generators[self.accelerator.process_index]
            for module, state in zip(self._generator_modules(), own, strict=False):
                module.set_rng_state(state)
            self.progress.generators = None

    def _generator_modules(self) -> list[Any]:
        device = self.accelerator.device
        return [torch] if device.type == "cpu" else [torch, torch.get_device_module(device)]

    def _batches(self, examples: Sequence[Example], epoch: int) -> list[list[int]]:
        """One pass over the data, and then more until the epoch has its part of `min_updates`."""
        rng, recipe = random.Random(f"{self.seed} {epoch}"), self.recipe
        fits = self.model.fits_in_batch
        one_pass = partial(training_batches, examples, recipe.batch_size, fits, recipe.bucket, rng)
        per_update = recipe.gradient_accumulation * self.accelerator.num_processes
        wanted = math.ceil(recipe.min_updates / recipe.epochs) * per_update
        batches = one_pass()
        while len(batches) < wanted:
            batches += one_pass()[: wanted - len(batches)]
        return batches

    def seconds_per_pass(self, examples: Sequence[Example]) -> float:
        """The mean time for one pass over the data, of which an epoch may make several."""
        seen = (sum(map(len, self._batches(examples, n))) for n in range(len(self.history)))
        return sum(epoch.seconds for epoch in self.history) * len(examples) / sum(seen)

    def _loader(self, examples: Sequence[Example], epoch: int) -> Any:
        batches, collate = self._batches(examples, epoch), self.model.processor.collate
        loader: Any = DataLoader(examples, batch_sampler=batches, collate_fn=collate)  # type: ignore[arg-type]
        return self.accelerator.prepare_data_loader(loader)

    def _train_batch(self, batch: Any, progress: float) -> float:
        accelerator = self.accelerator
        with accelerator.accumulate(self.prepared):
            loss = self.prepared(**batch).loss
            value = accelerator.reduce(loss.detach(), "mean").item()
            if not math.isfinite(value):
                raise AbsahubError(
                    f"The loss became {value} in epoch {len(self.history) + 1}, so training "
                    f"stopped. Try a lower learning_rate than {self.recipe.learning_rate}."
                )
            accelerator.backward(loss)
            if accelerator.sync_gradients:
                factor = rate_factor(self.recipe, progress, self.step)
                for group in self.optimizer.param_groups:
                    group["lr"] = group["initial_lr"] * factor
                accelerator.clip_grad_norm_(self.trainable, self.recipe.max_grad_norm)
                self.optimizer.step()
                self.optimizer.zero_grad()
                self.step += 1
                self.average.update(self.step)
        return value

    def _weights(self) -> dict[str, torch.Tensor]:
        """Those that training can change."""
        frozen = {name for name, p in self.model.named_parameters() if not p.requires_grad}
        return {name: w for name, w in self.model.state_dict().items() if name not in frozen}

    def _save_state(self, file: Path) -> None:
        scaler = self.accelerator.scaler
        state = {
            "step": self.step,
            "history": [epoch.model_dump() for epoch in self.history],
            "progress": vars(self.progress),
            "weights": self._weights(),
            "best_weights": self.best_weights,
            "means": self.average.means,
            "optimizer": self.optimizer.state_dict(),
            "scaler": scaler and scaler.state_dict(),
        }
        # One file, so that a kill leaves all of it or none. Given a path, torch hides why it fails.
        with atomic_path(file) as scratch, scratch.open("wb") as out:
            torch.save(state, out)

    def _load_state(self, state: dict[str, Any]) -> None:
        self.step, self.best_weights = state["step"], upgraded_weights(state["best_weights"])
        self.history = [Epoch(**epoch) for epoch in state["history"]]
        self.progress = _Progress(**state.get("progress", {}))
        self.model.load_state_dict(upgraded_weights(state["weights"]), strict=False)
        self.average.means = [mean.to(self.accelerator.device) for mean in state["means"]]
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.accelerator.scaler.load_state_dict(state["scaler"])

    def _report(self, epoch: Epoch) -> None:
        number = len(self.history)
        logged = {f"validation/{name}": score for name, score in epoch.validation.items()}
        self.accelerator.log({"train/loss": epoch.loss, **logged}, step=number)
        self._say(
            f"Epoch {number:2}: loss {epoch.loss:.4f}, validation {self.metric} "
            f"{epoch.validation[self.metric]:.2%}, {epoch.seconds:.1f} s"
            + (" (best so far)" if self.best_epoch == number >= self.recipe.min_epochs else "")
        )

    def _say(self, message: str) -> None:
        if self.accelerator.is_main_process:
            logger.info(message)
