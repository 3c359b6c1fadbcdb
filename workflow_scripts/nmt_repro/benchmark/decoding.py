"""Decoding with FUNMT against our baseline, and selection against calls of fairseq-generate."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import torch

from nmt_repro.benchmark.rows import Row, stock_environment
from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.clock import seconds_of
from nmt_repro.engine.translator import Translator
from nmt_repro.jobs.arguments import Member
from nmt_repro.jobs.call import flags
from nmt_repro.paths import SIDES
from nmt_repro.storage.selections import contenders
from nmt_repro.text.reading.bitext import Bitext

TURNS = 8
# From a fresh process, since a child's peak memory starts at that of its parent.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def compare_decoding(ours: Member, peer: Member, valid: Bitext, gpu: bool) -> Row:
    lines, searches = valid.columns()[0], []
    for member in (ours, peer):
        with Translator.open(member.training, member.search, gpu) as translator:
            translator.decoder.load(translator.checkpoints[-1:])
        searches.append(partial(translator.search, translator.numbers(lines, 0)))
    # By the token, since two models write translations of different lengths.
    tokens = [sum(len(line) + 1 for line in search()) for search in searches]
    seconds: list[list[float]] = [[], []]
    for turn in range(TURNS):
        for side in (turn % 2, 1 - turn % 2):
            seconds[side].append(seconds_of(searches[side]) / tokens[side])
    return Row.of("funmt_decode", TURNS, "target tokens", *seconds)


def _run(command: list[str], environment: dict[str, str] | None = None) -> tuple[float, float]:
    """Its seconds, and its peak megabytes on the host."""
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *command], env=environment)
    seconds, kilobytes = map(float, printed.split())
    return seconds, kilobytes * 1024 / 1e6


def compare_selection(member: Member, valid: Bitext, binary: Path, gpu: bool, scratch: Path) -> Row:
    """Whole commands. The peer gets its two averages ready-made, and does not detokenise."""
    search = member.search.part(Search, selections=["overall"])
    ours = [sys.executable, "-m", "nmt_repro.jobs.call", "engine.selection.select"]
    ours += flags(training=member.training, search=search, gpu=gpu, metric="bleu", valid=valid)
    ours += flags(output=scratch / "selection.json", folder=scratch / "valid", code="")
    peer = [sys.executable, "-m", "fairseq_cli.generate", str(binary), "--gen-subset=valid"]
    peer += [
        "-s",
        SIDES[0],
        "-t",
        SIDES[1],
        "--batch-size=128",
        "--remove-bpe",
        *([] if gpu else ["--cpu"]),
    ]
    peer += [f"--beam={search.beam}", f"--lenpen={search.length_penalty}"]
    peer += [f"--max-len-a={search.max_output_ratio}", f"--max-len-b={search.max_output_extra}"]

    own_runs, peer_runs = [], []
    groups = contenders(checkpoints.saved_checkpoints(member.training.parent), "overall")
    for number, group in enumerate(groups):
        state = checkpoints.load(group[0]) | {"model": checkpoints.average_weights(group)}
        torch.save(state, file := scratch / "candidate.pt")
        peer_runs.append(_run([*peer, f"--path={file}"], stock_environment()))
        own_runs += [_run(ours) for quarter in (1, 2, 3) if number == quarter * len(groups) // 4]
    own_seconds, own_memory = zip(*own_runs, strict=True)
    peer_seconds, peer_memory = zip(*peer_runs, strict=True)
    turns = len(own_runs)
    row = Row.of(
        "select_checkpoint",
        turns * len(groups),
        "candidates",
        own_seconds,
        [sum(peer_seconds)] * turns,
    )
    return row._replace(ours_peak_mb=max(own_memory), peer_peak_mb=max(peer_memory))
