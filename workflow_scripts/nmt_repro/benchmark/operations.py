"""Watches the operations of a training step, to count them and to time its products alone."""

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from nmt_repro.engine.clock import seconds_of

_aten = torch.ops.aten
PRODUCTS = (_aten.mm, _aten.addmm, _aten.addmm_, _aten.bmm, _aten.baddbmm)
# These give the host a tensor's value, or a shape that depends on one.
STALLS = (_aten._local_scalar_dense, _aten.nonzero, _aten.equal, _aten.masked_select)
LINEAR = torch.ops.mkldnn._linear_pointwise


class Products(TorchDispatchMode):
    """Notes the shapes of a step's matrix products, to time them without all the rest."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[tuple[Any, ...]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.overloadpacket in (*PRODUCTS, LINEAR):
            pair = (args[0], args[1].T) if func.overloadpacket is LINEAR else args[-2:]
            self.shapes.append(tuple((t.shape, t.stride(), t.dtype, t.device) for t in pair))
        return func(*args, **kwargs or {})

    def seconds(self) -> float:
        tensors = {
            (shape, strides, dtype, device): torch.ones(
                1 + sum((n - 1) * s for n, s in zip(shape, strides, strict=True)),
                dtype=dtype,
                device=device,
            ).as_strided(shape, strides)
            for shape, strides, dtype, device in {
                operand for pair in self.shapes for operand in pair
            }
        }

        def replay() -> None:
            for left, right in self.shapes:
                torch.matmul(tensors[left], tensors[right])

        return min(seconds_of(replay) for _ in range(2))


class Counts(TorchDispatchMode):
    """On a GPU, the host starts a kernel for about each operation, and waits at each stall."""

    def __init__(self) -> None:
        super().__init__()
        self.operations = self.stalls = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_view = func.is_view or func.overloadpacket is _aten._unsafe_view
        self.operations += not is_view and func.namespace != "profiler"
        self.stalls += func.overloadpacket in STALLS
        return func(*args, **kwargs or {})
