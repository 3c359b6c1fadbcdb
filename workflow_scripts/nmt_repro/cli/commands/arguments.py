"""The commands' options, and what each sets off."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import get_args

from nmt_repro import paths
from nmt_repro.cli.commands.environment import become_stage
from nmt_repro.cli.commands.finished import find_run, obstacle_to_export
from nmt_repro.cli.commands.starter import write_starter
from nmt_repro.config.schema import MAX_BEAM
from nmt_repro.errors import UserError, naming_files
from nmt_repro.jobs.arguments import FinishedRun, Toolkit
from nmt_repro.jobs.machine import visible_gpus

COMMANDS = ("init", "translate", "export")


def run_command(argv: list[str]) -> None:
    name, *arguments = argv
    args = _parser(name).parse_intermixed_args(arguments)
    with naming_files():
        {"init": _init, "translate": _translate, "export": _export}[name](args)


def _parser(name: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"{paths.COMMAND} {name}")
    add = parser.add_argument
    add("-d", "--directory", type=Path, default=Path(), help="the working folder")
    if name == "init":
        parser.description = "Write a starter config, and a Slurm profile to adapt."
        add("file", nargs="?", type=Path, default=Path("mine.yaml"), help="default: mine.yaml")
        return parser
    add("run", help="a finished run, such as results/runs/demo/demo/funmt/seed1")
    add("--selection", help="the weights, such as last (default: the recipe's first selection)")
    add("--beam", type=_beam, help="default: the recipe's")
    add("--max-output-ratio", type=_ratio, help="of the limit on length (default: the recipe's)")
    if name == "translate":
        parser.description = "Translate raw text. Line i of the output answers line i of the input."
        add("file", nargs="?", default="-", help="default: standard input")
        add("-o", "--output", default="-", help="default: standard output")
        add("--gpu", action="store_true", help="use a GPU, as soon as one is free")
    else:
        parser.description = "Write a run as a folder that translates without this project."
        add("folder", type=Path, help="a new or empty one")
        add("--to", choices=get_args(Toolkit), default="fairseq", help="default: fairseq")
    return parser


def _beam(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MAX_BEAM:
        raise ArgumentTypeError(f"must be a number from 1 to {MAX_BEAM}")
    return int(text)


def _ratio(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ArgumentTypeError("must be a number of 0 or more")
    return float(text)


def _run(args: Namespace) -> FinishedRun:
    search = {"beam": args.beam, "max_output_ratio": args.max_output_ratio}
    changes = {key: value for key, value in search.items() if value is not None}
    return find_run(args.run, args.directory, args.selection, changes)


def _init(args: Namespace) -> None:
    print(*write_starter(args.directory, args.file), sep="\n")


def _translate(args: Namespace) -> None:
    run = _run(args)
    file, output = (None if f == "-" else Path(f).absolute() for f in (args.file, args.output))
    if file:
        file.stat()  # before the wait for an environment
    if file and output and output.is_file() and output.samefile(file):
        raise UserError(f"{args.output} is the input. Name another file for its translation.")
    if args.gpu and not visible_gpus():
        raise UserError("--gpu needs an NVIDIA card, and nvidia-smi shows none here.")
    os.chdir(run.working_folder)
    become_stage(
        "engine.translate.translate", args.gpu, run=run, gpu=args.gpu, file=file, output=output
    )


def _export(args: Namespace) -> None:
    run = _run(args)
    if obstacle := obstacle_to_export(run.record):
        raise UserError(
            f"{run.record.system} cannot be exported: {obstacle}, which neither stock fairseq nor "
            f"CTranslate2 has. `{paths.COMMAND} translate` works with every run."
        )
    if args.folder.exists() and any(args.folder.iterdir()):
        raise UserError(f"{args.folder} is not empty. Name a new folder.")
    folder = args.folder.absolute()
    os.chdir(run.working_folder)
    become_stage("engine.export.export", False, run=run, toolkit=args.to, folder=folder)
