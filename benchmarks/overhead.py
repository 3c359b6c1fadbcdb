"""Measures the workflow's own CPU time and memory, for one or more commits in turns.

    python benchmarks/overhead.py HEAD 4c901cd

Each commit is cloned afresh. Run each once beforehand, so that its environments are built.
"""

import argparse
import os
import random
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml

PROJECT = Path(__file__).resolve().parents[1]
WORDS = [f"word{number}" for number in range(2000)]
REPEATS = 5


class Cost(NamedTuple):
    """CPU-seconds of all processes, and the peak memory of the largest."""

    seconds: float
    megabytes: float


def measure(clone: Path, *arguments: str, remove: str = "", repeats: int = 1) -> Cost:
    """Returns the median cost of `./reproduce`. The file `remove` is deleted before each call."""
    costs = []
    for _ in range(repeats):
        if remove:
            (clone / remove).unlink()
        with (clone / "log").open("w") as log:
            command = ["./reproduce", *arguments, "--cores", "1"]
            process = subprocess.Popen(command, cwd=clone, stdout=log, stderr=subprocess.STDOUT)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit((clone / "log").read_text())
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def write_study(folder: Path, systems: int, seeds: int, sentences: int) -> list[str]:
    """Writes a study of finished translations. Returns the options that select it."""
    rng = random.Random(1)
    references = [rng.choices(WORDS, k=rng.randint(4, 16)) for _ in range(sentences)]

    def text(name: str, errors: float) -> str:
        with (folder / name).open("w") as file:
            for words in references:
                print(
                    *(rng.choice(WORDS) if rng.random() < errors else w for w in words), file=file
                )
        return name

    test = {"source": text("source.txt", 1), "target": text("reference.txt", 0)}
    files = {
        f"system{system}": [text(f"{system}-{seed}.txt", 0.3) for seed in range(seeds)]
        for system in range(systems)
    }
    config = {
        "run": ["timed"],
        "datasets": {"made_up": {"languages": ["de", "en"], "test": {"test": test}}},
        "systems": {name: {"translations": {"test": texts}} for name, texts in files.items()},
        "studies": {"timed": {"datasets": ["made_up"], "systems": list(files)}},
    }
    (folder / "timed.yaml").write_text(yaml.safe_dump(config))
    return ["--configfile", "timed.yaml"]


def figures(clone: Path) -> Iterator[tuple[str, Cost]]:
    yield "figures on a fresh clone", measure(clone, "figures")


def demo(clone: Path) -> Iterator[tuple[str, Cost]]:
    yield "the demo", measure(clone)


def small(clone: Path) -> Iterator[tuple[str, Cost]]:
    options = write_study(clone, systems=3, seeds=3, sentences=300)
    measure(clone, *options)
    yield "a rerun with nothing to do", measure(clone, *options, repeats=REPEATS)
    figure = "results/studies/timed/figures/effects.png"
    yield "one figure", measure(clone, figure, *options, remove=figure, repeats=REPEATS)


def large(clone: Path) -> Iterator[tuple[str, Cost]]:
    options = write_study(clone, systems=30, seeds=10, sentences=3000)
    table = "results/studies/timed/tables/scores.tex"
    yield "a dry run without the large record", measure(clone, "-n", *options)
    measure(clone, table, *options)
    yield "one table of the large study", measure(clone, table, *options, remove=table)
    yield "a dry run with the large record", measure(clone, "-n", *options)


PARTS: dict[str, Callable[[Path], Iterator[tuple[str, Cost]]]] = {
    part.__name__: part for part in (figures, demo, small, large)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every job would compile our source again
    print("work,commit,cpu_seconds,peak_mb")
    for part in arguments.parts:
        for commit in arguments.commits:
            with TemporaryDirectory() as folder:
                subprocess.run(["git", "clone", "-qn", PROJECT, folder], check=True)
                subprocess.run(["git", "-C", folder, "checkout", "-q", commit], check=True)
                for work, cost in PARTS[part](Path(folder)):
                    print(f"{work},{commit},{cost.seconds:.1f},{cost.megabytes:.0f}", flush=True)


if __name__ == "__main__":
    main()
