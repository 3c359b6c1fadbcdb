"""The records of a tiny study, as a release wrote them. formats/N/ never changes once released."""

import shutil
from pathlib import Path

FORMATS = Path(__file__).parents[1] / "formats"
RUN = Path("results/runs/tiny/smoke/funmt/seed1")


def restore(version):
    """Into the current folder."""
    shutil.copytree(FORMATS / str(version), Path(), dirs_exist_ok=True)
