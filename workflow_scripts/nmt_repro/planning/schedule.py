"""Which runs of a study or a paper to start now, under its claims, `max_seeds` and `gpu_hours`.

It follows from the config and from the files in results/, so to start again changes nothing.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from nmt_repro import paths
from nmt_repro.config.claims import Claim
from nmt_repro.config.corpora import VALID
from nmt_repro.config.looks import planned_looks
from nmt_repro.config.papers import Paper
from nmt_repro.config.studies import trained_systems
from nmt_repro.planning.runs import External, Run, with_needed
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.storage.study_records import WantedSeeds

if TYPE_CHECKING:
    from nmt_repro.planning.plan import Plan

ASSUMED_GAIN = 0.5  # where a claim gives no size
ASSUMED_SENTENCES = 3000
ASSUMED_CHANCE = 0.5  # for the measures that the simulation does not cover
HEADROOM = 1.2  # A step starts only if it would fit although it took this much longer.
TRIALS = 300


class Schedule:
    """A study is scheduled as a paper of that one study, with a comparison for each system."""

    def __init__(self, plan: "Plan", target: str) -> None:
        config, self.plan, self.target = plan.config, plan, target
        self.is_paper = target in config.paper_targets
        if self.is_paper:
            self.paper = config.papers[name := config.paper_targets[target]]
            self.folder = paths.PAPER.format(paper=name)
        else:
            study = config.studies[plan.usable(target)]
            settings = {"claims": study.claims, "gpu_hours": study.gpu_hours}
            self.paper = Paper(title=target, studies=[target]).model_copy(update=settings)
            self.folder = paths.STUDY.format(study=target)
        self.claims = self.paper.chosen_claims
        self.is_partial = bool(self.paper.only_claims or self.paper.gpu_hours)

    @cached_property
    def missing(self) -> dict[str, str]:
        """The studies of a paper whose corpus the user has yet to supply, each with a sentence."""
        found = {}
        for study in self.paper.studies if self.is_paper else ():
            settings = self.plan.config.studies[self.plan.usable(study)]
            for name in settings.datasets:
                data, trains = self.plan.data[name], trained_systems(self.plan.config, settings)
                splits = data.corpus.given() if trains else data.corpus.given_sets.values()
                if files := [file for split in splits for file in split.missing]:
                    found[study] = f"{name} lacks {files[0]}. {data.settings.obtain}".strip()
        return found

    @cached_property
    def studies(self) -> list[str]:
        return [study for study in self.paper.studies if study not in self.missing]

    @cached_property
    def needed_studies(self) -> list[str]:
        """The studies that it may train or score. A claim on speed needs no more than settings."""
        claims = (claim for claim in self.claims.values() if claim.measurement != "speed")
        named = {study for claim in claims for study in claim.study}
        is_narrow = self.is_paper and self.is_partial
        return [study for study in self.studies if study in named or not is_narrow]

    @property
    def labels(self) -> set[str]:
        return self._chosen[0]

    @property
    def left_out(self) -> dict[str, str]:
        """The reason why each claim or comparison that is left out does not get its runs."""
        unpicked = [name for name in self.paper.claims if name not in self.claims]
        return dict.fromkeys(unpicked, "left out: not among `claims`") | self._chosen[1]

    @cached_property
    def goals(self) -> dict[str, Claim]:
        """Its claims, and for a study also each system's comparison, named DATASET/SYSTEM."""
        if self.is_paper:
            return self.claims
        study, comparisons = self.plan.config.studies[self.target], {}
        swept = list(study.sweep.systems if study.sweep else ())
        others = [system for system in study.systems + swept if system != study.baseline_system]
        for dataset, system in product(study.datasets, others or study.systems):
            comparisons[f"{dataset}/{system}"] = Claim(
                text="",
                study=[self.target],
                dataset=dataset,
                system=[system],
                against=[study.baseline_system],
                test_set=VALID if system in swept else "",
                above=0,
                max_seeds=None if system in swept else study.max_seeds,
            )
        return self.claims | comparisons

    @cached_property
    def max_seeds(self) -> int | None:
        return max((goal.max_seeds or 0 for goal in self.goals.values()), default=0) or None

    @cached_property
    def first_look(self) -> str:
        """Identifies all that decides who gets more seeds. It is empty where none can."""
        if not self.max_seeds:
            return ""
        config, keys = self.plan.config, []
        for name in self.studies:
            study = config.studies[name]
            members: list[Run | External] = [
                *self.plan.first_runs(name),
                *self.plan.externals(name),
            ]
            selections = config.recipes[study.recipe].selections if study.recipe else []
            keys.append([study.margin, selections[:1], [member.key for member in members]])
        return digest(self.goals, keys)

    def looks(self, claim: Claim) -> list[list[int]]:
        """The first look has the seeds that all of the claim's studies have."""
        first, *others = (
            study.sweep.seeds
            if study.sweep and study.sweep.seeds and claim.system[0] in study.sweep.systems
            else study.seeds
            for study in map(self.plan.config.studies.__getitem__, claim.study)
        )
        return planned_looks([s for s in first if all(s in x for x in others)], claim.max_seeds)

    def needs(self, claim: Claim, seeds: Iterable[int]) -> list[Run]:
        """Returns the runs of a claim in these seeds, after the trials that tune its systems."""
        runs = []
        for study in claim.study if claim.measurement != "speed" else ():
            systems = {name for pair in self._pairs(claim, study) for name in pair}
            systems = set(claim.system) if claim.measurement == "attention" else systems
            possible = (
                r for r in self.plan.possible_runs(study, self.max_seeds) if r.seed in seeds
            )
            runs += [
                run
                for run in (*self.plan.trials(study, with_diverged=False), *possible)
                if run.system in systems and claim.dataset in ("", run.data.name)
            ]
        return runs

    def chance(self, claim: Claim) -> float | None:
        """Returns the chance that a claim on scores is decided, if it is as true as it says."""
        from nmt_repro.planning.power import Noise, simulate  # SciPy takes a moment to load.

        looks, config, parts = self.looks(claim), self.plan.config, []
        if claim.measure != "score":
            return None
        if not looks[0]:
            return 0
        for study in claim.study:
            for name in claim.dataset.split() or config.studies[study].datasets:
                dataset = config.datasets[name]
                sets = (
                    [claim.test_set] if claim.test_set in dataset.set_names else dataset.test_sets
                )
                sizes = (dataset.published.sets.get(name, ASSUMED_SENTENCES) for name in sets)
                parts.append(Noise().on(sum(sizes)))
        effect = claim.direction * ASSUMED_GAIN if claim.claimed is None else claim.claimed
        comparisons = max(len(self._pairs(claim, claim.study[0])), 1)
        return simulate(claim, effect, looks, Noise.of_mean(parts), TRIALS, comparisons).decided

    @cached_property
    def spent(self) -> float:
        """The hours of all its trainings, whichever call began them, and of those set aside."""
        runs = {run.identity: run for run in with_needed(self._possible)}
        retired = map(TrainingRecord.load, Path(paths.RETIRED).glob(f"*/{paths.TRAINING_RECORD}"))
        hours = sum(record.hours for record in retired if record.fingerprint in runs)
        estimates = map(self.plan.estimates.of, runs.values())
        return hours + sum((estimate.hours or 0) * estimate.done for estimate in estimates)

    def _pairs(self, claim: Claim, study: str) -> list[tuple[str, str]]:
        sweep = self.plan.config.studies[study].sweep
        return claim.pairs(sweep.systems if sweep else ())

    @cached_property
    def _possible(self) -> list[Run]:
        plan, studies = self.plan, self.studies
        runs = [run for study in studies for run in plan.possible_runs(study, self.max_seeds)]
        return [*(run for study in studies for run in plan.trials(study)), *runs]

    @cached_property
    def _steps(self) -> dict[str, list[Run]]:
        """The runs that each goal needs up to its next look."""
        wanted: dict[str, int] = {}
        for name in (paths.WANTED_SEEDS, paths.CLAIM_SEEDS) if self.max_seeds else ():
            wanted |= WantedSeeds.read(Path(self.folder, name), lambda: self.first_look)
        steps = {}
        for name, goal in self.goals.items():
            if set(goal.study) <= set(self.studies):
                first, *_, last = self.looks(goal) * 2
                steps[name] = self.needs(goal, last[: max(wanted.get(name, 0), len(first))])
        return steps

    @cached_property
    def _chosen(self) -> tuple[set[str], dict[str, str]]:
        """The labels of the runs, and by goal why it does not get them."""
        plan, left_out = self.plan, dict[str, str]()
        if self.is_partial:
            runs = [run for run in self._possible if run.model and run.model.finished]
        else:
            runs = [run for s in self.studies for run in (*plan.trials(s), *plan.first_runs(s))]
        if self.paper.gpu_hours:
            runs += self._next_step(self.paper.gpu_hours, left_out)
        elif self.is_partial or self.max_seeds:
            runs += [run for step in self._steps.values() for run in step]
        labels, kept = {run.label for run in runs}, set[str]()
        for study in self.studies if self.is_paper else ():
            own = plan.schedule(study)
            is_followed = not self.is_partial or (own.is_partial and study in self.needed_studies)
            kept |= own.labels if is_followed else set()
            if own.is_partial:  # A study's own budget holds in a paper.
                claims = (name for name, claim in self.claims.items() if study in claim.study)
                left_out |= {name: own.left_out[name] for name in claims if name in own.left_out}
            else:
                kept |= labels & {run.label for run in plan.possible_runs(study, self.max_seeds)}
                kept |= labels & {run.label for run in plan.trials(study)}
        return kept if self.is_paper else labels, left_out

    def _next_step(self, budget: float, left_out: dict[str, str]) -> list[Run]:
        """Returns the cheapest step among those that decide most for what is left of the budget.

        They are taken one at a time, since each makes the estimates of the others better.
        """
        hours, steps = self.plan.estimates.hours_left, {}
        for name, runs in self._steps.items():
            failed = [
                r
                for r in with_needed(runs)
                if r.model and r.model.failure and r.model.failure.repeats
            ]
            if failed:
                left_out[name] = f"left out: {failed[0].label} failed, and needs a `retrain`"
            elif (cost := hours(runs)) is None:
                left_out[name] = "left out: its cost is not known before `fetch`"
            elif cost or not all(run.model and run.model.finished for run in runs):
                steps[name] = runs
        left, taken = budget - self.spent, self._best_value(steps, budget - self.spent)
        for name in (name for name in steps if name not in taken):
            left_out[name] = (
                f"left out: it needs about {hours(steps[name]):.3g} more hours, and "
                f"{max(left, 0):.3g} of `gpu_hours` are left"
                + (", which other claims use better" if taken else "")
            )
        if not taken:
            return []
        cheapest = min(taken, key=lambda name: hours(steps[name]) or 0)
        left_out |= {name: "waiting for its turn" for name in taken if name != cheapest}
        # Until one of its own trainings has finished, the speed may be far off.
        is_measured = any(run.model and run.model.finished for run in self._possible)
        return steps[cheapest] if is_measured else steps[cheapest][:1]

    def _best_value(self, steps: dict[str, list[Run]], budget: float) -> list[str]:
        """Chooses greedily, by the chance of a decision for each hour that a goal adds."""
        chances = {name: self.chance(self.goals[name]) for name in steps}
        hours, taken, runs = self.plan.estimates.hours_left, list[str](), list[Run]()
        while True:
            before, values = hours(runs) or 0, {}
            for name in (name for name in steps if name not in taken):
                total, chance = hours(runs + steps[name]) or 0, chances[name]
                if total * HEADROOM <= budget:
                    chance = ASSUMED_CHANCE if chance is None else chance
                    values[name] = chance / max(total - before, 1e-9)
            if not values:
                return taken
            taken.append(max(values, key=values.__getitem__))
            runs += steps[taken[-1]]
