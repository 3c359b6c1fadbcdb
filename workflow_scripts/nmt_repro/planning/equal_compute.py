"""The budgets with which all systems of a study get the training FLOPs of the costliest.

The FLOPs are counted by a job, so such a study is planned in two rounds. A count is never made
twice, since the budgets and the fingerprints follow from it.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nmt_repro.errors import UserError
from nmt_repro.planning.costs import Cost
from nmt_repro.planning.runs import Run
from nmt_repro.storage.records import Flops, Record

STEPS = 20  # A budget grows in twentieths of the recipe's, so that it is a round number.
FEWEST_EPOCHS = 25  # With fewer, whole epochs are too coarse, and the budget is given in updates.


class _Stored(Record):
    """The part of a study's record that is needed here."""

    flops: dict[str, Flops] = {}


class EqualCompute:
    def __init__(
        self, runs: Sequence[Run], own_systems: list[str], records: Iterable[Path]
    ) -> None:
        """`runs` have the recipe's budget, and there is one for each dataset, recipe and system.

        The systems of a sweep follow the budget of `own_systems`, and have no part in setting it.
        `records` are those of studies, whose counts stand in for any that are not here.
        """
        self.runs = {_names(run): run for run in runs}
        self._own_systems, self._records = own_systems, records

    @cached_property
    def counts(self) -> dict[str, Flops]:
        """The counts by fingerprint. They are read once, so that a call's plan stands."""
        counts = {}
        for run in (run for run in self.runs.values() if run.model):
            try:
                counts[run.identity] = Flops.load(Path(run.flops))
            except UserError:  # It is not counted yet, or is damaged and will be counted again.
                if run.identity in self._stored:
                    counts[run.identity] = self._stored[run.identity]
        return counts

    @property
    def uncounted(self) -> list[Run]:
        return [run for run in self.runs.values() if run.identity not in self.counts]

    def lengthened(self, run: Run) -> Run:
        """Returns the run with its budget. While any count is missing, that is an estimate."""
        own, recipe = self._flops[_names(run)], run.design.recipe
        planned = own.planned_updates(recipe)
        factor = (self._targets[run.data.name] - own.earlier) / (own.per_update * planned)
        factor = round(factor * STEPS) / STEPS
        if factor <= 1:
            return run
        if recipe.max_epochs and recipe.max_epochs * factor >= FEWEST_EPOCHS:
            return replace(run, budget={"max_epochs": round(recipe.max_epochs * factor)})
        return replace(run, budget={"max_updates": round(planned * factor)})

    @cached_property
    def _flops(self) -> dict[tuple[str, str, str], Flops]:
        if self.uncounted:
            return {names: Cost(run).flops for names, run in self.runs.items()}
        for run in self.runs.values():
            if fault := self.counts[run.identity].fault:
                raise UserError(
                    f"`equal: compute` needs the FLOPs of {run.system}, but its model fails on the "
                    f"CPU, where they are counted ({fault}). Mend that, and delete {run.flops}."
                )
        return {names: self.counts[run.identity] for names, run in self.runs.items()}

    @cached_property
    def _targets(self) -> dict[str, int]:
        """The FLOPs of each dataset's costliest training, among all settings that are tuned."""
        targets: dict[str, int] = {}
        for (dataset, recipe, system), flops in self._flops.items():
            if system in self._own_systems:
                updates = flops.planned_updates(self.runs[dataset, recipe, system].design.recipe)
                targets[dataset] = max(targets.get(dataset, 0), flops.total(updates))
        return targets

    @cached_property
    def _stored(self) -> dict[str, Flops]:
        found: dict[str, Flops] = {}
        for path in self._records:
            with suppress(UserError):
                found |= _Stored.load(path, head_only=True).flops
        return found


def _names(run: Run) -> tuple[str, str, str]:
    return run.data.name, run.recipe, run.system
