"""`./reproduce benchmark`: every comparison, on the same device, in one job."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from fairseq import utils

from nmt_repro.benchmark.decoding import compare_decoding, compare_selection
from nmt_repro.benchmark.rows import Row
from nmt_repro.benchmark.training import Turn, compare_steps, real_batches
from nmt_repro.engine.clock import seconds_of
from nmt_repro.engine.device import require_device
from nmt_repro.engine.speed import build_trainer
from nmt_repro.jobs.arguments import Member
from nmt_repro.jobs.training import Training
from nmt_repro.paths import DICTIONARY, SIDES
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro_fairseq.parallel_attention import Branches
from nmt_repro_fairseq.tuned.layers import BranchesTogether

LARGE = {"iwslt": 10_152, "iwslt_fp16": 10_152, "big_fp16": 32_768}  # words in the vocabulary
COUNTED = ("train_small", "funmt_small")
TRAININGS_ON_A_GPU = 4  # of the small size
SMALL_TURNS, LARGE_TURNS = 16, 6
SMALL_BATCHES, GPU_BATCHES = 6, 8  # in a turn


def run(
    trainings: dict[str, Training],
    members: list[Member],
    valid: Bitext,
    binary: Path,
    gpu: bool,
    threads_of_a_training: int,
    eole: str,
    output: Path,
) -> None:
    """`trainings` are by row. `members` are the finished baseline and FUNMT, if there are any."""
    device = require_device(int(gpu))
    side_by_side = (
        TRAININGS_ON_A_GPU if gpu else max(1, torch.get_num_threads() // threads_of_a_training)
    )
    with (
        TemporaryDirectory(dir=output.parent) as folder,
        output.open("w", encoding="utf-8", newline="") as file,
    ):
        scratch = Path(folder)

        def rows() -> Iterator[Row]:
            yield from _steps(trainings, binary, gpu, scratch, side_by_side, eole)
            for name in (training for training in trainings if training.startswith("branches")):
                yield compare_branches(name, trainings[name], binary, gpu)
            if members:
                yield compare_decoding(members[1], members[0], valid, gpu)
                yield compare_selection(members[0], valid, binary, gpu, scratch)

        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*Row._fields, "device", "threads"])
        for row in rows():
            print(row, flush=True)  # the log keeps it if a later comparison fails
            cells = (round(cell, 3) if isinstance(cell, float) else cell for cell in row)
            writer.writerow([*cells, device, torch.get_num_threads()])


def _steps(
    trainings: dict[str, Training],
    binary: Path,
    gpu: bool,
    scratch: Path,
    side_by_side: int,
    eole: str,
) -> Iterator[Row]:
    # Without instructions for it, a processor is far slower in bf16, and nobody would use it.
    has_bf16 = gpu or (
        torch.backends.cpu.get_cpu_capability() != "AVX2"  # A variable may limit torch to that.
        and re.search("avx512_bf16|amx_bf16", Path("/proc/cpuinfo").read_text())
    )
    trainings = {n: t for n, t in trainings.items() if has_bf16 or t.recipe.precision == "fp32"}

    def of_size(size: str) -> dict[str, Training]:
        names = [f"{kind}_{size}{end}" for end in ("", "_mixed") for kind in ("train", "funmt")]
        return {name: trainings[name] for name in names if name in trainings}

    if small := of_size("small"):
        turns = _turns(small["train_small"], binary, gpu, SMALL_TURNS, SMALL_BATCHES)
        yield from compare_steps(small, binary, turns, gpu, scratch, side_by_side, COUNTED, eole)
    for size, words in LARGE.items():
        if large := of_size(size):
            fill_dictionaries(binary, words, scratch)
            turns = _turns(large[f"train_{size}"], binary, gpu, LARGE_TURNS)
            yield from compare_steps(large, scratch, turns, gpu, scratch)


def _turns(training: Training, binary: Path, gpu: bool, count: int, size: int = 1) -> list[Turn]:
    """Returns `count` turns and one to warm up.

    A GPU is slow on each new shape, so all its turns are the same.
    """
    tokens = training.recipe.batch_tokens
    if gpu:
        return [real_batches(binary, tokens, GPU_BATCHES)] * (1 + count)
    batches = real_batches(binary, tokens, (1 + count) * size)
    return [batches[start : start + size] for start in range(0, len(batches), size)]


def fill_dictionaries(binary: Path, size: int, folder: Path) -> None:
    """Unused words bring the output layer to the size that it has on a larger corpus."""
    for name in (DICTIONARY.format(side=side) for side in SIDES):
        words = list(read_lines(binary / name))
        write_lines(folder / name, [*words, *(f"unused{n} 0" for n in range(len(words) + 4, size))])


def compare_branches(name: str, training: Training, binary: Path, gpu: bool) -> Row:
    """Forward and backward. Both sides have the tuned layers, so only the looping differs."""
    encoder = build_trainer(training, binary, gpu).get_model().encoder.train()
    turns = _turns(training, binary, gpu, 2 + LARGE_TURNS)
    sources = [[batch["net_input"]["src_tokens"] for batch in turn] for turn in turns]

    def timed(kind: Any, turn: list[torch.Tensor]) -> float:
        encoder.layers[0].__class__ = kind

        def passes() -> None:
            for tokens in utils.move_to_cuda(turn) if gpu else turn:
                encoder.zero_grad()
                encoder(tokens)["encoder_out"][0].square().sum().backward()

        return seconds_of(passes)

    seconds = [[timed(kind, turn) for kind in (BranchesTogether, Branches)] for turn in sources]
    tokens = sum(
        int(timing.ne(encoder.padding_idx).sum()) for turn in sources[1:] for timing in turn
    )
    return Row.of(name, tokens, "source tokens", *zip(*seconds[1:], strict=True))


def profile(training: Training, binary: Path, gpu: bool, output: Path) -> None:
    """Writes where the time of an update goes, on the host and on any GPU."""
    device, trainer = require_device(int(gpu)), build_trainer(training, binary, gpu)
    trainer.begin_epoch(1)
    batches = real_batches(binary, training.recipe.batch_tokens, GPU_BATCHES)

    def steps() -> None:
        for batch in batches:
            trainer.train_step([batch])

    seconds = [seconds_of(steps) for _ in range(3)][-1]
    with torch.profiler.profile() as profiler:
        seconds_of(steps)
    orders = ["self_cpu_time_total", *["self_device_time_total"] * gpu]
    tables = [profiler.key_averages().table(sort_by=order, row_limit=30) for order in orders]
    milliseconds = 1000 * seconds / len(batches)
    head = f"An update takes {milliseconds:.1f} ms on {device}. The tables sum {len(batches)}."
    write_lines(output, [head, *tables])
