"""The measurements that the claims and exhibits of a paper or a study need, and their runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from nmt_repro import paths
from nmt_repro.config.claims import Claim
from nmt_repro.config.papers import Need
from nmt_repro.errors import UserError
from nmt_repro.jobs.method_code import read_code
from nmt_repro.planning.costs import Cost
from nmt_repro.planning.runs import Run
from nmt_repro.planning.schedule import Schedule
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.paper_records import measurement_name


@dataclass(frozen=True)
class Measuring:
    """One job. For a speed its runs are never trained, and give only their settings."""

    path: str
    kind: str
    study: str
    runs: list[Run]

    def key(self, on_gpu: bool) -> str:
        if self.kind == "speed":
            designs = [run.whole_design for run in self.runs]
            searches = {run.system: run.search for run in self.runs}
            codes = [(code := read_code(each.method.module)) and code.whole for each in designs]
            return digest(designs, codes, searches, Cost(self.runs[0]).vocabularies, on_gpu)
        # A run's own key does not tell which of its selections comes first.
        shown = [
            self.runs[0].search.selections[0],
            *["branch_contrast"] * (self.kind == "attention"),
        ]
        return digest(shown, {run.label: run.key for run in self.runs})


def needs_of(claims: Iterable[Claim]) -> Iterator[Need]:
    for claim in claims:
        systems = claim.system if claim.measurement == "attention" else claim.against + claim.system
        for study in claim.study:
            yield Need(kind=claim.measurement or "scores", study=study, systems=systems)


def planned_measurements(schedule: Schedule, asked: Iterable[Need]) -> dict[str, Measuring]:
    """Returns them by their files. One is left out where a run that it needs is not to be run."""
    found = {}
    for need in (need for need in asked if need.kind not in ("scores", "counts")):
        study = schedule.plan.config.studies[schedule.plan.usable(need.study)]
        systems = _systems(schedule, need)
        runs = {(run.system, run.seed): run for run in _runs(schedule, need)}
        seeds = study.seeds[: 1 if need.first_seed else None]
        for seed in [None] if need.kind == "sample" else seeds:
            names = list(product(systems, seeds if seed is None else [seed]))
            if names and runs.keys() >= set(names):
                name = measurement_name(need.kind, need.study, seed)
                path = f"{schedule.folder}/{paths.MEASUREMENT.format(record=name)}"
                found[path] = Measuring(path, need.kind, need.study, [runs[n] for n in names])
    return found


def all_needs(schedule: Schedule, with_exhibits: bool = True) -> list[Need]:
    exhibits = schedule.paper.exhibits if with_exhibits else ()
    return [*needs_of(schedule.claims.values()), *(n for each in exhibits for n in each.all_needs)]


def _systems(schedule: Schedule, need: Need) -> list[str]:
    """One job times all systems of a study in turns, for whichever claims and tables ask."""
    own = schedule.plan.config.studies[need.study].systems
    asking = all_needs(schedule, with_exhibits=not schedule.is_partial)
    lists = [n.systems or own for n in asking if (n.kind, n.study) == (need.kind, need.study)]
    if need.kind == "speed":
        own = [system for system in own if not schedule.plan.config.systems[system].translations]
        return [system for system in own if any(system in listed for listed in lists)]
    if any(listed != (need.systems or own) for listed in lists):
        raise UserError(
            f"All that needs the {need.kind} of {need.study} must name the same systems."
        )
    return need.systems or own


def _runs(schedule: Schedule, need: Need) -> list[Run]:
    plan, study = schedule.plan, schedule.plan.config.studies[need.study]
    if need.kind != "speed":
        runs = [] if need.study in schedule.missing else plan.first_runs(need.study)
        return [run for run in runs if run.label in schedule.labels]
    if not study.recipe:
        return []
    names = product(study.datasets[:1], [study.recipe], study.systems, study.seeds)
    return [plan.run(*each) for each in names]
