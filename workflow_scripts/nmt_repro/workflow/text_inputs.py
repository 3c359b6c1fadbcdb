"""What the rules that read translations ask of the plan."""

import sys
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import COMET, VALID, CometModel
from nmt_repro.jobs.arguments import Translated
from nmt_repro.planning.datasets import Data
from nmt_repro.planning.runs import External, Run
from nmt_repro.storage.hashes import digest
from nmt_repro.workflow.inputs import produced
from nmt_repro.workflow.lookup import Lookup, Wildcards


def tested_sets(member: Run | External) -> list[str]:
    names = member.sets if isinstance(member, Run) else member.translations
    return [name for name in names if name != VALID]


def translated(external: External) -> Translated:
    files = {name: split.text for name, split in external.translations.items()}
    return Translated(
        dataset=external.data.name, system=external.system, seed=external.seed, files=files
    )


def comet_record(member: Run | External) -> str:
    if isinstance(member, Run):
        return paths.RUN_COMET.format(**member.names)
    pattern = paths.EXTERNAL_SEED_COMET if member.seed else paths.EXTERNAL_COMET
    return pattern.format(**member.names)


def comet_mark(data: Data) -> str:
    """It shows that the dataset's model has been fetched."""
    return paths.COMET_FETCHED.format(comet=digest(data.settings.comet_model))


def _decoded(member: Run | External) -> list[str]:
    return [
        paths.TRANSLATION.format(**member.names, selection=selection, test_set=name)
        for selection in (member.search.selections if isinstance(member, Run) else ())
        for name in tested_sets(member)
    ]


class TextInputs:
    def __init__(self, find: Lookup) -> None:
        self.find = find

    def word_counts(self, wildcards: Wildcards) -> list[str]:
        run = self.find.run(wildcards)
        return [paths.WORD_COUNTS.format(prepared=run.data.prepared)] if tested_sets(run) else []

    def member(self, wildcards: Wildcards) -> Run | External:
        is_run = "recipe" in wildcards.keys()  # noqa: SIM118
        return self.find.run(wildcards) if is_run else self.find.external(wildcards)

    def comet_scores(self, wildcards: Wildcards) -> list[str]:
        member = self.member(wildcards)
        is_wanted = COMET in member.data.settings.metrics and tested_sets(member)
        return [comet_record(member)] if is_wanted else []

    def comet_model(self, wildcards: Wildcards) -> str:
        for data in self.find.plan.data.values():
            if digest(data.settings.comet_model) == wildcards.comet:
                return data.settings.comet_model
        sys.exit(f"Error: no dataset's `comet_model` leads to {wildcards.comet}.")

    def comet_inputs(self, wildcards: Wildcards) -> list[str]:
        """A checkpoint of the user's is among them, so other weights under its name are noticed."""
        member = self.member(wildcards)
        checkpoint = CometModel(member.data.settings.comet_model).path
        if checkpoint and not checkpoint.is_file():
            sys.exit(f"Error: datasets.{member.data.name}.comet_model: {checkpoint} is no file.")
        return [*_decoded(member), *([str(checkpoint)] if checkpoint else [])]

    def comet(self, wildcards: Wildcards) -> dict[str, Any]:
        member = self.member(wildcards)
        return {
            "key": member.key,
            "model": member.data.settings.comet_model,
            "scoring": member.data.scoring(tested_sets(member)),
            "decoded": _decoded(member),
            "finished": translated(member).files if isinstance(member, External) else {},
        }

    def page_texts(self, wildcards: Wildcards) -> list[str]:
        """Returns the page's inputs, without the runs' translations.

        A missing translation is no reason to decode, or to train.
        """
        return produced(*(split for member in self._members(wildcards) for split in member.splits))

    def page(self, wildcards: Wildcards) -> dict[str, Any]:
        members = self._members(wildcards)
        tested = {(member.data.name, name) for member in members for name in tested_sets(member)}
        return {
            "scorings": [
                data.scoring(s for s in data.settings.test_sets if (data.name, s) in tested)
                for data in {member.data.name: member.data for member in members}.values()
            ],
            "externals": [translated(m) for m in members if isinstance(m, External)],
        }

    def _members(self, wildcards: Wildcards) -> list[Run | External]:
        plan, study = self.find.plan, self.find.study(wildcards).name
        return [*plan.runs(study), *plan.externals(study)]
