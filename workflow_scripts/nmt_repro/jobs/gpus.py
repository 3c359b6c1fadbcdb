"""This machine's GPUs, as nvidia-smi tells of them."""

import os
import shutil
import subprocess
from functools import cache

JOBS_PER_GPU = (1, 2, 3, 4, 6, 8)
SHARES_OF_A_GPU = 24  # which each of those divides


@cache
def visible_gpus() -> list[str]:
    """This machine's GPUs, named as CUDA_VISIBLE_DEVICES takes them."""
    if not shutil.which("nvidia-smi"):
        return []
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        names = os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
        return [name for name in names if not name.startswith("-")]
    return _ask_gpus("index")


@cache
def shareable_memory_mb() -> int:
    """Returns the memory of the smallest GPU here.

    It is 0 if one of them takes a single process, or does not tell.
    """
    memories = _ask_gpus("memory.total")
    if set(_ask_gpus("compute_mode")) != {"Default"} or not all(map(str.isdigit, memories)):
        return 0
    return min(map(int, memories))


def _ask_gpus(field: str) -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return answer.stdout.split() if answer.returncode == 0 else []
