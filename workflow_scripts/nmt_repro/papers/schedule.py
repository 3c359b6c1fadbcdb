"""Which of a paper's runs to start now, under its `claims`, `max_seeds` and `gpu_hours`.

It follows from the config and from the files in results/, so to start again changes nothing.
"""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from nmt_repro import paths
from nmt_repro.config.papers import PAPERS
from nmt_repro.papers.claims import Claim, read_claims
from nmt_repro.planning.estimates import Estimates
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import Run
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.storage.study_records import WantedSeeds

ASSUMED_GAIN = 0.5  # where a paper gives no size in our unit
ASSUMED_SENTENCES = 3000
ASSUMED_CHANCE = 0.5  # for the measures that the simulation does not cover
HEADROOM = 1.2  # a step starts only if it would fit although it took this much longer
TRIALS = 300


class Schedule:
    def __init__(self, plan: Plan, paper: str, lacking_data: Collection[str]) -> None:
        """`lacking_data` are the studies whose corpus the user has yet to supply."""
        self.plan, self.paper, self.settings = plan, paper, plan.config.papers[paper]
        self.studies = [study for study in PAPERS[paper].studies if study not in lacking_data]
        stated = read_claims(paper)
        self.claims = {name: stated[name] for name in self.settings.claims or stated}
        self.is_partial = bool(self.settings.claims or self.settings.gpu_hours)

    def runs(self, study: str) -> list[Run]:
        possible = self.plan.possible_runs(study, self.settings.max_seeds)
        return [run for run in possible if run.label in self._chosen[0]]

    @property
    def labels(self) -> set[str]:
        return self._chosen[0]

    @property
    def left_out(self) -> dict[str, str]:
        unpicked = [name for name in read_claims(self.paper) if name not in self.claims]
        return dict.fromkeys(unpicked, "left out: not among `claims`") | self._chosen[1]

    @cached_property
    def first_look(self) -> str:
        if not self.settings.max_seeds:
            return ""
        keys = [self.plan.first_look(study) for study in self.studies]
        return digest(self.settings.max_seeds, keys, read_claims(self.paper))

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.plan)

    def looks(self, claim: Claim) -> list[list[int]]:
        return claim.looks(list(map(self.plan.outline, claim.study)), self.settings.max_seeds)

    def timed_systems(self, study: str) -> set[str]:
        """One job times them all in turns, so it needs the models of every claim on speed."""
        claims = (c for c in self.claims.values() if c.probe == "speed" and study in c.study)
        return {system for claim in claims for system in claim.system + claim.against}

    def needs(self, claim: Claim, seeds: Iterable[int]) -> list[Run]:
        runs = []
        for study in claim.study:
            systems = {name for pair in claim.pairs(self.plan.outline(study)) for name in pair}
            if claim.probe == "attention":
                systems = set(claim.system)
            elif claim.probe == "speed":
                systems = self.timed_systems(study)
            possible = self.plan.possible_runs(study, self.settings.max_seeds)
            runs += [run for run in possible if run.system in systems and run.seed in seeds]
        return runs

    def chance(self, claim: Claim) -> float | None:
        """That the rule decides it, if it is as true as its paper says. For claims on scores."""
        from nmt_repro.papers.power import Noise, simulate  # SciPy takes a moment to load

        looks = self.looks(claim)
        if claim.measure != "score":
            return None
        if not looks[0]:
            return 0
        parts = []
        for study in claim.study:
            dataset = self.plan.config.datasets[self.plan.config.studies[study].datasets[0]]
            names = [claim.test_set] if claim.test_set else dataset.test_sets
            sizes = (dataset.published.sets.get(name, ASSUMED_SENTENCES) for name in names)
            parts.append(Noise().on(sum(sizes)))
        effect = claim.direction * ASSUMED_GAIN if claim.claimed is None else claim.claimed
        comparisons = max(len(claim.pairs(self.plan.outline(claim.study[0]))), 1)
        return simulate(claim, effect, looks, Noise.of_mean(parts), TRIALS, comparisons).decided

    @cached_property
    def spent(self) -> float:
        """By all trainings of the paper, whichever call began them, also those set aside since."""
        runs = {run.identity: run for run in self._possible}
        retired = map(TrainingRecord.load, Path(paths.RETIRED).glob(f"*/{paths.TRAINING_RECORD}"))
        hours = sum(record.hours for record in retired if record.fingerprint in runs)
        estimates = map(self.estimates.of, runs.values())
        return hours + sum((estimate.hours or 0) * estimate.done for estimate in estimates)

    @cached_property
    def _possible(self) -> list[Run]:
        most = self.settings.max_seeds
        return [run for study in self.studies for run in self.plan.possible_runs(study, most)]

    @cached_property
    def _steps(self) -> dict[str, list[Run]]:
        """By claim, the runs up to its next look."""
        folder, wanted = Path(paths.PAPER.format(paper=self.paper)), {}
        if self.settings.max_seeds:
            wanted = WantedSeeds.read(folder, lambda: self.first_look)
        steps = {}
        for name, claim in self.claims.items():
            if set(claim.study) <= set(self.studies):
                looks = self.looks(claim)
                steps[name] = self.needs(
                    claim, looks[-1][: max(wanted.get(name, 0), len(looks[0]))]
                )
        return steps

    @cached_property
    def _chosen(self) -> tuple[set[str], dict[str, str]]:
        """The labels of the runs, and by claim why it does not get them."""
        left_out: dict[str, str] = {}
        if self.is_partial:
            runs = [run for run in self._possible if run.model and run.model.finished]
        else:
            runs = [run for study in self.studies for run in self.plan.first_runs(study)]
        if self.settings.gpu_hours:
            runs += self._next_step(self.settings.gpu_hours, left_out)
        elif self.is_partial or self.settings.max_seeds:
            runs += [run for step in self._steps.values() for run in step]
        return {run.label for run in runs}, left_out

    def _next_step(self, budget: float, left_out: dict[str, str]) -> list[Run]:
        """Of the claims that decide most for what is left of the budget, the cheapest.

        One at a time, since each makes the estimates of the others better.
        """
        hours, steps = self.estimates.hours_left, {}
        for name, runs in self._steps.items():
            failed = [r for r in runs if r.model and r.model.failure and r.model.failure.repeats]
            if failed:
                left_out[name] = f"left out: {failed[0].label} failed, and needs a `retrain`"
            elif (cost := hours(runs)) is None:
                left_out[name] = "left out: its cost is not known before `fetch`"
            elif cost or not all(run.model and run.model.finished for run in runs):
                steps[name] = runs
        left, taken = budget - self.spent, self._best_value(steps, budget - self.spent)
        for name in steps.keys() - taken:
            left_out[name] = (
                f"left out: it needs about {hours(steps[name]):.3g} more hours, and "
                f"{max(left, 0):.3g} of `gpu_hours` are left"
                + (", which other claims use better" if taken else "")
            )
        if not taken:
            return []
        cheapest = min(taken, key=lambda name: hours(steps[name]) or 0)
        left_out |= {name: "waiting for its turn" for name in taken if name != cheapest}
        # Until one of the paper's own has finished, the speed may be far off.
        is_measured = any(run.model and run.model.finished for run in self._possible)
        return steps[cheapest] if is_measured else steps[cheapest][:1]

    def _best_value(self, steps: dict[str, list[Run]], budget: float) -> list[str]:
        """Greedily, by the chance of a decision for each hour that a claim adds to the others."""
        chances = {name: self.chance(self.claims[name]) for name in steps}
        taken: list[str] = []
        runs: list[Run] = []
        while True:
            before, values = self.estimates.hours_left(runs) or 0, {}
            for name in (name for name in steps if name not in taken):
                total, chance = self.estimates.hours_left(runs + steps[name]) or 0, chances[name]
                if total * HEADROOM <= budget:
                    chance = ASSUMED_CHANCE if chance is None else chance
                    values[name] = chance / max(total - before, 1e-9)
            if not values:
                return taken
            taken.append(max(values, key=values.__getitem__))
            runs += steps[taken[-1]]
