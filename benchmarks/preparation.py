"""Times the workflow from raw text to fairseq's binary files, at several sizes of one corpus.

    source envs/activate.sh
    PYTHONPATH=workflow_scripts python benchmarks/preparation.py TEXT.de TEXT.en

The corpus repeats the given pairs. Each line also gets one of 100,000 made-up words, so that the
vocabulary is that of a large corpus, and the same at every size.
"""

import argparse
import os
import random
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import psutil

from nmt_repro import paths
from nmt_repro.config.loading import load_config
from nmt_repro.planning.plan import Plan
from nmt_repro.text.reading.lines import read_lines, write_lines

MADE_UP_WORDS = 100_000
MERGES = 10_000
CONFIG = f"""\
datasets:
  timed:
    languages: [de, en]
    train: {{source: train.de, target: train.en}}
    valid: {{source: valid.de, target: valid.en}}
    test: {{test: {{source: valid.de, target: valid.en}}}}
    segmentation: bpe
    remove_overlap: false
    bpe_merges: {MERGES}
"""
STOCK = f"""\
for side in de en; do sacremoses -q -l $side tokenize < train.$side > words.$side; done
cat words.de words.en | subword-nmt learn-bpe -s {MERGES} > codes
for side in de en; do subword-nmt apply-bpe -c codes < words.$side > pieces.$side; done
fairseq-preprocess -s de -t en --trainpref pieces --joined-dictionary --destdir binary
"""


def write_corpus(texts: Sequence[Path], pairs: int) -> None:
    rng = random.Random(1)
    for language, text in zip(("de", "en"), texts, strict=True):
        real = list(read_lines(text))
        words = ["".join(rng.choices(ascii_lowercase, k=8)) for _ in range(MADE_UP_WORDS)]
        lines = map("{} {}".format, cycle(words), cycle(real))
        write_lines(Path(f"train.{language}"), islice(lines, pairs))
        write_lines(Path(f"valid.{language}"), real[:100])


def measure(command: Sequence[str | Path], **options: object) -> tuple[float, float]:
    """Seconds, and the peak megabytes of all its processes together, with shared pages once."""
    start, peak = time.monotonic(), 0
    with Path("log").open("w") as log:
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.5)
    if process.returncode:
        raise SystemExit(Path("log").read_text())
    return time.monotonic() - start, peak / 1e6


def workflow() -> tuple[float, float]:
    Path("timed.yaml").write_text(CONFIG)
    start = time.monotonic()
    prepared = Plan(load_config([Path("timed.yaml")])).data["timed"].prepared  # checks the files
    checking = time.monotonic() - start
    targets = [paths.BINARY.format(prepared=prepared), paths.DATA_STATS.format(dataset="timed")]
    seconds, peak = measure([paths.PROJECT / "reproduce", *targets, "--configfile", "timed.yaml"])
    return checking + seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs=2, type=lambda path: Path(path).absolute())
    parser.add_argument("--pairs", nargs="+", type=int, default=[200_000, 2_000_000])
    parser.add_argument("--stock", help="a bin folder with the stock tools, for the first size")
    arguments = parser.parse_args()

    def show(name: str, pairs: int, cores: int, seconds: float, peak: float) -> None:
        speed = 2 * pairs / seconds / cores
        print(f"{name},{pairs},{cores},{seconds:.0f},{speed:.0f},{peak:.0f}", flush=True)

    print("name,pairs,cores,seconds,lines_per_second_and_core,peak_mb")
    for pairs in arguments.pairs:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            write_corpus(arguments.texts, pairs)
            show("workflow", pairs, len(os.sched_getaffinity(0)), *workflow())
            if arguments.stock and pairs == arguments.pairs[0]:
                environment = os.environ | {"PATH": f"{arguments.stock}:{os.environ['PATH']}"}
                show("stock tools", pairs, 1, *measure(["bash", "-ec", STOCK], env=environment))


if __name__ == "__main__":
    main()
