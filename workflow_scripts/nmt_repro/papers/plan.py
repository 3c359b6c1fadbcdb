"""From a config to the records that a paper's tables and figures are made from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from nmt_repro import paths
from nmt_repro.config.loading import load_config
from nmt_repro.config.papers import FOR_EACH_SEED, PAPERS, TARGETS, Material, record_name
from nmt_repro.config.schema import Config
from nmt_repro.papers.departures import of_corpus, of_recipe, of_sweep, of_system
from nmt_repro.papers.schedule import Schedule
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import Data, Run, with_drafters
from nmt_repro.storage.hashes import checksum, digest
from nmt_repro.storage.paper_records import Experiment, PaperRecord
from nmt_repro.storage.states import record_of_study
from nmt_repro.storage.study_records import StudyOutline


@dataclass(frozen=True)
class Source:
    """One record of a paper, and what it is made from."""

    paper: str
    name: str
    kind: str
    outline: StudyOutline
    data: Data
    runs: list[Run]

    @property
    def path(self) -> str:
        return paths.PAPER_SOURCE.format(paper=self.paper, record=self.name)

    @cached_property
    def key(self) -> str:
        """A run's own key does not tell which of its selections comes first."""
        is_whole = self.kind in ("scores", "counts")
        shown: list[object] = (
            [self.outline, self.data.key] if is_whole else [self.outline.selections[0]]
        )
        if self.kind == "attention":
            shown.append("branch_contrast")  # records from before this measure are made again
        return digest(shown, {run.label: run.key for run in self.runs})


@cache
def _built_in() -> Config:
    return load_config()


def chosen_runs(plan: Plan) -> list[Run]:
    """What the studies and papers under `run:` would train now."""
    runs: list[Run] = []
    for name in plan.config.run:
        if name in TARGETS:
            schedule = PaperPlan(plan, TARGETS[name]).schedule
            runs += [run for study in schedule.studies for run in schedule.runs(study)]
        else:
            runs += plan.trainings(plan.usable(name))
    return with_drafters(runs)


class PaperPlan:
    def __init__(self, plan: Plan, name: str) -> None:
        self.plan, self.name, self.paper = plan, name, PAPERS[name]

    def data(self, study: str) -> Data:
        return self.plan.data[self.plan.config.studies[self.plan.usable(study)].datasets[0]]

    @cached_property
    def missing(self) -> dict[str, str]:
        """By study, for those whose corpus the user has yet to supply."""
        found = {}
        for study in self.paper.studies:
            data = self.data(study)
            if files := [file for split in data.corpus.given() for file in split.missing]:
                found[study] = f"{data.name} lacks {files[0]}. {data.settings.obtain}".strip()
        return found

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {s.name: s for material in self.paper.materials for s in self._sources(material)}

    def paths_of(self, materials: Iterable[Material]) -> list[str]:
        return list(
            dict.fromkeys(s.path for material in materials for s in self._sources(material))
        )

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.plan, self.name, self.missing)

    def _sources(self, material: Material) -> Iterator[Source]:
        """None where the corpus is missing, or a run that it needs is not to be run."""
        kind, study, systems, first_seed_only = material
        if study in self.missing or not (runs := self.schedule.runs(study)):
            return
        outline, data = self.plan.outline(study), self.data(study)
        if kind in ("scores", "counts"):
            chosen = runs if kind == "scores" else []
            yield Source(self.name, record_name(kind, study), kind, outline, data, chosen)
            return
        wanted = list(systems or outline.systems)
        if kind == "speed" and self.schedule.is_partial:
            wanted = [system for system in wanted if system in self.schedule.timed_systems(study)]
        by_names = {(run.system, run.seed): run for run in runs}
        seeds = outline.seeds[: 1 if first_seed_only else None]
        for seed in seeds if kind in FOR_EACH_SEED else [None]:
            names = list(product(wanted, seeds if seed is None else [seed]))
            if names and by_names.keys() >= set(names):
                chosen = [by_names[name] for name in names]
                yield Source(self.name, record_name(kind, study, seed), kind, outline, data, chosen)

    @cached_property
    def also(self) -> dict[str, Path]:
        """The stored records of studies on other data. They are never a reason to train."""
        studies = self.plan.config.papers[self.name].also
        return {study: path for study in studies if (path := record_of_study(study))}

    @cached_property
    def record(self) -> PaperRecord:
        studies = [*self.paper.studies, *self.paper.not_run]
        experiments = {study: self._experiment(study) for study in studies}
        keys = {name: source.key for name, source in self.sources.items()}
        record = PaperRecord(
            key="",
            name=self.name,
            experiments=experiments,
            keys=keys,
            also=list(self.also),
            max_seeds=self.schedule.settings.max_seeds,
            first_look=self.schedule.first_look,
            left_out=self.schedule.left_out,
        )
        key = digest(record, [checksum(path) for path in self.also.values()])
        return record.model_copy(update={"key": key})

    def _experiment(self, study: str) -> Experiment:
        config, data, built_in = self.plan.config, self.data(study), _built_in()
        ours, theirs = config.studies[study], built_in.studies[study]
        assert ours.recipe and theirs.recipe
        recipe, corpus = config.recipes[ours.recipe], built_in.datasets[theirs.datasets[0]]
        departures = [
            *of_recipe(recipe, built_in.recipes[theirs.recipe]),
            *of_corpus(data.name, data.settings, theirs.datasets[0], corpus),
            *of_sweep(ours.sweep, theirs.sweep),
        ]
        named = [*ours.systems, *([ours.sweep.system] if ours.sweep else [])]
        drafters = [drafter for name in named for drafter in config.systems[name].drafts]
        for name in (n for n in dict.fromkeys(named + drafters) if n in built_in.systems):
            departures += of_system(name, config.systems[name], built_in.systems[name])
        reductions = [text for text, reduces in departures if reduces]
        return Experiment(
            outline=self.plan.outline(study),
            recipe=recipe.model_dump(mode="json"),
            reductions=["generated stand-in"] if data.settings.generated else reductions,
            changes=[text for text, reduces in departures if not reduces],
            pairs=dict(corpus.published.pairs.items()),
            sets={
                name: (corpus.published.sets[name], parts[0].reference_count)
                for name, parts in corpus.given_sets.items()
            },
            missing=self.missing.get(study, ""),
        )
