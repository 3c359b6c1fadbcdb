"""The environment variables that jobs get: the user's own, without those that would derail them.

Everything else passes, such as the settings for a proxy, a certificate, the GPUs and Slurm.
"""

import os
import platform
import re
import shlex
import sys

from nmt_repro import paths
from nmt_repro.errors import UserError

GLIBC_FOR_CUDA = (2, 28)  # torch's CUDA wheels are built for manylinux_2_28
_DROPPED = re.compile(
    # Python's options, except those that only concern its cache and its output.
    r"PYTHON(?!DONTWRITEBYTECODE|PYCACHEPREFIX|UNBUFFERED|FAULTHANDLER).*"
    # With the user's own conda still active, a rule's environment would not come first on the PATH.
    r"|CONDA_(SHLVL|PREFIX.*)"
    # A shell function that a site exports, or defines in BASH_ENV, would replace a program.
    r"|BASH_ENV|SHELLOPTS|BASH_FUNC__*(conda|mamba|python|pip).*"
    # A notebook names a backend of matplotlib that only its own Python has.
    r"|MPLBACKEND|MATPLOTLIBRC"
    # A cloud's GPU container sets these for a training of its own. Ours would wait for its peers.
    r"|(LOCAL_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT)|PET_.*"
    r"|TORCH_FORCE_(NO_)?WEIGHTS_ONLY_LOAD"
)
# A call from outside a container may not reach the project's files, so there conda answers itself.
_CONDA = """() {
    if [ -n "${APPTAINER_CONTAINER-}${SINGULARITY_CONTAINER-}" ]; then command conda "$@"
    else bash "$NMT_REPRO_PROJECT/envs/conda/conda.sh" %s "$@"; fi
}"""


def isolate() -> None:
    """Changes this process's variables, which all its jobs inherit, here or on a cluster."""
    for name in list(filter(_DROPPED.fullmatch, os.environ)):
        del os.environ[name]
    os.environ.update(
        PYTHONPATH=str(paths.SCRIPTS),
        PYTHONNOUSERSITE="1",
        PYTHONSAFEPATH="1",  # a cluster's job starts as `python -m snakemake` in the user's folder
        PYTHONUTF8="1",
        NMT_REPRO_PROJECT=str(paths.PROJECT),
    )
    # This is how bash exports a function.
    os.environ.update({"BASH_FUNC_conda%%": _CONDA % shlex.quote(sys.executable)})


def fairseq_environment(gpu: bool) -> str:
    """Returns the name of the environment in envs/ that trains and decodes on such a device."""
    if not gpu:
        return "fairseq"
    version = platform.libc_ver()[1]
    if tuple(map(int, re.findall(r"\d+", version))) < GLIBC_FOR_CUDA:
        needed, found = ".".join(map(str, GLIBC_FOR_CUDA)), version or "none"
        raise UserError(
            f"torch for CUDA needs glibc {needed} or later, and this machine has {found}. "
            "Start from a newer machine, or set NMT_REPRO_PYTHON to your site's own PyTorch."
        )
    return "fairseq-cuda"


def shell_prefix() -> str:
    """Returns what comes before each rule's command, in the form that `shell.prefix` takes."""
    lines = (paths.PROJECT / "envs" / "job.sh").read_text(encoding="utf-8").splitlines()
    prefix = "".join(f"{line}\n" for line in lines if not line.lstrip().startswith("#"))
    return prefix.replace("{", "{{").replace("}", "}}")
