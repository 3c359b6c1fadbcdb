"""The inputs of rules, where they take more than a line to work out."""

import sys
from collections.abc import Collection
from pathlib import Path

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.planning.texts import Split
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.lookup import Lookup, Wildcards


def produced(*splits: Split) -> list[str]:
    """The files that a rule must first download or make."""
    return list(dict.fromkeys(str(path) for split in splits for path in split.produced))


def needed_for(output: str, wildcards: Wildcards, *splits: Split) -> list[str]:
    """As `produced`. But a text that is fetched again would redo the output, ancient or not."""
    is_done = Path(output.format(**wildcards)).exists()
    return [file for file in produced(*splits) if not is_done or Path(file).exists()]


def alone(command: str, targets: Collection[str]) -> list[str]:
    """No inputs. `prune demo` would prune every study's models, and train the demo."""
    if len(targets) > 1:
        sys.exit(f"Error: '{command}' takes no other target.")
    return []


class Inputs:
    def __init__(self, find: Lookup) -> None:
        self.find = find

    def training(self, wildcards: Wildcards) -> list[str]:
        """None for a finished model: to prepare its data again is no reason to train again."""
        if ModelState(wildcards.fingerprint).finished:
            return []
        run = self.find.model(wildcards)
        data = run.data
        return [
            *run.drafts,
            paths.SUBWORDS.format(prepared=data.prepared),
            paths.BINARY.format(prepared=data.prepared),
            paths.DATA_STATS.format(dataset=data.name),  # its checks come before training time
        ]

    def drafting(self, wildcards: Wildcards) -> list[str]:
        """None for finished drafts, which would otherwise follow data that is prepared again."""
        if Path(paths.DRAFTS.format(**wildcards)).exists():
            return []
        return [paths.TRAINING.format(**wildcards), paths.BINARY.format(**wildcards)]

    def subsetting(self, wildcards: Wildcards) -> list[str]:
        corpus = self.find.subset(wildcards)
        return needed_for(paths.SUBSET_RECORD, wildcards, corpus.given_train, *corpus.avoided)

    def subset_record(self, wildcards: Wildcards) -> list[str]:
        corpus = self.find.dataset(wildcards).corpus
        return [paths.SUBSET_RECORD.format(subset=corpus.subset_id)] if corpus.is_subset else []

    def decoded(self, wildcards: Wildcards) -> str:
        """The folder that has a run's translations of one set."""
        run = self.find.run(wildcards)
        if wildcards.test_set not in run.sets or wildcards.selection not in run.search.selections:
            sys.exit(
                f"Error: {run.label} translates {', '.join(run.sets)} "
                f"with the selections {', '.join(run.search.selections)}."
            )
        if wildcards.test_set == VALID:
            return paths.DECODED_VALID.format(**run.hashes)
        source = run.data.corpus.sets[wildcards.test_set].source_identity
        return paths.DECODED.format(**run.hashes, source=source)

    def study_members(self, wildcards: Wildcards) -> dict[str, list[str]]:
        name = self.find.study(wildcards).name
        runs, externals = list(self.find.plan.runs(name)), self.find.plan.externals(name)
        return {
            "statistics": [run.statistics for run in runs] + [e.statistics for e in externals],
            "data": sorted({paths.DATA_STATS.format(dataset=run.data.name) for run in runs}),
        }

    def trials(self, study: str) -> list[str]:
        """The selections that a study's tuning is decided by. A diverged setting has lost."""
        if not (tuning := self.find.plan.tuning(study)):
            return []
        for dataset, system in tuning.summary.undecided:
            if all(trial.diverged for trial in tuning.summary.trials[dataset][system]):
                sys.exit(
                    f"Error: studies.{study}.tune: {system} diverged on {dataset} with every "
                    "setting. A lower lr or a longer warm-up may help."
                )
        runs = [self.find.check(run) for run, trial in tuning.outcomes() if not trial.diverged]
        return list(dict.fromkeys(paths.SELECTION.format(**run.hashes) for run in runs))

    def study_targets(self, study: str) -> list[str]:
        if study in self.find.plan.config.unusable:
            sys.exit(f"Error: {self.find.plan.config.unusable[study]}")
        if (tuning := self.find.plan.tuning(study)) and tuning.is_open:
            trials = self.trials(study)
            self.find.report([f"{study}: this round tunes. The next runs the best settings."])
            return trials + [run.statistics for run in self.find.plan.runs(study)]
        outline = self.find.plan.outline(study)
        kinds = [
            (paths.TABLE, outline.tables, paths.TABLE_FORMATS),
            (paths.FIGURE, outline.figures, paths.FIGURE_FORMATS),
        ]
        files = (paths.STUDY_RECORD, *paths.SCORE_FILES, paths.REPORT, paths.TRANSLATIONS_PAGE)
        return [path.format(study=study) for path in files] + [
            pattern.format(study=study, name=name) + suffix
            for pattern, names, suffixes in kinds
            for name in names
            for suffix in suffixes
        ]
