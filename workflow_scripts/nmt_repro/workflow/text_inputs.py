"""What the rules that read translations ask of the plan."""

from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.jobs.arguments import Translated
from nmt_repro.planning.runs import External, Run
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


class TextInputs:
    def __init__(self, find: Lookup) -> None:
        self.find = find

    def word_counts(self, wildcards: Wildcards) -> list[str]:
        run = self.find.run(wildcards)
        return [paths.WORD_COUNTS.format(prepared=run.data.prepared)] if tested_sets(run) else []

    def page_texts(self, wildcards: Wildcards) -> list[str]:
        """Not the runs' translations: one that is missing is no reason to decode, or to train."""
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
