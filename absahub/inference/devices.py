"""Which device a model runs on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from absahub.errors import AbsahubError

Device = str | int | torch.device | None
CPU = torch.device("cpu")
# On a CPU, torch keeps a compiled kernel for each shape of input, and few batches share a shape.
# Its default of 1,024 would take gigabytes. These are read when the first kernel is compiled.
_KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "16"}


def is_automatic(device: Device) -> bool:
    return device is None or device == "auto"


def choose_device(device: Device = None) -> torch.device:
    """By default the machine's GPU, or else its CPU.

    A number means what it does to transformers' pipelines: that GPU if there are any, and the
    CPU if there are none or it is negative.
    """
    for name, capacity in _KERNEL_CACHES.items():
        os.environ.setdefault(name, capacity)
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if is_automatic(device):
        return gpu or CPU
    if isinstance(device, int):
        device = CPU if gpu is None or device < 0 else torch.device(gpu.type, device)

    name, present = str(device).strip().lower(), ["cpu"]
    if gpu is not None:
        present += [gpu.type, *(f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count()))]
    if name in present:
        return torch.device(name)
    if name == "cpu:0":
        return CPU
    try:
        cause = f"PyTorch finds no {torch.device(name)} on this machine"
    except RuntimeError:
        cause = "PyTorch has no device of that name"
    raise AbsahubError(
        f"The device {str(device)!r} cannot be used: {cause}. "
        f"Choose from: auto, {', '.join(present)}."
    )


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Prefer deterministic algorithms, which a CPU's are already. One that has none warns."""
    if device.type == "cpu" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS's own condition
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


FULL = "no"


def has_native_bf16() -> bool:
    """Without these instructions a CPU emulates bf16, which is slower than fp32."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def choose_precision(asked: str | None, device: torch.device, *, fastest: bool = False) -> str:
    """What is `asked`, or else set by `accelerate config`. `fastest` takes bf16 where it pays."""
    on_cpu = device.type == "cpu"
    precision = asked or os.environ.get("ACCELERATE_MIXED_PRECISION", FULL)
    if on_cpu and precision == "fp16":
        raise AbsahubError(
            "mixed_precision=fp16 needs a GPU. On a CPU, use bf16 or leave it unset."
        )
    # The launcher says "no" whenever it was told nothing, so only the setting can rule out bf16.
    if fastest and on_cpu and asked is None and precision == FULL and has_native_bf16():
        return "bf16"
    return precision
