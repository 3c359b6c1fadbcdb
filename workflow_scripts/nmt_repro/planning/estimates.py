"""The hours that trainings take: as assumed, until one has finished on the user's own hardware."""

import statistics
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from nmt_repro.planning.costs import Cost
from nmt_repro.planning.runs import Run, with_needed
from nmt_repro.storage.states import finished_models

if TYPE_CHECKING:
    from nmt_repro.planning.plan import Plan

SHORTEST_MEASURE = 1 / 60  # hours. A shorter training is mostly overhead


class Estimate(NamedTuple):
    hours: float | None  # of the whole training, on one GPU or one core
    unit: str
    basis: str
    done: float = 0

    @property
    def left(self) -> float | None:
        return None if self.hours is None else self.hours * (1 - self.done)


class Estimates:
    def __init__(self, plan: "Plan") -> None:
        """The finished runs of all its studies give the speed."""
        self.finished: dict[str, tuple[Run, Estimate]] = {}
        for run in plan.all_runs.values() if finished_models() else ():
            if record := run.model and run.model.facts:
                unit = "CPU" if record.device.startswith("cpu") else "GPU"
                self.finished[run.identity] = run, Estimate(record.hours, unit, "measured", done=1)

    def of(self, run: Run) -> Estimate:
        if run.identity in self.finished:
            return self.finished[run.identity][1]
        assumed, done = _assumed(run), run.model.done if run.model else 0
        if alike := self._most_alike(run):
            hours = statistics.median(
                (measured.hours or 0) * _size(run) / _size(other) for other, measured in alike
            )
            return Estimate(hours, alike[0][1].unit, "measured", done)
        basis = "size not known" if assumed is None else "assumed"
        return Estimate(assumed, "GPU" if run.wants_gpu else "CPU", basis, done)

    def hours_left(self, runs: Iterable[Run]) -> float | None:
        """It includes the trainings that they need first. One that several share counts once."""
        trainings = {run.identity: run for run in with_needed(runs)}
        hours = [self.of(run).left for run in trainings.values()]
        return None if None in hours else sum(filter(None, hours))

    def _most_alike(self, run: Run) -> list[tuple[Run, Estimate]]:
        def likeness(other: Run, measured: Estimate) -> int:
            if (other.data.name, other.recipe) == (run.data.name, run.recipe):
                return 3 if other.system == run.system else 2
            if (measured.hours or 0) < SHORTEST_MEASURE:
                return 0
            is_on_same_device = (measured.unit == "GPU") == other.wants_gpu == run.wants_gpu
            return int(is_on_same_device and bool(_assumed(other) and _assumed(run)))

        ranked = [(likeness(*pair), pair) for pair in self.finished.values()]
        best = max((rank for rank, _ in ranked), default=0)
        return [pair for rank, pair in ranked if rank == best > 0]


def _assumed(run: Run) -> float | None:
    return Cost(run).training_hours(run.wants_gpu)


def _size(run: Run) -> float:
    return _assumed(run) or Cost(run).parameters
