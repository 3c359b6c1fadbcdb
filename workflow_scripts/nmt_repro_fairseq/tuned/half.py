"""fairseq's optimiser for fp16 and bf16, which copies to and from fp32 one parameter at a time.

A GPU is given all of these copies at once here.
"""

from functools import cached_property

import torch
from fairseq.optim import FP16Optimizer
from torch import Tensor


class HalfOptimizer(FP16Optimizer):
    _needs_sync: bool

    @cached_property
    def _full(self) -> tuple[list[Tensor], list[Tensor]]:
        """The fp32 weights and gradients, in the shapes of the model's parameters."""
        if not self.has_flat_params:
            return [p.data for p in self.fp32_params], [p.grad for p in self.fp32_params]
        [flat], halves = self.fp32_params.values(), self.fp16_params
        weights, gradients = (
            list(map(Tensor.view_as, tensor.split([p.numel() for p in halves]), halves))
            for tensor in (flat.data, flat.grad)
        )
        return weights, gradients

    @torch.no_grad()
    def _sync_fp16_grads_to_fp32(self) -> None:
        if self._needs_sync:
            gradients = [
                torch.zeros_like(p) if p.grad is None else p.grad for p in self.fp16_params
            ]
            torch._foreach_copy_(self._full[1], gradients)
            self._needs_sync = False

    @torch.no_grad()
    def _sync_fp32_params_to_fp16(self) -> None:
        torch._foreach_copy_(self.fp16_params, self._full[0])
