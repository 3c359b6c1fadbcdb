"""Learning curves and progress, from the JSON lines that fairseq logs."""

import json
import logging
import re
import time
from pathlib import Path

import numpy as np
from fairseq.data.indexed_dataset import MMapIndexedDataset

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.storage.records import CurvePoint, Progress
from nmt_repro_fairseq.funmt.criterion import DIAGNOSTICS
from nmt_repro_fairseq.method_criterion import TERM

SAMPLED_SENTENCES = 50_000
_LOGGED = re.compile(r"\| (train_inner|valid) \| (\{.*\})$")


def read_curve(log: Path) -> list[CurvePoint]:
    """Where a restart went over the same updates again, its values stand."""
    points = {}
    for line in log.read_text(encoding="utf-8", errors="replace").splitlines():
        if match := _LOGGED.search(line.rpartition("| INFO ")[2]):
            stats = {k.removeprefix("valid_"): v for k, v in json.loads(match[2]).items()}
            split, update = match[1].removesuffix("_inner"), int(stats["num_updates"])
            values = {k: float(stats[k]) for k in ("nll_loss", *DIAGNOSTICS) if k in stats}
            # A term that no batch has had since the last point is logged as null.
            values |= {
                k: float(v) for k, v in stats.items() if k.startswith(TERM) and v is not None
            }
            points[update, split] = CurvePoint(
                split=split, update=update, epoch=stats["epoch"], values=values
            )
    return [points[key] for key in sorted(points)]


def frequency_bits(binary: Path) -> float:
    """Returns the entropy of the target tokens: the NLL of a model that knows only their counts."""
    targets = MMapIndexedDataset(str(binary / paths.BINARY_STEM.format("train", paths.SIDES[1])))
    lines = range(0, len(targets), 1 + len(targets) // SAMPLED_SENTENCES)
    _, counts = np.unique(np.concatenate([targets[line] for line in lines]), return_counts=True)
    return round(float(-(counts * np.log2(counts / counts.sum())).sum() / counts.sum()), 3)


class ProgressWriter(logging.Handler):
    """Turns fairseq's mid-epoch log records into a small file that the console polls."""

    def __init__(self, recipe: Optimization, path: Path) -> None:
        super().__init__()
        self.recipe, self.path = recipe, path
        self.first: tuple[float, float] | None = None  # time and progress, after the start-up

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "train_inner":
            return
        stats, now = json.loads(record.getMessage()), time.monotonic()
        if self.recipe.max_epochs:
            done = stats["update"] / self.recipe.max_epochs  # this counts epochs, despite its name
        else:
            done = int(stats["num_updates"]) / (self.recipe.max_updates or 1)
        self.first = self.first or (now, done)
        seconds, gained = now - self.first[0], done - self.first[1]
        left = seconds * (1 - done) / gained if gained > 0 else None
        Progress(
            done=done, seconds_left=left, nll_loss=stats["nll_loss"], updates=stats["num_updates"]
        ).save(self.path)
