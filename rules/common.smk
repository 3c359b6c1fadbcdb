# Loads the config, and sets up what all rules share.

import sys
from pathlib import Path

from snakemake.cli import get_profile_dir
from snakemake.dag import DAG
from snakemake.io import _IOFile
from snakemake.jobs import Job
from snakemake.persistence import PersistenceBase

# In a clone, the user's own scripts lie beside the Snakefile. None may replace a module of Python's.
sys.path.sort(key=lambda folder: Path(folder) == Path(workflow.basedir))
sys.path.insert(0, str(Path(workflow.basedir, "workflow_scripts")))

from nmt_repro import paths
from nmt_repro.cli.overview import print_plan
from nmt_repro.cli.status import print_status
from nmt_repro.cli.summary import print_summary
from nmt_repro.config.loading import load_config, parse_overrides
from nmt_repro.config.values import NAME_PATTERN
from nmt_repro.errors import stopping_on_user_error
from nmt_repro.jobs.call import flags
from nmt_repro.jobs.environment import isolate, shell_prefix
from nmt_repro.jobs.gpus import SHARES_OF_A_GPU, visible_gpus
from nmt_repro.jobs.interpreter import check_own_python, own_python
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.states import finished_models
from nmt_repro.workflow import driver, slurm_plugin
from nmt_repro.workflow.benchmark_inputs import benchmark_arguments, benchmark_inputs
from nmt_repro.workflow.inputs import Inputs, alone, asked_for, needed_for, produced
from nmt_repro.workflow.lookup import Lookup
from nmt_repro.workflow.paper_inputs import PaperInputs, keep_records_of_format_1
from nmt_repro.workflow.profiles import check_profiles, check_repeated_options, read_machine
from nmt_repro.workflow.redrawing import Redrawing
from nmt_repro.workflow.resources import Requests
from nmt_repro.workflow.retries import Retries
from nmt_repro.workflow.rounds import after_failure, announce_cost, plan_next_round
from nmt_repro.workflow.staleness import Staleness
from nmt_repro.workflow.unfinished import study_so_far, study_to_publish

isolate()
shell.prefix(shell_prefix())

# There is no `configfile:`, because Snakemake would merge a user's entry into a built-in one.
with stopping_on_user_error():
    check_profiles(sys.argv[1:], get_profile_dir)
    machine = read_machine(workflow)
    check_repeated_options(sys.argv[1:])
    overrides = parse_overrides(workflow.config_settings.config_args or ())
    settings = load_config(workflow.configfiles, overrides)


def asked():
    yield from asked_for(settings, workflow.dag_settings.targets)


find = Lookup(Plan(settings, asked()), warn=logger.warning)
inputs, staleness = Inputs(find), Staleness(find)
papers = PaperInputs(find)
redrawing = Redrawing(papers)
requests = Requests(find, papers, machine)

engine_python = own_python() or "python"
gpus = max(len(visible_gpus()), machine.gpus_per_node or 0)
workflow.register_resource("gpu_shares", gpus * SHARES_OF_A_GPU)
staleness.install(DAG, _IOFile, Job, PersistenceBase)
retries = Retries()
retries.install(Job)
slurm_plugin.install(retries)
driver.install_locking(PersistenceBase, workflow)


def default_targets(_):
    find.report(settings.notes_on_run)
    return [file for name in settings.run for file in papers.targets(name)]


def measurement_head(wildcards):
    return papers.head(wildcards, requests.measurement.placement(wildcards).gpu)


MEASUREMENT = f"{paths.PLACE}/{paths.MEASUREMENT}"
HASH = "[0-9a-f]{16}"
OWN_PLACE = f"(studies|papers)/{NAME_PATTERN}"


wildcard_constraints:
    checksum=HASH,
    corpus=HASH,
    subset=HASH,
    prepared=HASH,
    fingerprint=HASH,
    search=HASH,
    source=HASH,
    filename="[^/]+",
    dataset=NAME_PATTERN,
    recipe=NAME_PATTERN,
    system=NAME_PATTERN,
    study=NAME_PATTERN,
    test_set=NAME_PATTERN,
    seed=r"\d+",
    split=NAME_PATTERN,
    selection="[a-z_]+",
    name="[a-z0-9_]+",
    paper=NAME_PATTERN,
    place=f"(studies|papers|published)/{NAME_PATTERN}",
    environment="[a-z-]+",
