"""One side of a comparison of training steps, in a process of its own.

It reads commands and answers in JSON lines. The stock side never imports the plugin.
"""

import json
import logging
import re
import sys
from pathlib import Path
from typing import Any

import torch
from fairseq import options, tasks, utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer
from torch.utils._python_dispatch import TorchDispatchMode

from nmt_repro.engine.clock import seconds_of
from nmt_repro.jobs.imports import import_stage

_aten = torch.ops.aten
PRODUCTS = (_aten.mm, _aten.addmm, _aten.addmm_, _aten.bmm, _aten.baddbmm)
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


def serve(is_stock: bool, arguments: list[str], file: str) -> None:
    trainer_class = Trainer if is_stock else import_stage("engine.trainer").CarefulTrainer
    assert is_stock != ("nmt_repro_fairseq" in sys.modules)
    logging.disable(logging.INFO)
    # Or stock fairseq would spend its turns compiling a kernel for each shape of batch.
    torch.backends.cuda.enable_cudnn_sdp(False)
    args = options.parse_args_and_arch(options.get_training_parser(), arguments)
    cfg = convert_namespace_to_omegaconf(args)
    utils.set_torch_seed(cfg.common.seed)
    task = tasks.setup_task(cfg.task)
    trainer = trainer_class(
        cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion)
    )
    trainer.begin_epoch(1)
    turns, peak = torch.load(file), 0

    for line in sys.stdin:
        command, turn = json.loads(line)

        def steps(turn: int = turn) -> None:
            for sample in turns[turn]:
                trainer.train_step([sample])

        if command == "products":
            with Products() as products:
                steps()
            answer = products.seconds()
        elif command == "memory":
            [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
            answer = (peak or 1024 * int(kilobytes)) / 1e6
        else:
            answer = seconds_of(steps)
            peak = torch.cuda.max_memory_reserved() if trainer.cuda else 0
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
