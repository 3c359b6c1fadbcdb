"""The driver is the Snakemake process that starts a working folder's jobs, and may be killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.locks import holder, locked, this_process
from nmt_repro.storage.records import Record

DRIVERS = paths.CACHE / "drivers"  # each of them shares this folder's lock for as long as it lives
_MARK = DRIVERS / "in-use"
_LAST_CALL = DRIVERS / "last.json"


class Call(Record):
    """The latest that had work to do on a model. `status` and `logs` use its config."""

    driver: str
    targets: list[str]
    configfiles: list[Path]
    overrides: list[str]

    @classmethod
    def last(cls) -> "Call | None":
        try:
            return cls.load(_LAST_CALL)
        except UserError:
            return None


def install_unlocking(persistence_class: Any, workflow: Any) -> None:
    """Snakemake's own lock is a file that outlives a killed driver, and names no holder."""
    snakemake_lock = persistence_class.lock

    @contextmanager
    def lock(persistence: Any) -> Iterator[None]:
        if not any(job.output for job in workflow.dag.needrun_jobs()):  # such as `status`
            yield
            return
        # Without the mark, Snakemake's lock is that of a release that took none of ours.
        is_abandoned = _MARK.exists() and not holder(DRIVERS)
        DRIVERS.mkdir(parents=True, exist_ok=True)
        with locked(DRIVERS, shared=True):
            if is_abandoned:
                for stale in Path(".snakemake/locks").glob("*.lock"):
                    stale.unlink(missing_ok=True)
            with snakemake_lock(persistence):
                _MARK.touch()
                if any("fingerprint" in dict(j.wildcards) for j in workflow.dag.needrun_jobs()):
                    _describe(workflow).save(_LAST_CALL)
                yield

    persistence_class.lock = lock


def _describe(workflow: Any) -> Call:
    return Call(
        driver=this_process(),
        targets=sorted(workflow.dag_settings.targets),
        configfiles=[Path(file).absolute() for file in workflow.configfiles],
        overrides=list(workflow.config_settings.config_args or ()),
    )
