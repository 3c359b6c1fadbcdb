"""Refuses a Snakemake profile that would be misread."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from nmt_repro.errors import UserError

_CLOCK_TIME = re.compile(r"\bruntime\s*:\s*(\d+(?::\d+)+)")


def check_profiles(argv: Sequence[str], locate: Callable[[str], tuple[Path, Path] | None]) -> None:
    """`locate` is Snakemake's function that finds a profile's folder and file."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", "--workflow-profile", action="append", default=[])
    names = [*parser.parse_known_args(argv)[0].profile, os.environ.get("SNAKEMAKE_PROFILE")]
    for found in map(locate, filter(None, [*names, "profiles/default"])):
        if found:
            check_runtimes(found[1])


def check_runtimes(profile: Path) -> None:
    """Snakemake reads `runtime: 12:00:00` as a number in base 60: 43,200 minutes, or 30 days."""
    for number, line in enumerate(profile.read_text(encoding="utf-8").split("\n"), 1):
        if match := _CLOCK_TIME.search(line.partition("#")[0]):
            raise UserError(
                f"{profile}, line {number}: Snakemake does not read {match[1]} as a time of the "
                "clock. Give runtime in minutes (720) or with a unit (12h)."
            )
