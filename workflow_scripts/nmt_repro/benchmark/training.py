"""Training steps of ours against the plain Transformer of peers, on the same real batches."""

import json
import os
import random
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.tasks.translation import load_langpair_dataset

from nmt_repro.benchmark.rows import Row, stock_environment
from nmt_repro.config.schema import MethodSettings
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.errors import UserError
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training
from nmt_repro.paths import DICTIONARY, SIDES

Turn = list[dict[str, Any]]  # batches
PAUSE = 0.25  # seconds. The threads of the side before spin for 0.2 after their work
STOCK = {
    "--criterion=fused_cross_entropy": "--criterion=label_smoothed_cross_entropy",
    "--optimizer=fused_adam": "--optimizer=adam",
}


def real_batches(binary: Path, tokens: int, count: int) -> list[dict[str, Any]]:
    """Drawn from an epoch's, as fairseq forms them."""
    source, target = (Dictionary.load(str(binary / DICTIONARY.format(side=s))) for s in SIDES)
    dataset = load_langpair_dataset(
        *(str(binary), "train", SIDES[0], source, SIDES[1], target),
        combine=False,
        dataset_impl=None,
        upsample_primary=1,
        left_pad_source=True,
        left_pad_target=False,
        max_source_positions=None,
        max_target_positions=None,
        shuffle=False,
    )
    members = dataset.batch_by_size(dataset.ordered_indices(), max_tokens=tokens)
    chosen = random.Random(1).choices(members, k=count)
    return [dataset.collater([dataset[index] for index in training]) for training in chosen]


class Side:
    """Trainings of one kind that run at once, each with its share of the threads."""

    def __init__(self, stack: ExitStack, command: list[str], is_peer: bool, copies: int) -> None:
        threads = str(max(1, torch.get_num_threads() // copies))
        environment = stock_environment() if is_peer else dict(os.environ)
        environment |= {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
        self.processes: list[Any] = [
            stack.enter_context(Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True))
            for _ in range(copies)
        ]

    def ask(self, command: str, turn: int = 0) -> float:
        """The largest of their answers."""
        time.sleep(PAUSE)
        for process in self.processes:
            print(json.dumps([command, turn]), file=process.stdin, flush=True)
        return max(json.loads(process.stdout.readline()) for process in self.processes)


def _command(python: str, module: str, *arguments: Any) -> list[str]:
    return [python, "-m", f"nmt_repro.benchmark.{module}", json.dumps(arguments, default=str)]


def compare_steps(
    trainings: dict[str, Training],
    vocabulary: Path,
    turns: list[Turn],
    gpu: bool,
    scratch: Path,
    side_by_side: int = 1,
    counted: Sequence[str] = (),
    eole: str = "",
) -> Iterator[Row]:
    """`trainings` differ in their method and precision. The peer has the precision of the first.

    Where the workflow trains several models side by side, each also gets a row for one alone.
    The first turn warms up. `eole` is a Python that has Eole, for a row against that second peer.
    """
    first, copies = next(iter(trainings)), dict.fromkeys(trainings, side_by_side)
    if side_by_side > 1:
        trainings = trainings | {f"{name}_alone": training for name, training in trainings.items()}
    torch.save(turns, file := scratch / "batches.pt")
    plain = trainings[first].model_copy(update={"method": MethodSettings()})
    with ExitStack() as stack:
        sides = {}
        for name, training in (trainings | {"stock": plain}).items():
            arguments = [str(vocabulary), *fairseq_arguments(training, Placement(gpu=gpu))]
            if is_stock := name == "stock":
                arguments = [STOCK.get(argument, argument) for argument in arguments]
            command = _command(sys.executable, "contestant", is_stock, arguments, file)
            sides[name] = Side(stack, command, is_stock, copies.get(name, 1))
        if eole:
            dictionary = vocabulary / DICTIONARY.format(side=SIDES[0])
            command = _command(eole, "eole_contestant", plain.recipe.model_dump(), dictionary, file)
            sides["eole"] = Side(stack, command, True, 1)
            if sides["eole"].ask("parameters") != sides["stock"].ask("parameters"):
                raise UserError("Eole has built a model of another size, so it cannot be compared.")
        rng, seconds = random.Random(1), {name: list[float]() for name in sides}
        for turn in range(len(turns)):
            for name in rng.sample(list(sides), len(sides)):
                seconds[name].append(sides[name].ask("time", turn))
        tokens = sum(batch["ntokens"] for batches in turns[1:] for batch in batches)
        memory = {name: side.ask("memory") for name, side in sides.items()}
        for name in trainings:
            ours = [turn_seconds / copies.get(name, 1) for turn_seconds in seconds[name][1:]]
            row = Row.of(name, tokens, "target tokens", ours, seconds["stock"][1:])
            whole = min(sides[name].ask("time") for _ in range(2))  # as the products are
            products = sides[name].ask("products")
            yield row._replace(
                ours_peak_mb=memory[name],
                peer_peak_mb=memory["stock"],
                matmul_share=products / whole,
            )
        if eole:
            alone = f"{first}_alone" if side_by_side > 1 else first
            times = seconds[alone][1:], seconds["eole"][1:]
            row = Row.of(f"{first}_eole", tokens, "target tokens", *times)
            yield row._replace(ours_peak_mb=memory[alone], peer_peak_mb=memory["eole"])
        for name in counted:
            for kind in ("operations", "stalls"):
                counts = sides[name].ask(kind), sides["stock"].ask(kind)
                yield Row.of_count(f"{name}_{kind}", *counts, f"{kind} per update")
