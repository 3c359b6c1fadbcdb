"""Checks that a job can use the GPUs that it was given. It never falls back to the CPU."""

import multiprocessing
import platform
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from nmt_repro.errors import UserError


def require_device(gpus: int, is_launcher: bool = False) -> str:
    """The name of the device. A launcher of other processes keeps no hold on their GPUs."""
    if gpus == 0:
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return f"cpu ({[*names, platform.machine()][0]}, {torch.backends.cpu.get_cpu_capability()})"
    try:
        if not is_launcher:
            return _try_gpus(gpus)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_try_gpus, gpus).result()
    except (AssertionError, RuntimeError) as error:  # the first from a torch without CUDA
        reason = str(error).strip().partition("\n")[0]
    raise UserError(
        f"This job should have {gpus} GPU{'s' if gpus > 1 else ''} on {platform.node()}, but "
        f"cannot use {'them' if gpus > 1 else 'it'}: {reason}\n"
        "For the CPU, run with --profile profiles/cpu, or set `gpu: false` in the recipe."
    )


def _try_gpus(count: int) -> str:
    for index in range(count):
        torch.ones(1, device=f"cuda:{index}").add(1).item()  # fails on a GPU too old for torch
    return torch.cuda.get_device_name(0)
