"""The arithmetic of a training's matrix products: TF32, and mixed precision with fp32 weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

UPDATES_BETWEEN_RAISES = 2000  # of the loss scale
LEAST_SCALE = 2**-14
_NAMES = {torch.bfloat16: "bf16", torch.half: "fp16"}


def _has_tf32_and_bf16() -> bool:
    """Both came with the A100."""
    return torch.cuda.get_device_capability() >= (8, 0)


def _uses_tf32(gpu: bool) -> bool:
    """The variable is NVIDIA's own switch."""
    return gpu and os.environ.get("NVIDIA_TF32_OVERRIDE") != "0" and _has_tf32_and_bf16()


@contextmanager
def tensor_cores(gpu: bool) -> Iterator[None]:
    """Allows TF32 in a training's own passes. Validation and decoding stay in true fp32."""
    torch.backends.cuda.matmul.allow_tf32 = _uses_tf32(gpu)
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


def mixed_dtype(gpu: bool) -> torch.dtype:
    return torch.half if gpu and not _has_tf32_and_bf16() else torch.bfloat16


def arithmetic(precision: str, gpu: bool) -> str:
    """What a recipe's `precision` comes to on this machine."""
    if precision == "mixed":
        return f"mixed {_NAMES[mixed_dtype(gpu)]}"
    return "tf32" if precision == "fp32" and _uses_tf32(gpu) else precision


def use_mixed_precision(criterion: Any, device: str) -> None:
    """Runs the criterion, and so the model, in mixed precision in training and validation."""
    dtype = mixed_dtype(device == "cuda")
    criterion.forward = torch.autocast(device, dtype)(criterion.forward)


@dataclass
class LossScale:
    """Keeps gradients within fp16's range. bf16 has the range of fp32, and needs none."""

    value: float = 128

    def has_overflowed(self, norm: Tensor, updates: int) -> bool:
        """If so, the same batches are worth another try. `updates` are those done."""
        if norm.isfinite():
            self.value *= 1 if (updates + 1) % UPDATES_BETWEEN_RAISES else 2
            return False
        self.value /= 2
        if self.value < LEAST_SCALE:
            raise FloatingPointError("gradients are Nan/Inf at any loss scale")
        return True
