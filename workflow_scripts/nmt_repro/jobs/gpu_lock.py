"""`python -m nmt_repro.jobs.gpu_lock SHARES COMMAND...` runs a command on a workstation's GPUs.

It waits until they have room for it. This comes before the job's own process, because importing
fairseq may already fix the GPUs that CUDA sees.
"""

import fcntl
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nmt_repro.jobs.gpus import SHARES_OF_A_GPU, visible_gpus

# Not $TMPDIR: jobs of different working folders, and of different users, must meet here.
LOCKS = Path("/tmp")


@contextmanager
def claim_gpus(gpus: Sequence[str], shares: int) -> Iterator[list[str]]:
    """Waits for whole GPUs, or for a part of the emptiest one, and holds them."""
    count, wanted = -(-shares // SHARES_OF_A_GPU), min(shares, SHARES_OF_A_GPU)
    while True:
        with ExitStack() as held:
            with ExitStack() as turn:  # or two jobs that start together might each get half
                fcntl.flock(_open("turn", turn), fcntl.LOCK_EX)
                free = {gpu: _free_shares(gpu) for gpu in gpus}
                roomy = [gpu for gpu in gpus if len(free[gpu]) >= wanted]
                chosen = sorted(roomy, key=lambda gpu: -len(free[gpu]))[:count]
                for name in (name for gpu in chosen for name in free[gpu][:wanted]):
                    fcntl.flock(_open(name, held), fcntl.LOCK_EX)
            if len(chosen) == count:
                yield chosen
                return
        time.sleep(1)


def _free_shares(gpu: str) -> list[str]:
    free = []
    for name in (f"{gpu}-{share}" for share in range(SHARES_OF_A_GPU)):
        with ExitStack() as trial:
            try:
                fcntl.flock(_open(name, trial), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
        free.append(name)
    return free


def _open(name: str, stack: ExitStack) -> int:
    # Slurm numbers the GPUs of each job from 0, and keeps different jobs apart itself.
    scope = os.environ.get("SLURM_JOB_ID", "machine")
    path = LOCKS / f"nmt-repro-gpu-{scope}-{name}.lock".replace("/", "_")
    # Read-only, and without O_CREAT if it exists, since the file may be another user's.
    descriptor = os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o644)
    stack.callback(os.close, descriptor)
    os.set_inheritable(descriptor, True)  # the command holds the lock for as long as it lives
    return descriptor


class TimeShare:
    """Divides a GPU's time evenly among the trainings on it, so that no hour is counted twice."""

    def __init__(self) -> None:
        self.held = ExitStack()
        descriptor = _open(f"{os.environ.get('CUDA_VISIBLE_DEVICES', 0)}-trainings", self.held)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        self.holder = re.compile(rf"FLOCK.* READ .*:{os.fstat(descriptor).st_ino} ")
        self.others_seconds, self.counted_at = 0.0, time.monotonic()

    def count(self) -> None:
        """Counts the time as though the jobs that are on the card now had been there since the last
        count.
        """
        locks, now = Path("/proc/locks"), time.monotonic()
        trainings = len(self.holder.findall(locks.read_text())) if locks.exists() else 1
        self.others_seconds += (now - self.counted_at) * (1 - 1 / max(trainings, 1))
        self.counted_at = now


def main(shares: int, command: list[str]) -> None:
    with ExitStack() as held:
        # With too few GPUs the command starts all the same, and tells the user so.
        if shares and len(gpus := visible_gpus()) * SHARES_OF_A_GPU >= shares:
            claimed = held.enter_context(claim_gpus(gpus, shares))
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(claimed)
        os.execvp(command[0], command)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
