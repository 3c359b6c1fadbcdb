"""One side of a comparison of training steps, in a process of its own.

It reads commands and answers in JSON lines. The stock side never imports the plugin.
"""

import json
import logging
import sys

import torch
from fairseq import options, tasks, utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

from nmt_repro.benchmark.operations import Counts, Products
from nmt_repro.benchmark.rows import peak_megabytes
from nmt_repro.engine.arguments import NEVER
from nmt_repro.engine.clock import seconds_of
from nmt_repro.jobs.imports import import_stage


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
        elif command in ("operations", "stalls"):
            trainer.cfg.common.log_interval = NEVER
            with Counts() as counts:
                steps()
            answer = getattr(counts, command) / len(turns[turn])
        elif command == "memory":
            answer = peak / 1e6 or peak_megabytes()
        elif command == "parameters":
            answer = sum(weights.numel() for weights in trainer.get_model().parameters())
        else:
            answer = seconds_of(steps)
            peak = torch.cuda.max_memory_reserved() if trainer.cuda else 0
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
