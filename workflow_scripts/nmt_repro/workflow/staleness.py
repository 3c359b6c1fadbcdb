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
            if record.exists():
                return [self.always] if View.key_of(record) != key else []
        receipt = Receipt.of(str(record))
        return [self.always] if receipt and receipt.key != key else []

    def if_looks_lost(self, folder: str, first_look: str) -> list[str]:
        """The wanted seeds are no rule's output, since only `max_seeds` has them."""
        with stopping_on_user_error():
            is_lost = first_look and View.key_of(Path(folder, paths.WANTED_SEEDS)) != first_look
        return [self.always] if is_lost else []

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
        receipt = Receipt.of(outputs[0])
        if receipt and receipt.outputs:
            return not receipt.holds(self.contents.of(inputs), self.contents.of(outputs))
        made = list(filter(Path.exists, map(Path, outputs)))
        if Path(outputs[0]).parts[1] in _HASHED:
            return any(map(_is_damaged, made))
        if receipt:  # it was killed or failed, so what follows it is of its earlier output
            return True
        # Without a receipt, as from an earlier release, a cheap result is made again if it can be.
        needed = [name for name in job.input if not name.endswith(Path(paths.WORD_COUNTS).name)]
        return bool(made) and all(Path(name).exists() for name in needed)

    def install(self, dag_class: Any, file_class: Any, job_class: Any) -> None:
        """Snakemake has no trigger on content, and its trigger on times cannot be turned off."""
        update_needrun = dag_class.update_needrun
        register, postprocess = job_class.register, job_class.postprocess

        async def ignoring_times(*_: Any) -> bool:
            return False

        async def with_stale_jobs(dag: Any, create_inventory: bool = False) -> None:
            if create_inventory and dag.workflow.is_main_process:  # the first call alone
                with stopping_on_user_error():
                    stale = [job for job in dag.jobs if job.output and self.is_stale(job)]
                dag.forcefiles.update(file for job in stale for file in job.output)
                self.contents.save()
            # Snakemake looks at no job downstream of one that must run, as if all of them would run
            # too. Behind an `ancient` input they do not, so even a missing target would be missed.
            dag.bfs = lambda *_: ()
            try:
                await update_needrun(dag, create_inventory)
            finally:
                del dag.bfs

        def noting_inputs(job: Any, *arguments: Any, **options: Any) -> None:
            if _gets_receipt(job):
                Receipt(inputs=self.contents.of(_watched(job))).save(Receipt.path(job.output[0]))
            register(job, *arguments, **options)

        async def noting_outputs(job: Any, **options: Any) -> None:
            await postprocess(job, **options)
            if _gets_receipt(job) and not options.get("error"):
                first = str(job.output[0])
                receipt = Receipt.of(first) or Receipt(inputs=self.contents.of(_watched(job)))
                receipt.outputs = self.contents.of(job.output)
                if first.endswith((".json", ".json.gz")):
                    receipt.key = View.key_of(Path(first))
                receipt.save(Receipt.path(first))

        # The second would fail a job whose inputs have times in the future.
        file_class.is_newer = dag_class.check_output_mtime = ignoring_times
        dag_class.update_needrun = with_stale_jobs
        job_class.register, job_class.postprocess = noting_inputs, noting_outputs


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
