"""`./reproduce`: Snakemake with this workflow, local defaults, and a quiet console."""

import io
import json
import logging
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stderr, suppress
from itertools import pairwise
from pathlib import Path

from snakemake import cli as snakemake
from snakemake.exceptions import CliException, WorkflowError, print_exception
from snakemake.settings.types import ResourceSettings
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from nmt_repro import paths
from nmt_repro.cli.commands.arguments import COMMANDS, run_command
from nmt_repro.cli.driver_job import submit_driver
from nmt_repro.cli.folder import check_writable
from nmt_repro.cli.overview import print_plan
from nmt_repro.cli.retrain import set_aside
from nmt_repro.cli.status import print_log, print_status
from nmt_repro.cli.summary import print_summary
from nmt_repro.config.loading import load_config, parse_overrides
from nmt_repro.config.schema import Config
from nmt_repro.config.studies import RESERVED_TARGETS
from nmt_repro.errors import UserError, stopping_on_user_error, unknown
from nmt_repro.planning.plan import Plan
from nmt_repro.workflow.driver import Call
from nmt_repro.workflow.inputs import asked_for
from nmt_repro.workflow.profiles import LISTING_OPTIONS, check_profiles, machine_of

# With one of these, Snakemake does something other than build its targets, and speaks for itself.
_OTHER_MODES = (
    *("dryrun", "touch", "unlock", "lint", "report", "dag", "rulegraph", "filegraph", "d3dag"),
    *("summary", "detailed_summary", "list_rules", "list_target_rules", "list_changes"),
    *("list_conda_envs", "list_untracked", "conda_create_envs_only", "conda_cleanup_envs"),
    *("cleanup_metadata", "delete_all_output", "delete_temp_output", "print_compilation"),
)
_OWN_OPTIONS = {"--watch": "status", "--follow": "logs", "--submit": ""}  # each with its command


def main(argv: list[str]) -> int:
    if argv and argv[0] in COMMANDS:
        with stopping_on_user_error():
            run_command(argv)
        return 0
    own = {option for option in argv if option in _OWN_OPTIONS}
    argv = [argument for argument in _with_built_ins(argv) if argument not in own]
    argv = ["--help" if argument == "--help-snakemake" else argument for argument in argv]
    argv = _joined(argv)
    sys.argv[1:] = argv  # the Snakefile looks at them too
    parser, args = _parse([f"--snakefile={paths.PROJECT / 'Snakefile'}", *argv])
    args.targets = list(args.targets)
    folder = Path(args.directory or "").absolute()
    with stopping_on_user_error():
        if folder.is_file():
            raise UserError(f"{args.directory} is a file, and -d needs a folder.")
        config = _read_config(args)
        command = _command(args, own)
        if command not in ("status", "logs"):
            check_writable(folder)
        if command in ("retrain", "plan", "status", "logs"):
            _run_at_once(command, args, config, own, folder)
            return 0
        if command == "fetch" and args.targets[1:]:
            names, args.targets = args.targets[1:], ["fetch"]
            args.config = [*(args.config or ()), f"run={json.dumps(names)}"]
            config = _choosing(config, names)
        _check_targets(args, config)
        if "--submit" in own:
            print(_submit(argv, args, folder))
            return 0

    builds = not any(getattr(args, mode) for mode in _OTHER_MODES)
    if args.cores is None and args.jobs is None and args.executor in (None, "local"):
        args.cores = snakemake.available_cpu_count()
    if builds and not (args.logger or args.verbose or args.printshellcmds):
        args.logger = ["nmt-repro"]
    logging.raiseExceptions = False  # on a full disk, each line of the log would add a traceback
    try:
        succeeded = snakemake.args_to_api(args, parser)
    except Exception as error:
        print_exception(error)
        return 1
    if succeeded and args.logger == ["nmt-repro"] and not (args.until or args.omit_from):
        start = Path.cwd()  # where any next round must begin
        os.chdir(folder)
        print_summary(config, args.targets)
        os.chdir(start)
    return 0 if succeeded else 1


def _read_config(args: Namespace) -> Config:
    """Before Snakemake reads the files, since it would not say where a fault is."""
    files = args.configfile or []
    for file in map(Path, files[1:]):
        if not file.exists() and not file.suffix:
            raise UserError(f"there is no config '{file}'. A target must come before --configfile.")
    config = load_config(files, parse_overrides(args.config or ()))
    # With no target, the rule `all` says so, also to those who call Snakemake itself.
    if args.targets in (["plan"], ["publish"], ["fetch"], ["status"], ["logs"]):
        for note in config.notes_on_run:
            print(note, file=sys.stderr)
    return config


def _command(args: Namespace, own_options: set[str]) -> str:
    """The first target, if it takes the others as its arguments."""
    first = args.targets[0] if args.targets else ""
    command = first if first in ("retrain", "plan", "fetch", "status", "logs") else ""
    for option in own_options:
        if (owner := _OWN_OPTIONS[option]) != command:
            raise UserError(f"{option} is an option of {owner or 'a run'}. See --help.")
    return command


