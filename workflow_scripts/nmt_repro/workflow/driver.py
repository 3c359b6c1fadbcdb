"""The driver is the Snakemake process that starts a working folder's jobs, and may be killed."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.locks import holder, locked, this_process
from nmt_repro.storage.records import Record
from nmt_repro.workflow.patches import expect, patch

DRIVERS = paths.CACHE / "drivers"  # each driver locks a folder in here for as long as it lives
_LAST_CALL = DRIVERS / "last.json"


class Call(Record):
    """The latest call that had work to do on a model. `status` and `logs` use its config."""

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


def running_drivers() -> list[str]:
    """Names each living driver of this folder, as in `process 12 on login1`."""
    return sorted(filter(None, (holder(lock.parent) for lock in DRIVERS.glob("*/lock"))))


def install_unlocking(persistence_class: Any, workflow: Any) -> None:
    """Snakemake's own lock is a file that outlives a killed driver, and names no holder."""
    expect(persistence_class, "locked", "self")

    @patch(persistence_class, "lock", "self")
    @contextmanager
    def lock(snakemake_lock: Callable[[Any], Any], persistence: Any) -> Iterator[None]:
        if not any(job.output for job in workflow.dag.needrun_jobs()):  # such as `status`
            yield
            return
        with _being_a_driver():
            others = [driver for driver in running_drivers() if driver != this_process()]
            if not others:
                for abandoned in Path(".snakemake/locks").glob("*.lock"):
                    abandoned.unlink(missing_ok=True)
            if persistence.locked:
                sys.exit(
                    f"Error: {' and '.join(others) or 'another call'} is making these results in "
                    f"{Path.cwd()}. Wait for it, or stop it. See: {paths.COMMAND} status"
                )
            with snakemake_lock(persistence):
                if any("fingerprint" in dict(j.wildcards) for j in workflow.dag.needrun_jobs()):
                    _describe(workflow).save(_LAST_CALL)
                yield


@contextmanager
def _being_a_driver() -> Iterator[None]:
    own = DRIVERS / digest(this_process())
    own.mkdir(parents=True, exist_ok=True)
    try:
        with locked(own):
            yield
    finally:
        shutil.rmtree(own, ignore_errors=True)


def _describe(workflow: Any) -> Call:
    return Call(
        driver=this_process(),
        targets=sorted(workflow.dag_settings.targets),
        configfiles=[Path(file).absolute() for file in workflow.configfiles],
        overrides=list(workflow.config_settings.config_args or ()),
    )
