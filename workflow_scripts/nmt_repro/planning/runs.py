"""A run on a dataset, and finished translations of one, each with its hashes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.frozen import OMITTED
from nmt_repro.config.grids import varied_name
from nmt_repro.config.schema import Config, Recipe, Search
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Member
from nmt_repro.jobs.training import DRAFT_EXTRA, Training
from nmt_repro.planning.datasets import Data, Datasets
from nmt_repro.planning.method_identity import Identified, identify
from nmt_repro.planning.texts import Split
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.states import ModelState

_USUAL_DRAFTING = (OMITTED["MethodSettings"]["draft_ratio"], "")


@dataclass(frozen=True)
class Run:
    """One system, trained on one dataset with one recipe and seed."""

    config: Config
    datasets: Datasets
    data: Data  # It is selected and tested on this one's sets.
    recipe: str
    system: str
    seed: int
    sets: list[str]  # those that it translates. A trial of `tune` has none
    budget: dict[str, int] = field(default_factory=dict)  # what `equal: compute` gives it

    @property
    def recipe_name(self) -> str:
        """The name under which its results are stored. A longer budget is part of it."""
        return varied_name(self.recipe, self.budget)

    @property
    def names(self) -> dict[str, Any]:
        """The wildcards of its paths."""
        return dict(
            dataset=self.data.name, recipe=self.recipe_name, system=self.system, seed=self.seed
        )

    @property
    def statistics(self) -> str:
        return paths.RUN_STATISTICS.format(**self.names)

    @property
    def label(self) -> str:
        return f"{self.data.name}/{self.recipe_name}/{self.system}/seed{self.seed}"

    @cached_property
    def recipe_settings(self) -> Recipe:
        """The recipe, with the keys that its system lays over it and with its own budget."""
        recipe = self.config.systems[self.system].laid_over(self.config.recipes[self.recipe])
        if not self.budget:
            return recipe
        return recipe.part(Recipe, **{"max_updates": None, "max_epochs": None} | self.budget)

    @cached_property
    def parent(self) -> "Run | None":
        """The run from whose last weights it starts."""
        if not (named := self.config.systems[self.system].init_from):
            return None
        data = self.datasets[named.dataset]
        sets = data.settings.set_names
        return replace(
            self, data=data, recipe=named.recipe, system=named.system, sets=sets, budget={}
        )

    @cached_property
    def training_data(self) -> Data:
        own, parent = self.config.systems[self.system].dataset, self.parent
        return self.datasets.for_training(self.data, own, parent.training_data if parent else None)

    @property
    def needed(self) -> list["Run"]:
        """The runs that must be trained first, each after any that it needs itself."""
        return [*([*self.parent.needed, self.parent] if self.parent else []), *self.drafters]

    @cached_property
    def design(self) -> Training:
        """Its training as far as the config tells, for which no file is read."""
        recipe, system = self.recipe_settings, self.config.systems[self.system]
        return Training.resolve("", self.training_data.preparation, recipe, system, self.seed)

    @property
    def whole_design(self) -> Training:
        return self.design.model_copy(update={"drafters": [run.design for run in self.drafters]})

    @cached_property
    def identified(self) -> Identified:
        drafting = self._drafting
        read = {
            "data": self.training_data.train.identity,
            "parent": self.parent and self.parent.training,
            "drafters": [drafter.training for drafter in self.drafters],
            "drafting": drafting if any(drafting) else [],
            "valid_set": self.data.valid.identity if self.design.recipe.patience else "",
        }
        return identify(self.design.model_copy(update=read))

    @property
    def training(self) -> Training:
        return self.identified.training

    @cached_property
    def model(self) -> ModelState | None:
        """The state of its model, or None while its corpus cannot be read."""
        try:
            return ModelState(self.training.fingerprint)
        except UserError:
            return None

    @property
    def has_diverged(self) -> bool:
        failure = self.model and not self.model.finished and self.model.failure
        return bool(failure and failure.cause == "diverged")

    @cached_property
    def identity(self) -> str:
        """A hash that is the same for runs that share a training, even without their corpus."""
        return (
            self.model.fingerprint
            if self.model
            else digest(self.training_data.name, self.design, self.parent and self.parent.identity)
        )

    @cached_property
    def drafters(self) -> list["Run"]:
        """The runs whose translations it trains on."""
        names, sets = self.config.systems[self.system].drafts, self.data.settings.set_names
        return [replace(self, system=name, sets=sets, budget={}) for name in names]

    @property
    def _drafting(self) -> list[str]:
        """Returns for each drafter what sets its drafts apart from its usual ones, if anything."""
        ratio = self.design.method.draft_ratio
        searches = ((ratio, run.identified.search_code) for run in self.drafters)
        return ["" if search == _USUAL_DRAFTING else f"-{digest(search)}" for search in searches]

    @property
    def drafts(self) -> list[str]:
        return [
            paths.DRAFTS.format(
                fingerprint=run.training.fingerprint,
                prepared=self.training_data.prepared,
                drafting=drafting,
            )
            for run, drafting in zip(self.drafters, self._drafting, strict=True)
        ]

    @property
    def data_checks(self) -> list[str]:
        """The marks of the jobs that must find its sets fit for it, before it is trained."""
        return [*self._limit_checks, *filter(None, [self.parents_check])]

    @property
    def parents_texts(self) -> dict[str, Split]:
        """The texts that its ancestors train on, by dataset, without the study's own."""
        data = (run.training_data for run in self.needed if self.parent)
        return {each.name: each.train for each in data if each.corpus is not self.data.corpus}

    @property
    def parents_check(self) -> str | None:
        named = self.config.systems[self.system].init_from
        if not named or named.allow_overlap or not self.parents_texts:
            return None
        texts = [split.identity for split in self.parents_texts.values()]
        key = digest(texts, [split.source_identity for split in self.data.corpus.sets.values()])
        return paths.PARENTS_CHECKED.format(dataset=self.data.name, key=key)

    @property
    def _limit_checks(self) -> list[str]:
        limits = {"output": (self.search.max_output_ratio, self.search.max_output_extra)}
        if self.drafters:
            limits["drafts"] = (self.design.method.draft_ratio, DRAFT_EXTRA)
        return [
            paths.LIMIT_CHECKED.format(
                dataset=self.training_data.name, limited=kind, ratio=ratio, extra=extra
            )
            for kind, (ratio, extra) in limits.items()
            if not self.recipe_settings.cut_outputs
        ]

    @property
    def code_checks(self) -> list[str]:
        """The records that have yet to tie its finished model, or a drafter, to a method's code."""
        return [
            str(run.model.folder / paths.CODE_RECORD)
            for run in (*self.needed, self)
            if run.identified.is_unchecked and run.model and run.model.finished
        ]

    @property
    def flops(self) -> str:
        """The file of a count that is made apart from the training."""
        return paths.FLOPS.format(fingerprint=self.training.fingerprint)

    @property
    def missing_flops(self) -> str | None:
        """Returns that file, if the model is finished and its own record has no count."""
        facts = self.model and self.model.facts
        return self.flops if facts and not facts.flops else None

    def probe(self, layer: int) -> str:
        return paths.PROBE.format(**self.hashes, selection=self.search.selections[0], layer=layer)

    @property
    def wants_gpu(self) -> bool:
        return self.recipe_settings.gpu

    @cached_property
    def search(self) -> Search:
        return self.recipe_settings.part(Search)

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The wildcards of the paths that hold its model and what was decoded with it."""
        search = self.search.part(Search, selections=sorted(self.search.selections))
        valid, metric = self.data.valid, self.data.settings.metrics[0]
        code = filter(None, [self.identified.search_code])
        return {
            "fingerprint": self.training.fingerprint,
            "search": digest(search, valid.identity, metric, *code),
        }

    @property
    def splits(self) -> list[Split]:
        return [self.data.corpus.sets[name] for name in self.sets]

    @property
    def member(self) -> Member:
        return Member(
            system=self.system,
            seed=self.seed,
            search=self.search,
            training=Path(paths.TRAINING.format(**self.hashes)),
            selection=Path(paths.SELECTION.format(**self.hashes)),
            folder=Path(paths.RUN.format(**self.names)),
        )

    @property
    def settings(self) -> dict[str, Any]:
        return self.training.model_dump(mode="json") | {
            "search": self.search.model_dump(mode="json"),
            "search_code": self.identified.code,
        }

    @property
    def key(self) -> str:
        return digest(self.hashes, self.data.scoring_key(self.sets))


@dataclass(frozen=True)
class External:
    """Finished translations of some of one dataset's test sets."""

    data: Data
    system: str
    translations: dict[str, Split]
    seed: int | None = None  # for one of a list

    @property
    def names(self) -> dict[str, Any]:
        seed = {"seed": str(self.seed)} if self.seed else {}
        return dict(dataset=self.data.name, system=self.system, **seed)

    @property
    def statistics(self) -> str:
        return (paths.EXTERNAL_SEED if self.seed else paths.EXTERNAL_STATISTICS).format(
            **self.names
        )

    @property
    def splits(self) -> list[Split]:
        sets = [self.data.corpus.sets[name] for name in self.translations]
        return [*sets, *self.translations.values()]

    @property
    def key(self) -> str:
        identities = {name: text.identity for name, text in self.translations.items()}
        return digest(identities, self.data.scoring_key(list(self.translations)))


def with_needed(runs: Iterable[Run]) -> list[Run]:
    """Each comes after any that it needs, also if its study does not list them."""
    return list({needed.label: needed for run in runs for needed in (*run.needed, run)}.values())
