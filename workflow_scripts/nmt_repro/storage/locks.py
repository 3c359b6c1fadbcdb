"""Locks on files. The system releases one when its holder ends, however that comes.

They are POSIX locks, which hold across nodes. On GPFS, `flock` holds within one node only.
"""

import fcntl
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK = "lock"
_FLOCK_STRUCT = "hhqqi"  # type, whence, start, length, pid
# Closing any descriptor of a file ends the process's lock on it, so a held one is not opened again.
_held: set[Path] = set()


def this_process() -> str:
    job = os.environ.get("SLURM_JOB_ID")
    return f"{f'Slurm job {job}' if job else f'process {os.getpid()}'} on {socket.gethostname()}"


@contextmanager
def locked(folder: Path, shared: bool = False) -> Iterator[None]:
    """Waits for it. Jobs that only read a model's checkpoints share it."""
    path = (folder / _LOCK).resolve()
    if path in _held:
        yield
        return
    if not shared and (other := holder(folder)):
        print(f"Waiting for {other}, which holds {folder}.", file=sys.stderr, flush=True)
    with path.open("a+", encoding="utf-8") as file:
        fcntl.lockf(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        if not shared:
            file.truncate(0)
            print(this_process(), file=file, flush=True)
        _held.add(path)
        try:
            yield
        finally:
            _held.remove(path)


def holder(folder: Path) -> str:
    """Who holds the lock, or nothing if it is free. Asking changes nothing."""
    path = (folder / _LOCK).resolve()
    if path in _held:
        return this_process()
    try:
        with path.open(encoding="utf-8") as file:
            question = struct.pack(_FLOCK_STRUCT, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            kind = struct.unpack(_FLOCK_STRUCT, fcntl.fcntl(file, fcntl.F_GETLK, question))[0]
            if kind == fcntl.F_UNLCK:
                return ""
            return (kind == fcntl.F_WRLCK and file.read().strip()) or "another process"
    except FileNotFoundError:
        return ""
