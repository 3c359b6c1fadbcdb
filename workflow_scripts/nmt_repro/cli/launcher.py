"""`nmt-repro`, as pip installs it: the wheel holds the whole workflow, and this starts it.

The workflow runs in environments of its own, so the wheel needs no other package.
"""

import os
import sys
from pathlib import Path


def main() -> None:
    script = Path(__file__).resolve().parents[3] / "reproduce"
    os.environ["NMT_REPRO_COMMAND"] = "nmt-repro"
    os.execvp("bash", ["bash", str(script), *sys.argv[1:]])
