"""`python -m nmt_repro.jobs.gpu_lock N COMMAND...` runs a command on N of a workstation's GPUs.

It waits until no other job holds them. This comes before the job's own process, because importing
fairseq may already fix the GPUs that CUDA sees.
"""

import fcntl
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nmt_repro.jobs.machine import visible_gpus

# Not $TMPDIR: jobs of different working folders, and of different users, must meet here.
LOCKS = Path("/tmp")


@contextmanager
def claim_gpus(gpus: Sequence[str], count: int) -> Iterator[list[str]]:
    """Waits until `count` of the GPUs are held by no other job of ours, and holds them."""
    # Slurm numbers the GPUs of each job from 0, and keeps different jobs apart itself.
    scope = os.environ.get("SLURM_JOB_ID", "machine")
    while True:
        with ExitStack() as held:
            free: list[str] = []
            for gpu in gpus:
                if len(free) < count and _try_lock(f"{scope}-{gpu}".replace("/", "_"), held):
                    free.append(gpu)
            if len(free) == count:
                yield free
                return
        time.sleep(1)


def _try_lock(name: str, held: ExitStack) -> bool:
    path = LOCKS / f"nmt-repro-gpu-{name}.lock"
    # Read-only, and without O_CREAT if it exists, since the file may be another user's.
    descriptor = os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o644)
    held.callback(os.close, descriptor)
    os.set_inheritable(descriptor, True)  # the command holds the lock for as long as it lives
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def main(count: int, command: list[str]) -> None:
    with ExitStack() as held:
        # With too few GPUs the command starts all the same, and tells the user so.
        if count and len(gpus := visible_gpus()) >= count:
            claimed = held.enter_context(claim_gpus(gpus, count))
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(claimed)
        os.execvp(command[0], command)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
