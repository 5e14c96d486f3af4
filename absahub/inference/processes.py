"""The processes and the machine that a run happens on."""

import logging
import os
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers
from accelerate.utils import broadcast_object_list, gather_object, parse_flag_from_env

import absahub
from absahub.errors import AbsahubError
from absahub.inference.devices import CPU, FULL, Device, choose_device, is_automatic
from absahub.modeling.base import AbsaModel, Decode
from absahub.modeling.batching import Example
from absahub.store.results import Hardware

T = TypeVar("T")

logger = logging.getLogger(__name__)


def join_processes(device: Device = None) -> PartialState:
    """This process's place among those that were launched, and the device that it uses.

    Accelerate keeps the first device that a process asks for, so this drops it, as transformers'
    `TrainingArguments` does. Processes that have met stay joined, and an `Accelerator` goes on.
    """
    cpu_launch = is_automatic(device) and parse_flag_from_env("ACCELERATE_USE_CPU")
    chosen = CPU if cpu_launch else choose_device(device)
    PartialState._reset_state()
    state = PartialState(cpu=chosen == CPU)  # else CPU processes would each believe they are alone
    if chosen.index is not None:
        if state.num_processes > 1:
            raise AbsahubError(
                f"The device {chosen} cannot serve {state.num_processes} processes. "
                f"Give {chosen.type}, and each takes its own."
            )
        state.device = chosen
    if chosen == CPU and state.num_processes == 1 and "ACCELERATE_DYNAMO_BACKEND" in os.environ:
        _say_that_the_launch_is_alone()  # `accelerate launch` always sets that variable
    return state


@cache
def _say_that_the_launch_is_alone() -> None:
    logger.warning(
        "On a CPU, `accelerate launch` starts one process, whatever --num_processes says. "
        "For two, launch with `torchrun --nproc-per-node 2`."
    )


def make_accelerator(
    device: Device = None,
    precision: str = FULL,
    accumulation: int = 1,
    trackers: Sequence[Any] = (),
    log_dir: Path | None = None,
) -> Accelerator:
    installed = [str(tracker) for tracker in get_available_trackers()] if trackers else []
    for tracker in trackers:
        if isinstance(tracker, str) and tracker not in installed:
            raise AbsahubError(
                f"The tracker {tracker!r} is not installed, or Accelerate does not know it. "
                f"Install it, or choose from: {', '.join(installed) or 'none is installed'}."
            )
    is_cpu = join_processes(device).device == CPU
    AcceleratorState._reset_state()  # which keeps the first precision, too
    return Accelerator(
        cpu=is_cpu,
        mixed_precision=precision,
        gradient_accumulation_steps=accumulation,
        log_with=list(trackers) or None,
        project_dir=log_dir and str(log_dir),
        # A batch may leave a layer unused, as MGAN's does when no two of its aspects disagree.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def on_main_process(accelerator: Accelerator, work: Callable[[], T]) -> T:
    """Do `work` once. Every process waits for it, and gets its value or its error."""
    if accelerator.num_processes == 1:
        return work()
    outcome: list[Any] = [None, None]
    if accelerator.is_main_process:
        try:
            outcome[0] = work()
        except (AbsahubError, OSError) as error:
            outcome[1] = error
    value, failure = broadcast_object_list(outcome)
    if failure is not None:
        raise failure
    return value


def predict_once_each(
    accelerator: Accelerator,
    model: AbsaModel,
    examples: Sequence[Example],
    decode: Decode | None = None,
) -> list[Any]:
    """Share the examples among the processes. A prepared loader would repeat some to even out."""
    count = accelerator.num_processes
    own = examples[accelerator.process_index :: count]
    # A plugin's own `predict` may not take `decode`.
    shares = gather_object([model.predict(own, decode=decode) if decode else model.predict(own)])
    return [shares[index % count][index // count] for index in range(len(examples))]


def hardware(accelerator: Accelerator) -> Hardware:
    return Hardware(
        device=_device_name(accelerator.device),
        processes=accelerator.num_processes,
        threads=torch.get_num_threads(),
        precision="fp32" if accelerator.mixed_precision == FULL else accelerator.mixed_precision,
    )


def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type != "cpu":
        return device.type
    with suppress(OSError):
        if name := cpu_name(Path("/proc/cpuinfo").read_text()):
            return name
    return platform.processor() or platform.machine()


def cpu_name(cpuinfo: str) -> str | None:
    """With the family and model, since cloud hosts give one name to several generations."""
    lines = (line.partition(":") for line in cpuinfo.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    if not {"model name", "cpu family", "model"} <= fields.keys():
        return fields.get("model name")
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "transformers", "accelerate")}
    return {"absahub": absahub.__version__, "python": platform.python_version(), **libraries}
