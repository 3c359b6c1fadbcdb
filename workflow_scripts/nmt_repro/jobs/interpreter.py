"""NMT_REPRO_PYTHON: a site's own Python with torch and fairseq, in place of our environment.

Run as a module by that interpreter, it ends with a message if the interpreter will not do.
"""

import os
import re
import shlex
import subprocess
import sys
from importlib import import_module, metadata

from nmt_repro import paths
from nmt_repro.errors import UserError

VARIABLE = "NMT_REPRO_PYTHON"
LEAST = {"torch": (2, 6), "fairseq": (0, 12), "pydantic": (2, 7)}
# A corpus is prepared in our own environment. Other versions might split its test sets otherwise.
EXACT = ("sacrebleu[ja,ko]", "sacremoses", "subword-nmt", "sentencepiece", "jieba")
ANY = ("langcodes", "regex", "tensorboard")


def own_python() -> str:
    return os.environ.get(VARIABLE, "")


def check_own_python() -> None:
    if not (python := own_python()):
        return
    environment = os.environ | {"PYTHONPATH": str(paths.SCRIPTS), "PYTHONNOUSERSITE": "1"}
    try:
        done = subprocess.run(
            [python, "-m", __name__], env=environment, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise UserError(f"{VARIABLE}: {python} cannot be started: {error.strerror}.") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{VARIABLE}: {python} cannot train our models: {cause}")


def unmet_requirements() -> list[str]:
    """Returns the missing packages, in the form that pip takes."""
    pins = (paths.PROJECT / "envs" / "fairseq.yaml").read_text()
    pinned = dict(re.findall(r"- (\S+)==(\S+)", pins))
    old = [
        f"{name}>={major}.{minor}"
        for name, (major, minor) in LEAST.items()
        if tuple(map(int, re.findall(r"\d+", installed_version(name)))) < (major, minor)
    ]
    others = [f"{n}=={pinned[n]}" for n in EXACT if installed_version(n) != pinned[n]]
    return [*old, *others, *(name for name in ANY if not installed_version(name))]


def installed_version(requirement: str) -> str:
    try:
        return metadata.version(requirement.partition("[")[0])
    except metadata.PackageNotFoundError:
        return ""


if __name__ == "__main__":
    if unmet := unmet_requirements():
        sys.exit(f"it needs: pip install {shlex.join(unmet)}")
    import_module("nmt_repro.engine.train")
    import_module("nmt_repro.engine.selection")
