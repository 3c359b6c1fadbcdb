"""What the rules ask of the plan: the run behind a set of wildcards, and what a job depends on.

Nothing here relies on Snakemake's stored metadata, which a copied folder lacks. Costly results are
named by a hash of their settings and take their data as `ancient`, so they are made only when
missing. Results under the user's names record a key, and `if_changed` reruns them when it is stale.
"""

import os
import sys
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import VALID, File
from nmt_repro.errors import UserError, stopping_on_user_error, unknown
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.plan import Data, External, Plan, Run
from nmt_repro.planning.texts import Corpus, Split, download_path, resolve
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import StudyOutline, View
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow import preflight

Wildcards = Any  # Snakemake's, which is not installed where this module is type-checked
PREFERRED = "NMT_REPRO_PREFERRED"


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


def stored_studies(pattern: str = paths.STUDY_RECORD) -> list[str]:
    return sorted(path.parent.name for path in Path().glob(pattern.format(study="*")))


def finished_models() -> list[str]:
    return sorted(p.parent.name for p in Path().glob(paths.TRAINING.format(fingerprint="*")))


def _pair(run: Run) -> str:
    return f"{run.data.name}/{run.recipe}"


class Dag:
    def __init__(self, plan: Plan, warn: Callable[[str], None]) -> None:
        self.plan = plan
        self._warn = warn
        self._warned: set[str] = set()
        self._checked: set[str] = set()
        self._preferred = dict.fromkeys(os.environ.get(PREFERRED, "").split())
        self._found: dict[str, Run] = {}
        self._runs = plan.all_runs

    # From wildcards to the plan. Each checks the user's files on the way.

    def run(self, wildcards: Wildcards) -> Run:
        label = f"{wildcards.dataset}/{wildcards.recipe}/{wildcards.system}/seed{wildcards.seed}"
        if label not in self._runs:
            sys.exit(f"Error: among the runs of all studies, {unknown('run', label, self._runs)}")
        return self.check(self._runs[label])

    def model(self, wildcards: Wildcards) -> Run:
        """Any run that leads to the hashes among the wildcards."""
        wanted = {k: v for k, v in wildcards.items() if k in ("fingerprint", "search")}
        return self._find(lambda run: wanted.items() <= run.hashes.items(), wanted)

    def source(self, wildcards: Wildcards) -> Split:
        """Any set that has the source among the wildcards."""

        def sources(run: Run) -> dict[str, Split]:
            return {split.source_identity: split for split in run.data.corpus.sets.values()}

        run = self._find(lambda run: wildcards.source in sources(run), wildcards.source)
        return sources(run)[wildcards.source]

    def carved(self, wildcards: Wildcards) -> Corpus:
        wanted = wildcards.carved
        found = self._find_data(lambda d: d.corpus.is_carved and d.corpus.carved == wanted, wanted)
        return found.corpus

    def prepared(self, wildcards: Wildcards) -> Data:
        wanted = wildcards.prepared
        return self._find_data(lambda d: d.settings.can_train and d.prepared == wanted, wanted)

    def dataset(self, wildcards: Wildcards) -> Data:
        known = {name: data for name, data in self.plan.data.items() if data.settings.can_train}
        if wildcards.dataset not in known:
            sys.exit(f"Error: {unknown('training dataset', wildcards.dataset, known)}")
        self.report(preflight.check_data(known[wildcards.dataset]))
        self._prefer(f"{wildcards.dataset}/")
        return known[wildcards.dataset]

    def external(self, wildcards: Wildcards) -> External:
        for study in self.plan.config.studies:
            for external in self.plan.externals(study):
                if external.names == dict(wildcards.items()):
                    self.report(preflight.check_external(external))
                    return external
        sys.exit(f"Error: no study scores '{wildcards.system}' on '{wildcards.dataset}'.")

    def study(self, wildcards: Wildcards) -> StudyOutline:
        if wildcards.study not in self.plan.config.studies:
            sys.exit(f"Error: {unknown('study', wildcards.study, self.plan.config.studies)}")
        return self.plan.outline(wildcards.study)

    def download(self, wildcards: Wildcards) -> File:
        with stopping_on_user_error():
            preflight.check_mirrors(self.plan.config.mirrors)
        path = Path(paths.DOWNLOAD.format(**wildcards))
        for _, named in self.plan.config.named_files():
            if (file := resolve(named, self.plan.config.files)).url and download_path(file) == path:
                return file
        sys.exit(f"Error: the config has no download that would be {path}.")

    def generated(self, wildcards: Wildcards) -> Corpus:
        wanted = wildcards.corpus
        return self._find_data(lambda data: data.corpus.generated == wanted, wanted).corpus

    def check_placement(self, run: Run, placement: Placement) -> None:
        self.report(preflight.check_placement(run, placement))

    # Inputs that take more than a line to work out.

    def training_inputs(self, wildcards: Wildcards) -> list[str]:
        """None for a finished model: to prepare its data again is no reason to train again."""
        if ModelState(wildcards.fingerprint).finished:
            return []
        run = self.model(wildcards)
        data = run.data
        return [
            *run.drafts,
            paths.SUBWORDS.format(prepared=data.prepared),
            paths.BINARY.format(prepared=data.prepared),
            paths.DATA_STATS.format(dataset=data.name),  # its checks come before training time
        ]

    def drafting_inputs(self, wildcards: Wildcards) -> list[str]:
        """None for finished drafts, which would otherwise follow data that is prepared again."""
        if Path(paths.DRAFTS.format(**wildcards)).exists():
            return []
        return [paths.TRAINING.format(**wildcards), paths.BINARY.format(**wildcards)]

    def carving_inputs(self, wildcards: Wildcards) -> list[str]:
        corpus = self.carved(wildcards)
        return needed_for(paths.CARVING, wildcards, corpus.given_train, *corpus.avoided)

    def carving_record(self, wildcards: Wildcards) -> list[str]:
        corpus = self.dataset(wildcards).corpus
        return [paths.CARVING.format(carved=corpus.carved)] if corpus.is_carved else []

    def decoded(self, wildcards: Wildcards) -> str:
        """The folder that has a run's translations of one set."""
        run = self.run(wildcards)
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
        name = self.study(wildcards).name
        runs, externals = list(self.plan.runs(name)), self.plan.externals(name)
        return {
            "statistics": [paths.RUN_STATISTICS.format(**run.names) for run in runs]
            + [paths.EXTERNAL_STATISTICS.format(**external.names) for external in externals],
            "data": sorted({paths.DATA_STATS.format(dataset=run.data.name) for run in runs}),
        }

    def study_key(self, wildcards: Wildcards) -> str:
        """It covers the members' keys, since another study may have rebuilt their records."""
        name = self.study(wildcards).name
        with stopping_on_user_error():
            keys = [self.check(self._runs[run.label]).key for run in self.plan.runs(name)]
            keys += [external.key for external in self.plan.externals(name)]
        return digest(self.study(wildcards), keys)

    def study_targets(self, study: str) -> list[str]:
        if study in self.plan.config.unusable:
            sys.exit(f"Error: {self.plan.config.unusable[study]}")
        outline = self.plan.outline(study)
        kinds = [
            (paths.TABLE, outline.tables, paths.TABLE_FORMATS),
            (paths.FIGURE, outline.figures, paths.FIGURE_FORMATS),
        ]
        return [path.format(study=study) for path in (*paths.SCORE_FILES, paths.REPORT)] + [
            pattern.format(study=study, name=name) + suffix
            for pattern, names, suffixes in kinds
            for name in names
            for suffix in suffixes
        ]

    def if_changed(self, pattern: str, wildcards: Wildcards, key: str) -> list[str]:
        """An input newer than any result, if the stored record was made for other settings."""
        record = Path(pattern.format(**wildcards))
        with stopping_on_user_error():
            return [self.just_now] if record.exists() and View.load(record).key != key else []

    def if_run_changed(self, wildcards: Wildcards) -> list[str]:
        """Also if its model is being trained again, or Snakemake would not miss the model."""
        run = self.run(wildcards)
        if ModelState(run.training.fingerprint).begun:
            return [self.just_now]
        return self.if_changed(paths.RUN_RECORD, wildcards, run.key)

    @cached_property
    def just_now(self) -> str:
        marker = paths.CACHE / "settings-changed"
        marker.parent.mkdir(parents=True, exist_ok=True)
        # Snakemake ignores the time of a small file whose content it has seen before.
        marker.write_text(str(time.time_ns()))
        return str(marker)

    def _find(self, matches: Callable[[Run], bool], wanted: object) -> Run:
        """Several names can lead to one hash, and differ in device or validation set.

        The datasets and recipes that the targets asked for come first, in the order of asking. A
        cluster job starts from its wildcards alone, and has that order from its environment.
        """
        if str(wanted) not in self._found:
            ranks = {pair: rank for rank, pair in enumerate(self._preferred)}
            for run in sorted(self._runs.values(), key=lambda r: ranks.get(_pair(r), len(ranks))):
                with suppress(UserError):  # another study's corpus need not be on this machine
                    if matches(run):
                        self._found[str(wanted)] = self.check(run)
                        break
            else:
                sys.exit(f"Error: no run of the config, with the files here, leads to {wanted}.")
        return self._found[str(wanted)]

    def _find_data(self, matches: Callable[[Data], bool], wanted: str) -> Data:
        asked = {pair.partition("/")[0] for pair in self._preferred}
        for data in sorted(self.plan.data.values(), key=lambda data: data.name not in asked):
            with suppress(UserError):
                if matches(data):
                    return data
        sys.exit(f"Error: no dataset, with the files here, leads to {wanted}.")

    def _prefer(self, pair: str) -> None:
        self._preferred[pair] = None
        os.environ[PREFERRED] = " ".join(self._preferred)

    def check(self, run: Run) -> Run:
        if run.label not in self._checked:
            self.report(preflight.check_run(run))
            self._checked.add(run.label)
            self._prefer(_pair(run))
        return run

    def report(self, warnings: Iterable[str]) -> None:
        with stopping_on_user_error():
            for warning in warnings:
                if warning not in self._warned:
                    self._warned.add(warning)
                    self._warn(warning)
