"""Dropout whose masks cost little. torch draws them one number at a time on the CPU."""

import math
from typing import Any

import numpy as np
import torch
from fairseq.modules import FairseqDropout
from torch import Tensor

LEVELS = 2**16


def _mask(like: Tensor, rate: float) -> Tensor:
    """0 or 1 / (1 - rate), from 16 bits each. torch seeds it, so a restart repeats it."""
    dropped = min(round(rate * LEVELS), LEVELS - 1)
    generator = np.random.SFC64(torch.randint(2**62, [1]).tolist()[0])
    bits = generator.random_raw(math.ceil(like.numel() / 4)).view(np.int16)[: like.numel()]
    kept = (bits >= dropped - LEVELS // 2).reshape(like.shape)
    # The scale's own bits, or none of them.
    scale = np.float32(LEVELS / (LEVELS - dropped)).view(np.int32)
    return torch.from_numpy((kept * scale).view(np.float32))


def _has_cheap_mask(x: Tensor) -> bool:
    """On a GPU torch has one fused kernel for it. In half precision the scale would be rounded."""
    return x.is_cpu and x.dtype == torch.float32


def dropout(x: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return x
    return x * _mask(x, rate) if _has_cheap_mask(x) else torch.nn.functional.dropout(x, rate)


class _MaskedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, update: Tensor, mask: Tensor) -> Tensor:
        ctx.save_for_backward(mask)
        return torch.addcmul(x, update, mask)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor, None]:
        return outer[0], outer[0] * ctx.saved_tensors[0], None


def add_dropped(x: Tensor, update: Tensor, module: FairseqDropout) -> Tensor:
    """`x + module(update)`."""
    if module.training and module.p and _has_cheap_mask(x):
        return _MaskedSum.apply(x, update, _mask(update, module.p))
    return x + module(update)


class Dropout(FairseqDropout):
    def forward(self, x: Tensor, inplace: bool = False) -> Tensor:
        return dropout(x, self.p) if self.training or self.apply_during_inference else x
