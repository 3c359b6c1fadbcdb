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
from nmt_repro.workflow.code_inputs import code_digest, is_module
from nmt_repro.workflow.inputs import asked_for
from nmt_repro.workflow.lookup import Lookup, Wildcards
from nmt_repro.workflow.patches import expect, patch

_ALWAYS = paths.CACHE / "always"
_HASHED = tuple(
    f"results/{folder}/" for folder in ("downloads", "generated", "carved", "prepared", "models")
)
_WITHOUT_A_STAGE = ("copy_translation", "build_environment")  # our rules of plain shell commands
_POSTPROCESS = (
    "self, store_in_storage, handle_log, handle_touch, error, ignore_missing_output, "
    "check_output_mtime"
)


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

    def if_looks_lost(self, wildcards: Wildcards, file: str) -> list[str]:
        """The wanted seeds are no rule's output, since only `max_seeds` has them."""
        config, (kind, _, name) = self.find.plan.config, wildcards.place.partition("/")
        if kind == "published" or (
            file == paths.WANTED_SEEDS and not self.find.outline(name).max_seeds
        ):
            return []
        [target] = asked_for(config, [wildcards.place])
        with stopping_on_user_error():
            first_look = self.find.plan.schedule(target).first_look
            stored = first_look and View.key_of(Path(paths.PLACE.format(**wildcards), file))
        return [self.always] if stored != first_look else []

    def if_run_changed(self, wildcards: Wildcards) -> list[str]:
        """Makes the job run if the run's settings have changed, or its model is being trained
        again.

        Snakemake would not otherwise miss the model.
        """
        run = self.find.run(wildcards)
        needed = filter(None, [run.missing_flops, *run.data_checks, *run.code_checks])
        if (
            not all(Path(file).exists() for file in needed)
            or ModelState(run.training.fingerprint).begun
        ):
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
        outputs = list(map(str, job.output))
        receipt = Receipt.of(outputs[0])
        if receipt and receipt.outputs:
            return not receipt.holds(self._inputs(job), self.contents.of(outputs))
        made = list(filter(Path.exists, map(Path, outputs)))
        if outputs[0].startswith(_HASHED):
            return any(map(_is_damaged, made))
        if receipt:  # it was killed or failed, so what follows it is of its earlier output
            return True
        # Without a receipt, as from an earlier release, a cheap result is made again if it can be.
        needed = [name for name in job.input if not name.endswith(Path(paths.WORD_COUNTS).name)]
        return bool(made) and all(Path(name).exists() for name in needed)

    def install(
        self, dag_class: Any, file_class: Any, job_class: Any, persistence_class: Any
    ) -> None:
        """Snakemake has no trigger on content, and cannot turn its own off for some rules alone."""
        _ignore_snakemakes_triggers(dag_class, file_class, persistence_class)
        expect(dag_class, "bfs", "self, direction, jobs, stop")

        @patch(dag_class, "update_needrun", "self, create_inventory")
        async def with_stale_jobs(update: Any, dag: Any, create_inventory: bool = False) -> None:
            if create_inventory and dag.workflow.is_main_process:  # the first call alone
                with stopping_on_user_error():
                    stale = [
                        job for job in dag.jobs if is_built_in(job.rule) and self.is_stale(job)
                    ]
                dag.forcefiles.update(file for job in stale for file in job.output)
                self.contents.save()
            # Snakemake looks at no job downstream of one that must run, as if all of them would run
            # too. Behind an `ancient` input they do not, so even a missing target would be missed.
            dag.bfs = lambda *_: ()
            try:
                await update(dag, create_inventory)
            finally:
                del dag.bfs

        @patch(job_class, "register", "self, external_jobid")
        def noting_inputs(register: Any, job: Any, *arguments: Any, **options: Any) -> None:
            if _gets_receipt(job):
                Receipt(inputs=self._inputs(job)).save(Receipt.path(job.output[0]))
            register(job, *arguments, **options)

        @patch(job_class, "postprocess", _POSTPROCESS)
        async def noting_outputs(postprocess: Any, job: Any, **options: Any) -> None:
            await postprocess(job, **options)
            if _gets_receipt(job) and not options.get("error"):
                first = str(job.output[0])
                receipt = Receipt.of(first) or Receipt(inputs=self._inputs(job))
                receipt.outputs = self.contents.of(job.output)
                if first.endswith((".json", ".json.gz")):
                    receipt.key = View.key_of(Path(first))
                receipt.save(Receipt.path(first))

    def _inputs(self, job: Any) -> dict[str, str]:
        """Returns the hash of each input. A module stands for all the code that it imports."""
        files = _watched(job)
        code = {name.removeprefix(f"{paths.PROJECT}/"): name for name in files if is_module(name)}
        return self.contents.of(files) | {key: code_digest(name) for key, name in code.items()}


def is_built_in(rule: Any) -> bool:
    """Tells our rules from those that a user has added, which keep Snakemake's own triggers."""
    calls_a_stage = "nmt_repro.jobs.call" in (rule.shellcmd or "")
    return bool(rule.output) and (calls_a_stage or rule.name in _WITHOUT_A_STAGE)


def _ignore_snakemakes_triggers(dag_class: Any, file_class: Any, persistence_class: Any) -> None:
    """They would repeat a training because a comment, a time or the project's folder changed."""

    @patch(file_class, "is_newer", "self, time")
    async def is_newer(original: Any, file: Any, time: float) -> bool:
        return not (file.rule and is_built_in(file.rule)) and await original(file, time)

    # This check would fail a job whose inputs have times in the future.
    @patch(dag_class, "check_output_mtime", "self, job, expanded_output")
    async def check_output_mtime(original: Any, dag: Any, job: Any, *arguments: Any) -> None:
        if not is_built_in(job.rule):
            await original(dag, job, *arguments)

    def unless_built_in(original: Any, persistence: Any, job: Any, file: Any = None) -> Any:
        return () if is_built_in(job.rule) else original(persistence, job, file=file)

    for trigger in ("params", "input", "code", "software_stack"):
        patch(persistence_class, f"{trigger}_changed", "self, job, file")(unless_built_in)


def _watched(job: Any) -> list[str]:
    """An `ancient` input is named by a hash that the output's name has too."""
    return [str(file) for file in job.input if not file.is_ancient and file != str(_ALWAYS)]


def _gets_receipt(job: Any) -> bool:
    is_result = is_built_in(job.rule) and job.output[0].startswith("results/")
    return bool(is_result and job.dag.workflow.is_main_process)


def _is_damaged(path: Path) -> bool:
    try:
        if path.suffix == ".json" and "downloads" not in path.parts:
            Record.load(path)
    except DamagedRecordError:
        return True
    return False
