"""The driver is the Snakemake process that starts a working folder's jobs, and may be killed."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
_FILES = "files.json"


class _Files(Record):
    """The files that a driver's jobs read, and those that it has yet to make."""

    reads: set[str]
    makes: set[str]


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


def install_locking(persistence_class: Any, workflow: Any) -> None:
    """Replaces Snakemake's lock, which outlives a killed driver and names no holder.

    Any call that ends also deletes that lock, even while the driver that made it is at work.
    """
    expect(persistence_class, "all_inputfiles", "self")
    expect(persistence_class, "all_outputfiles", "self")

    @patch(persistence_class, "lock", "self")
    @contextmanager
    def lock(_snakemake_lock: Callable[[Any], Any], persistence: Any) -> Iterator[None]:
        files = _Files(
            reads=set(map(str, persistence.all_inputfiles())),
            makes=set(map(str, persistence.all_outputfiles())),
        )
        if not files.makes:  # such as `status`
            yield
            return
        with _being_a_driver(files):
            if any("fingerprint" in dict(j.wildcards) for j in workflow.dag.needrun_jobs()):
                _describe(workflow).save(_LAST_CALL)
            yield


@contextmanager
def _being_a_driver(files: _Files) -> Iterator[None]:
    own = DRIVERS / digest(this_process())
    own.mkdir(parents=True, exist_ok=True)
    try:
        with locked(own):
            # Saved before it looks, so that of two calls at once, at least one sees the other.
            files.save(own / _FILES)
            if rivals := sorted(_rivals(own, files)):
                sys.exit(
                    f"Error: {' and '.join(rivals)} is making these results in {Path.cwd()}. "
                    f"Wait for it, or stop it. See: {paths.COMMAND} status"
                )
            yield
    finally:
        shutil.rmtree(own, ignore_errors=True)


def _rivals(own: Path, files: _Files) -> Iterator[str]:
    """Names the living drivers that make a file which this call uses, or use one that it makes."""
    for path in DRIVERS.glob(f"*/{_FILES}"):
        if path.parent != own and (driver := holder(path.parent)):
            with suppress(UserError):  # it has just ended
                other = _Files.load(path)
                if other.makes & (files.reads | files.makes) or other.reads & files.makes:
                    yield driver


def _describe(workflow: Any) -> Call:
    return Call(
        driver=this_process(),
        targets=sorted(workflow.dag_settings.targets),
        configfiles=[Path(file).absolute() for file in workflow.configfiles],
        overrides=list(workflow.config_settings.config_args or ()),
    )
