"""Gives a job its GPUs, or stops it. It never falls back to the CPU."""

import fcntl
import os
import platform
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from nmt_repro.errors import UserError
from nmt_repro.machine import visible_cards

# Not $TMPDIR: jobs of different working folders, and of different users, must meet here.
LOCKS = Path("/tmp")


@contextmanager
def claim_cards(cards: Sequence[str], count: int) -> Iterator[list[str]]:
    """Waits until `count` of the cards are held by no other job of ours, and holds them."""
    # Slurm numbers the cards of each job from 0, and keeps different jobs apart itself.
    scope = os.environ.get("SLURM_JOB_ID", "machine")
    while True:
        with ExitStack() as held:
            free: list[str] = []
            for card in cards:
                if len(free) < count and _try_lock(f"{scope}-{card}".replace("/", "_"), held):
                    free.append(card)
            if len(free) == count:
                yield free
                return
        time.sleep(1)


def _try_lock(name: str, held: ExitStack) -> bool:
    path = LOCKS / f"nmt-repro-gpu-{name}.lock"
    # Read-only, and without O_CREAT if it exists, since the file may be another user's.
    descriptor = os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o644)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def using_gpus(count: int) -> Iterator[str]:
    """Makes `count` cards the only ones that this process and its children see. Yields a name."""
    if count == 0:
        yield f"cpu ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
        return
    cards = visible_cards()
    if len(cards) < count:
        raise _unusable(count, f"nvidia-smi and CUDA_VISIBLE_DEVICES offer {len(cards)}")
    with claim_cards(cards, count) as claimed:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(claimed)
        try:
            for index in range(count):
                torch.cuda.get_device_name(index)
            torch.ones(1, device="cuda").add(1).item()  # fails on a card too old for this torch
        except (AssertionError, RuntimeError) as error:
            raise _unusable(count, str(error).strip()) from None
        yield torch.cuda.get_device_name(0)


def _unusable(count: int, reason: str) -> UserError:
    return UserError(
        f"This job should have {count} GPU{'s' * (count > 1)} on {platform.node()}, but cannot use "
        f"{'them' if count > 1 else 'it'}: {reason}\n"
        "For the CPU, run with --profile profiles/cpu, or set `gpu: false` in the recipe."
    )
