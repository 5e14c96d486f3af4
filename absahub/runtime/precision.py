"""The precision that a run trains in, by Accelerate's names: "no", "bf16" or "fp16"."""

import os

import torch

from absahub.errors import AbsahubError

FULL = "no"


def has_native_bf16() -> bool:
    """Without these instructions a CPU emulates bf16, which is slower than fp32."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def has_native_int8() -> bool:
    """Without these instructions, sums of 8-bit products overflow."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_vnni", "avx_vnni"))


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
