"""When a result is out of date. docs/architecture.md states the rule.

Nothing here relies on a file's time, or on Snakemake's metadata, which a copied folder lacks.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import stopping_on_user_error
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.receipts import Contents, Receipt
from nmt_repro.storage.records import DamagedRecordError, Record, View
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.lookup import Lookup, Wildcards

_ALWAYS = paths.CACHE / "always"
_HASHED = ("downloads", "generated", "carved", "prepared", "models")  # folders of results/


class Staleness:
    def __init__(self, find: Lookup) -> None:
        self.find = find
        self.contents = Contents()
        self._read: dict[Any, dict[str, str]] = {}  # by running job

    def study_key(self, wildcards: Wildcards) -> str:
        """It covers the members' keys, since another study may have rebuilt their records."""
        name = self.find.study(wildcards).name
        with stopping_on_user_error():
            keys = [self.find.check(run).key for run in self.find.plan.runs(name)]
            keys += [external.key for external in self.find.plan.externals(name)]
        return digest(self.find.study(wildcards), keys)

    def if_changed(self, pattern: str, wildcards: Wildcards, key: str) -> list[str]:
        """`always`, if the stored record was made for other settings."""
        record = Path(pattern.format(**wildcards))
        with stopping_on_user_error():
            return [self.always] if record.exists() and View.key_of(record) != key else []

    def if_run_changed(self, wildcards: Wildcards) -> list[str]:
        """Also if its model is being trained again, or Snakemake would not miss the model."""
        run = self.find.run(wildcards)
        if ModelState(run.training.fingerprint).begun:
            return [self.always]
        return self.if_changed(paths.RUN_RECORD, wildcards, run.key)

    @cached_property
    def always(self) -> str:
        """An input that makes its job run."""
        _ALWAYS.parent.mkdir(parents=True, exist_ok=True)
        _ALWAYS.touch()
        return str(_ALWAYS)

    def is_stale(self, job: Any) -> bool:
        if str(_ALWAYS) in map(str, job.input):
            return True
        inputs, outputs = _watched(job), list(map(str, job.output))
        if receipt := Receipt.of(outputs[0]):
            return not receipt.holds(self.contents.of(inputs), self.contents.of(outputs))
        # Without a receipt, as from an earlier release, a cheap result is made again if it can be.
        made = list(filter(Path.exists, map(Path, outputs)))
        if Path(outputs[0]).parts[1] in _HASHED:
            return any(map(_is_damaged, made))
        return bool(made) and all(Path(name).exists() for name in job.input)

    def install(self, dag_class: Any, file_class: Any, persistence_class: Any) -> None:
        """Snakemake has no trigger on content, and its trigger on times cannot be turned off."""
        update_needrun = dag_class.update_needrun
        started, finished = persistence_class.started, persistence_class.finished

        async def ignoring_times(*_: Any) -> bool:
            return False

        async def with_stale_jobs(dag: Any, create_inventory: bool = False) -> None:
            if create_inventory and dag.workflow.is_main_process:  # the first call alone
                with stopping_on_user_error():
                    stale = [job for job in dag.jobs if job.output and self.is_stale(job)]
                dag.forcefiles.update(file for job in stale for file in job.output)
                self.contents.save()
            await update_needrun(dag, create_inventory)

        def noting_inputs(persistence: Any, job: Any, *arguments: Any) -> None:
            if _gets_receipt(job):
                Receipt.path(job.output[0]).unlink(missing_ok=True)
                self._read[job] = self.contents.of(_watched(job))
            started(persistence, job, *arguments)

        async def writing_receipt(persistence: Any, job: Any) -> None:
            if _gets_receipt(job):
                inputs = self._read.pop(job, None) or self.contents.of(_watched(job))
                receipt = Receipt(inputs=inputs, outputs=self.contents.of(job.output))
                receipt.save(Receipt.path(job.output[0]))
            await finished(persistence, job)

        # The second would fail a job whose inputs have times in the future.
        file_class.is_newer = dag_class.check_output_mtime = ignoring_times
        dag_class.update_needrun = with_stale_jobs
        persistence_class.started, persistence_class.finished = noting_inputs, writing_receipt


def _watched(job: Any) -> list[str]:
    """An `ancient` input is named by a hash that the output's name has too."""
    return [str(file) for file in job.input if not file.is_ancient and file != str(_ALWAYS)]


def _gets_receipt(job: Any) -> bool:
    is_result = job.output and job.output[0].startswith("results/")
    return bool(is_result and job.dag.workflow.is_main_process)


def _is_damaged(path: Path) -> bool:
    try:
        if path.suffix == ".json" and "downloads" not in path.parts:
            Record.load(path)
    except DamagedRecordError:
        return True
    return False
