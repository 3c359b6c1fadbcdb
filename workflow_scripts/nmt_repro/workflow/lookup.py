"""From a job's wildcards to the run, dataset or study that they stand for."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import File
from nmt_repro.errors import UserError, stopping_on_user_error, unknown
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.datasets import Data
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import External, Run
from nmt_repro.planning.texts import Corpus, Split, download_path, resolve
from nmt_repro.storage.study_records import StudyOutline
from nmt_repro.workflow import preflight

Wildcards = Any  # Snakemake's, which is not installed where this module is type-checked
PREFERRED = "NMT_REPRO_PREFERRED"


def _pair(run: Run) -> str:
    return f"{run.data.name}/{run.recipe}"


class Lookup:
    """Each method checks the user's files on the way."""

    def __init__(self, plan: Plan, warn: Callable[[str], None]) -> None:
        self.plan = plan
        self.report = preflight.Reporter(warn)
        self._checked: set[str] = set()
        self._preferred = dict.fromkeys(os.environ.get(PREFERRED, "").split())
        self._found: dict[str, Run] = {}
        self._runs = plan.all_runs
        trained = {run.training_data.name: run.training_data for run in self._runs.values()}
        self._data = plan.data | trained

    def run(self, wildcards: Wildcards) -> Run:
        label = f"{wildcards.dataset}/{wildcards.recipe}/{wildcards.system}/seed{wildcards.seed}"
        if label not in self._runs:
            sys.exit(f"Error: among the runs of all studies, {unknown('run', label, self._runs)}")
        return self.check(self._runs[label])

    def model(self, wildcards: Wildcards) -> Run:
        """Any run that leads to the hashes among the wildcards."""
        wanted = {k: v for k, v in wildcards.items() if k in ("fingerprint", "search")}
        return self._find(lambda run: wanted.items() <= run.hashes.items(), wanted)

    def drafted(self, wildcards: Wildcards) -> Run:
        """Any run that trains on the drafts that the wildcards name."""
        wanted = paths.DRAFTS.format(**wildcards)
        return self._find(lambda run: wanted in run.drafts, wanted)

    def source(self, wildcards: Wildcards) -> Split:
        """Any set that has the source among the wildcards."""

        def sources(run: Run) -> dict[str, Split]:
            return {split.source_identity: split for split in run.data.corpus.sets.values()}

        run = self._find(lambda run: wildcards.source in sources(run), wildcards.source)
        return sources(run)[wildcards.source]

    def subset(self, wildcards: Wildcards) -> Corpus:
        wanted = wildcards.subset
        found = self._find_data(
            lambda d: d.corpus.is_subset and d.corpus.subset_id == wanted, wanted
        )
        return found.corpus

    def prepared(self, wildcards: Wildcards) -> Data:
        wanted = wildcards.prepared
        return self._find_data(lambda d: self._is_trained(d) and d.prepared == wanted, wanted)

    def dataset(self, wildcards: Wildcards) -> Data:
        known = {name: data for name, data in self._data.items() if self._is_trained(data)}
        if wildcards.dataset not in known:
            sys.exit(f"Error: {unknown('training dataset', wildcards.dataset, known)}")
        if wildcards.dataset in self.plan.data:  # Others are checked with their runs.
            self.report(preflight.check_data(known[wildcards.dataset]))
        self._prefer(f"{wildcards.dataset}/")
        return known[wildcards.dataset]

    def _is_trained(self, data: Data) -> bool:
        return data.settings.can_train or data.name not in self.plan.data

    def child(self, wildcards: Wildcards) -> Run:
        """Any run that needs the check of its parents that the wildcards name."""
        wanted = paths.PARENTS_CHECKED.format(**wildcards)
        return self._find(lambda run: run.parents_check == wanted, wanted)

    def needing(self, run: Run) -> list[Run]:
        """Returns those of the runs asked for so far that need this one's model."""
        asked = (self._runs[label] for label in self._checked if label in self._runs)
        return [each for each in asked if run.identity in {n.identity for n in each.needed}]

    def external(self, wildcards: Wildcards) -> External:
        if not (external := self._externals.get(frozenset(wildcards.items()))):
            sys.exit(f"Error: no study scores '{wildcards.system}' on '{wildcards.dataset}'.")
        self.report(preflight.check_external(external))
        return external

    @cached_property
    def _externals(self) -> dict[frozenset[tuple[str, str]], External]:
        found = (each for study in self.plan.config.studies for each in self.plan.externals(study))
        return {frozenset(external.names.items()): external for external in found}

    def study(self, wildcards: Wildcards) -> StudyOutline:
        return self.outline(wildcards.study)

    def outline(self, study: str) -> StudyOutline:
        if study not in self.plan.config.studies:
            sys.exit(f"Error: {unknown('study', study, self.plan.config.studies)}")
        with stopping_on_user_error():
            return self.plan.study_outline(study)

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
        for data in sorted(self._data.values(), key=lambda data: data.name not in asked):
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
            for each in (run, *run.needed):
                self._prefer(_pair(each))
                self._prefer(f"{each.training_data.name}/")
        return run
