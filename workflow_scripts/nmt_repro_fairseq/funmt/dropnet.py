"""The DropNet ablation of FUNMT's Table 6, with the rule of Zhu et al. (2020)."""

from threading import get_ident
from typing import Any

import torch
from torch import Tensor, nn

from ..tuned.plain import StateHook


class DropNet(StateHook):
    """Makes decoder layer k + 1 read f^0 (the embedded input), f^k, or their mean.

    In training, each of the first two is drawn for a whole batch with probability `rate` / 2.
    Decoding always takes the mean. Being hooks, it leaves the decoder's parameter names and its
    `inner_states` as they are, so the agreement loss sees f^k before the mix.
    """

    def __init__(self, layers: nn.ModuleList, k: int, rate: float) -> None:
        self.rate = rate
        self.embedded: dict[int, Tensor] = {}  # by thread, since several may decode at once
        layers[0].register_forward_pre_hook(self.remember)
        layers[k].register_forward_pre_hook(self.mix)

    def remember(self, layer: nn.Module, args: tuple[Any, ...]) -> None:
        self.embedded[get_ident()] = args[0]

    def mix(self, layer: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        embedded, state = self.embedded.pop(get_ident()), args[0]
        share = 0.5
        if layer.training:
            draw = torch.rand(()).item()
            if draw < self.rate / 2:
                share = 1.0
            elif draw > 1 - self.rate / 2:
                share = 0.0
        return (share * embedded + (1 - share) * state, *args[1:])
