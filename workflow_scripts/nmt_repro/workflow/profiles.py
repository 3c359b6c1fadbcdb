"""Reads the machine's settings from a Snakemake profile, and refuses one that would be misread."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nmt_repro.errors import UserError
from nmt_repro.jobs.machine import Machine

_CLOCK_TIME = re.compile(r"\b(?:gpu_)?runtime\s*:\s*(\d+(?::\d+)+)")


def read_machine(workflow: Any) -> Machine:
    return machine_of(
        workflow.resource_settings._parsed_default_resources,
        cores=workflow.resource_settings.cores or 1,
        is_cluster=lambda: workflow.remote_exec or workflow.non_local_exec,
        submits_jobs=lambda: workflow.non_local_exec and not workflow.remote_exec,
    )


def machine_of(defaults: Any, **values: Any) -> Machine:
    """`defaults` are the profile's `default-resources`, as Snakemake has parsed them."""
    for name in Machine.model_fields.keys() & defaults.keys():
        values[name] = text = str(defaults[name].raw).strip("'\"")
        if name.endswith("runtime") and not text.isdigit():
            # As a new resource of Snakemake's, a runtime such as 24h becomes minutes.
            values[name] = type(defaults[name])("runtime", text).value
    try:
        return Machine(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"default-resources: {first['loc'][0]}: {first['msg']}.") from None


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


# Of each, Snakemake keeps the last alone, and says nothing.
LISTING_OPTIONS = {
    "--configfile": "--configfile",
    "--configfiles": "--configfile",
    "--config": "--config",
    "-C": "--config",
}


def check_repeated_options(argv: Sequence[str]) -> None:
    given = [LISTING_OPTIONS.get(argument.partition("=")[0]) for argument in argv]
    for option in set(filter(None, given)):
        if given.count(option) > 1:
            raise UserError(f"{option} is given twice. Put all its values after one.")
