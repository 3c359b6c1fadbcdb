"""A row of benchmark.csv, from timings that were taken in turns."""

import os
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    name: str
    ours: float
    peer: float
    unit: str
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    ours_peak_mb: float | None = None
    peer_peak_mb: float | None = None
    matmul_share: float | None = None

    @classmethod
    def of(
        cls, name: str, work: float, unit: str, ours: Sequence[float], peer: Sequence[float]
    ) -> "Row":
        """Returns the row for the seconds of each turn.

        The turns did `work` in all, and the ratio is their median.
        """
        ratios = [theirs / own for own, theirs in zip(ours, peer, strict=True)]
        low, middle, high = statistics.quantiles(ratios, method="inclusive")
        return cls(
            name, work / sum(ours), work / sum(peer), f"{unit} per second", middle, low, high
        )

    @classmethod
    def of_count(cls, name: str, ours: float, peer: float, unit: str) -> "Row":
        """Returns the row for two counts.

        A higher ratio is better, and there is none where we have 0.
        """
        return cls(name, ours, peer, unit, *[peer / ours if ours else None] * 3)


def stock_environment() -> dict[str, str]:
    """Returns the environment without our allocator settings. It lets fairseq open a checkpoint."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    return plain | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}


def peak_megabytes() -> float:
    """Returns the most memory that this process has held. `getrusage` would count its parent's."""
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes) / 1e6
