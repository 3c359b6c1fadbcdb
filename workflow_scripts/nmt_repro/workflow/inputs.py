"""The inputs of rules, where they take more than a line to work out."""

import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.config.papers import TARGET_SUFFIX
from nmt_repro.config.schema import Config
from nmt_repro.errors import stopping_on_user_error
from nmt_repro.planning.texts import Split
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.lookup import Lookup, Wildcards


def produced(*splits: Split) -> list[str]:
    """The files that a rule must first download or make."""
    return list(dict.fromkeys(str(path) for split in splits for path in split.produced))


def needed_for(output: str, wildcards: Wildcards, *splits: Split) -> list[str]:
    """Returns what `produced` does, unless the output exists.

    A text that is fetched again would redo the output, even as an ancient input.
    """
    is_done = Path(output.format(**wildcards)).exists()
    return [file for file in produced(*splits) if not is_done or Path(file).exists()]


def alone(command: str, targets: Collection[str]) -> list[str]:
    """No inputs. `prune demo` would prune every study's models, and train the demo."""
    if len(targets) > 1:
        sys.exit(f"Error: '{command}' takes no other target.")
    return []


def asked_for(config: Config, targets: Collection[str]) -> list[str]:
    """Returns the studies and papers that a call's targets name, or whose files they are."""
    names: list[str] = []
    for target in targets:
        if place := re.search(r"(?:^|/)(studies|papers)/([^/]+)", target):
            names.append(place[2] + TARGET_SUFFIX * (place[1] == "papers"))
        else:
            names += config.run if target == "all" else [target]
    return [name for name in names if name in config.studies or name in config.paper_targets]


def exhibit_files(place: str, tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    kinds = [
        (paths.TABLE, tables, paths.TABLE_FORMATS),
        (paths.FIGURE, figures, paths.FIGURE_FORMATS),
    ]
    return [
        pattern.format(place=place, name=name) + suffix
        for pattern, names, suffixes in kinds
        for name in names
        for suffix in suffixes
    ]


class Inputs:
    def __init__(self, find: Lookup) -> None:
        self.find = find

    def training(self, wildcards: Wildcards) -> list[str]:
        """Returns a training's inputs.

        A finished model has none, since to prepare its data again is no reason to train again.
        """
        if ModelState(wildcards.fingerprint).finished:
            return []
        run = self.find.model(wildcards)
        data, parent = run.training_data, run.parent
        # A parent waits for its children's checks, which may ask for another parent.
        checks = {file for each in (run, *self.find.needing(run)) for file in each.data_checks}
        return [
            *run.drafts,
            *([paths.TRAINING.format(**parent.hashes)] if parent else []),
            *([parent.flops] if parent and parent.missing_flops else []),
            paths.SUBWORDS.format(prepared=data.prepared),
            paths.BINARY.format(prepared=data.prepared),
            paths.DATA_STATS.format(dataset=data.name),  # its checks come before training time
            *sorted(checks),
            *run.code_checks,
        ]

    def drafting(self, wildcards: Wildcards) -> list[str]:
        """Returns the inputs of drafts.

        Finished ones have none, or they would follow data that is prepared again.
        """
        if Path(paths.DRAFTS.format(**wildcards)).exists():
            return []
        return [paths.TRAINING.format(**wildcards), paths.BINARY.format(**wildcards)]

    def counting(self, wildcards: Wildcards) -> list[str]:
        """A finished count needs nothing, or it would follow data that is prepared again."""
        if Path(paths.FLOPS.format(**wildcards)).exists():
            return []
        run = self.find.model(wildcards)
        parent = [run.parent.flops] if run.parent else []
        return [paths.BINARY.format(prepared=run.training_data.prepared), *parent]

    def preparing(self, wildcards: Wildcards) -> list[str]:
        data = self.find.prepared(wildcards)
        is_done = Path(paths.SUBWORDS.format(**wildcards)).exists()
        inherited = [data.inherited] if data.inherited and not is_done else []
        return [*needed_for(paths.SUBWORDS, wildcards, data.train, data.valid), *inherited]

    def parents_texts(self, wildcards: Wildcards) -> list[str]:
        run = self.find.child(wildcards)
        splits = (*run.parents_texts.values(), *run.data.corpus.sets.values())
        return needed_for(paths.PARENTS_CHECKED, wildcards, *splits)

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
        runs, externals = self.find.plan.runs(name), self.find.plan.externals(name)
        return {
            "statistics": [run.statistics for run in runs] + [e.statistics for e in externals],
            "data": self.data_stats(name),
        }

    def data_stats(self, study: str) -> list[str]:
        datasets = {run.data.name for run in self.find.plan.runs(study)}
        return [paths.DATA_STATS.format(dataset=name) for name in sorted(datasets)]

    def trials(self, study: str) -> list[str]:
        """Returns what decides which runs a study has: its counts of FLOPs, and then its tuning."""
        if uncounted := self.find.plan.uncounted(study):
            return list(dict.fromkeys(self.find.check(run).flops for run in uncounted))
        if not (tuning := self.find.plan.tuning(study)):
            return []
        for dataset, system in tuning.summary.undecided:
            if all(trial.diverged for trial in tuning.summary.trials[dataset][system]):
                sys.exit(
                    f"Error: studies.{study}.tune: {system} diverged on {dataset} with every "
                    "setting. A lower lr or a longer warm-up may help."
                )
        labels, trials = self.find.plan.labels(study), self.find.plan.trials(study, False)
        runs = [self.find.check(run) for run in trials if run.label in labels]
        return list(dict.fromkeys(paths.SELECTION.format(**run.hashes) for run in runs))

    def study_targets(self, study: str) -> list[str]:
        if study in self.find.plan.config.unusable:
            sys.exit(f"Error: {self.find.plan.config.unusable[study]}")
        if self.find.plan.uncounted(study):
            self.find.report([f"{study}: this round counts each system's FLOPs. The next trains."])
            return self.trials(study)
        with stopping_on_user_error():
            is_tuning, runs = self.find.plan.is_preparing(study), self.find.plan.runs(study)
        if is_tuning:
            trials = self.trials(study)
            self.find.report([f"{study}: this round tunes. The next runs the best settings."])
            return trials + [run.statistics for run in runs]
        outline, place = self.find.outline(study), f"studies/{study}"
        files = [paths.STUDY_RECORD, *paths.SCORE_FILES, paths.REPORT, paths.TRANSLATIONS_PAGE]
        files += [f"{paths.STUDY}/{paths.CLAIMS}"] if outline.claims else []
        named = [path.format(study=study, place=place) for path in files]
        return [*named, *exhibit_files(place, outline.tables, outline.figures)]
