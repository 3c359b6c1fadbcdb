"""Calls a stage from a rule: `python -m nmt_repro.jobs.call MODULE.FUNCTION --NAME VALUE...`.

A path or a string is given as it is, and everything else as JSON. This keeps the stages plain
functions, and keeps Snakemake's own packages out of their environments. With `-` in place of the
arguments, they come from the standard input, which envs/job.sh arranges when they are long.
"""

import argparse
import errno
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_origin, get_type_hints

from pydantic import TypeAdapter
from pydantic_core import to_json

from nmt_repro.errors import stopping_on_user_error
from nmt_repro.jobs.imports import import_stage
from nmt_repro.jobs.stamps import Stamp, planned_in, with_planned_texts
from nmt_repro.storage.records import way_out


def flags(**values: Any) -> list[str]:
    """The command-line arguments that `main` turns back into these values."""
    arguments = []
    for parameter, value in values.items():
        text = str(value) if isinstance(value, Path | str) else to_json(value).decode()
        arguments.append(f"{_flag(parameter)}={text}")
    if planned := planned_in(arguments):
        arguments.append(f"--planned-stamps={to_json(planned).decode()}")
    return arguments


def _flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _reader(kind: Any) -> Callable[[str], Any]:
    if kind == Path | None:
        return lambda text: None if text == "null" else Path(text)
    if get_origin(kind) is Literal:
        return str
    return kind if kind in (Path, str) else TypeAdapter(kind).validate_json


def _read_stamps(text: str) -> dict[str, Stamp]:
    return TypeAdapter(dict[str, Stamp]).validate_json(text)


def main(name: str, *arguments: str) -> None:
    if arguments == ("-",):
        arguments = tuple(os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1])
    # NVIDIA's containers set this, and torch would then validate and decode in TF32.
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)
    module, _, function_name = name.rpartition(".")
    logging.basicConfig()  # warnings alone. Otherwise importing fairseq turns on all its remarks
    function = getattr(import_stage(module), function_name)
    parser = argparse.ArgumentParser(prog=name)
    for parameter, kind in get_type_hints(function).items():
        if parameter != "return":
            parser.add_argument(_flag(parameter), type=_reader(kind), required=True)
    parser.add_argument("--planned-stamps", type=_read_stamps, action="append", default=[])
    values = vars(parser.parse_args(arguments))
    planned = {name: then for part in values.pop("planned_stamps") for name, then in part.items()}
    try:
        with stopping_on_user_error(), with_planned_texts(planned):
            function(**values)
    except FileNotFoundError as error:
        if error.filename is None:
            raise
        sys.exit(f"Error: {error.filename} is missing.{way_out(Path(error.filename))}")
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES) and error.filename:
            sys.exit(f"Error: {error.filename}: {error.strerror}.")
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("Error: the disk is full. Make room, and run the same command again.")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Error: interrupted.")