def _choosing(config: Config, names: list[str]) -> Config:
    """Returns the config as if these names stood under `run:`."""
    for name in names:
        if name not in (known := [*config.studies, *config.unusable, *config.paper_targets]):
            raise UserError(unknown("study", name, known))
    return config.model_copy(update={"run": names or config.run})


def _submit(argv: list[str], args: Namespace, folder: Path) -> str:
    if args.executor != "slurm":
        raise UserError("--submit needs --profile slurm.")
    check_profiles(argv, snakemake.get_profile_dir)
    defaults = ResourceSettings(default_resources=args.default_resources)._parsed_default_resources
    try:
        options = ExecutorPluginRegistry().get_plugin("slurm").get_settings(args)
    except WorkflowError as error:
        raise UserError(str(error)) from None
    return submit_driver(argv, machine_of(defaults), folder, options)


def _check_targets(args: Namespace, config: Config) -> None:
    known = [*RESERVED_TARGETS, *config.paper_targets, *config.studies, *config.unusable]
    for target in args.targets:
        if target in (*COMMANDS, "retrain", "logs"):
            raise UserError(f"'{target}' must come first: {paths.COMMAND} {target} ...")
        if target.lower().endswith((".yaml", ".yml")):
            raise UserError(f"a config is given as --configfile {target}")
        if target not in known and not re.search("[/.]", target) and target not in _rule_names():
            hint = "" if args.configfile else " Your own studies need --configfile. See --help."
            raise UserError(unknown("target", target, known) + hint)


def _rule_names() -> list[str]:
    """Returns the names of the rules, among which may be some that the user has added."""
    files = [
        paths.PROJECT / "Snakefile",
        *paths.PROJECT.glob("*.smk"),
        *paths.PROJECT.glob("*/*.smk"),
    ]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return re.findall(r"(?m)^ *(?:rule|checkpoint) (\w+):", text)


def _joined(argv: list[str]) -> list[str]:
    """All values of --configfile after one option, in order, and those of --config likewise."""
    others: list[str] = []
    listed: dict[str, list[str]] = {}
    values = others
    for argument in argv:
        option, equals, value = argument.partition("=")
        if option in LISTING_OPTIONS:
            values = listed.setdefault(LISTING_OPTIONS[option], [])
            if equals:
                values.append(value)
                values = others
        else:
            values = others if argument.startswith("-") else values
            values.append(argument)
    end = others.index("--") if "--" in others else len(others)
    joined = [word for option, values in listed.items() for word in (option, *values)]
    return [*others[:end], *joined, *others[end:]]


def _with_built_ins(argv: list[str]) -> Iterator[str]:
    """Our profiles and `configs/` are found from any folder. The user's own come first."""
    for before, argument in pairwise(["", *argv]):
        option, equals, value = argument.rpartition("=")
        if (option or before) == "--profile":
            is_ours = not snakemake.get_profile_dir(value)
        else:
            is_ours = value.startswith("configs/") and not Path(value).exists()
        is_ours = is_ours and (paths.PROJECT / value).exists()
        yield f"{option}{equals}{paths.PROJECT / value}" if is_ours else argument


def _run_at_once(
    command: str, args: Namespace, config: Config, own_options: set[str], folder: Path
) -> None:
    """The commands that need no Snakemake."""
    names = args.targets[1:]
    if command in ("status", "logs") and not folder.is_dir():
        raise UserError(f"there is no folder {folder}.")
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if command in ("status", "logs") and not (args.configfile or args.config):
        config = _config_of_last_call() or config
    if command == "plan":
        print_plan(Plan(_choosing(config, names)))
    elif command == "status":
        with suppress(KeyboardInterrupt):
            print_status(Plan(_choosing(config, names)), watch="--watch" in own_options)
    elif command == "logs":
        if len(names) != 1:
            raise UserError("name one run, as in: logs demo/demo/funmt/seed1")
        print_log(Plan(config), names[0], follow="--follow" in own_options)
    elif args.dryrun:
        raise UserError("retrain has no dry run. It only moves the model aside.")
    else:
        print(*set_aside(Plan(config), names), sep="\n")


def _config_of_last_call() -> Config | None:
    if not (call := Call.last()):
        return None
    config = load_config(call.configfiles, parse_overrides(call.overrides))
    return _choosing(config, asked_for(config, call.targets))


def _parse(argv: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Parses Snakemake's options.

    Of all that it prints, only a last line about a wrong one is kept.
    """
    with redirect_stderr(io.StringIO()) as printed:
        try:
            return snakemake.parse_args(argv)
        except SystemExit as stop:
            sys.exit(printed.getvalue().strip().rpartition("\n")[2] if stop.code else 0)
        except (CliException, ValueError, WorkflowError) as error:
            sys.exit(f"Error: an option has a wrong value: {error}")
