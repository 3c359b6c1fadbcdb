"""Large products by oneDNN. On AMD's processors it beats MKL twice over; on Intel's it loses.

Each shape costs memory, so only the output layer uses it, and with few numbers of rows.
"""

from pathlib import Path

import torch
from torch import Tensor
from torch.backends import mkldnn
from torch.nn import functional

ROWS = 32  # a search's are rounded up to a multiple of this
_PROCESSORS = Path("/proc/cpuinfo")
IS_FASTER = _PROCESSORS.exists() and "GenuineIntel" not in _PROCESSORS.read_text()


def can_take(weight: Tensor) -> bool:
    return IS_FASTER and weight.is_cpu and weight.dtype == torch.float32 and mkldnn.is_available()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def output_layer(x: Tensor, layer: torch.nn.Linear) -> Tensor:
    """`layer(x)` for any number of rows, without a gradient."""
    if len(x) < ROWS or not can_take(layer.weight):
        return layer(x)
    return linear(functional.pad(x, (0, 0, 0, -len(x) % ROWS)), layer.weight, layer.bias)[: len(x)]
