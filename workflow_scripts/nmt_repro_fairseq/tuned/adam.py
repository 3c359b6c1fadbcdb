"""fairseq's Adam, with its numbers and its state, on torch's fused kernel."""

import math
from collections import defaultdict
from typing import Any

import torch
from fairseq.optim import register_optimizer
from fairseq.optim.adam import Adam, FairseqAdam, FairseqAdamConfig
from torch import Tensor


class _FusedAdamW(Adam):
    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            by_step = defaultdict(list)
            for weights in (
                parameter for parameter in group["params"] if parameter.grad is not None
            ):
                state = self.state[weights]
                if not state:
                    zeros = torch.zeros_like(weights)
                    state.update(step=0, exp_avg=zeros, exp_avg_sq=zeros.clone())
                state["step"] += 1
                by_step[state["step"]].append(weights)
            for step, members in by_step.items():
                self._update(group, step, members)

    def _update(self, group: dict[str, Any], step: int, members: list[Tensor]) -> None:
        beta1, beta2 = group["betas"]
        torch._fused_adamw_(
            members,
            [parameter.grad for parameter in members],  # type: ignore[misc]
            [self.state[parameter]["exp_avg"] for parameter in members],
            [self.state[parameter]["exp_avg_sq"] for parameter in members],
            [],
            [torch.full((), float(step), device=members[0].device)] * len(members),
            lr=group["lr"],
            beta1=beta1,
            beta2=beta2,
            weight_decay=group["weight_decay"],
            eps=group["eps"] / math.sqrt(1 - beta2**step),  # fairseq adds it before the correction
            amsgrad=False,
            maximize=False,
        )


@register_optimizer("fused_adam", dataclass=FairseqAdamConfig)
class FusedAdam(FairseqAdam):
    def __init__(self, cfg: FairseqAdamConfig, params: list[Tensor]) -> None:
        super().__init__(cfg, params)
        self._optimizer = _FusedAdamW(params, **self.optimizer_config)

    @property
    def _gradients(self) -> list[Tensor]:
        return [parameter.grad for parameter in self.params if parameter.grad is not None]

    def multiply_grads(self, c: float | Tensor) -> None:
        torch._foreach_mul_(self._gradients, c)

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: None = None) -> Tensor:
        norm = torch.nn.utils.get_total_norm(self._gradients, foreach=True)
        if max_norm > 0:
            self.multiply_grads((max_norm / (norm + 1e-6)).clamp_(max=1))
        return norm
