# Loads the config, and sets up what all rules share.

import shlex
import sys
from pathlib import Path

from snakemake.cli import get_profile_dir

sys.path.insert(0, str(Path(workflow.basedir, "workflow_scripts")))

from nmt_repro import paths
from nmt_repro.call import flags
from nmt_repro.config.loading import load_config
from nmt_repro.config.schema import NAME_PATTERN
from nmt_repro.dag import Dag, produced, stopping_on_user_error, stored_studies
from nmt_repro.plan import Plan
from nmt_repro.profiles import check_profiles

# There is no `configfile:`, because Snakemake would merge a user's entry into a built-in one.
with stopping_on_user_error():
    check_profiles(sys.argv[1:], get_profile_dir)
    settings = load_config(workflow.configfiles, workflow.config_settings.config)
dag = Dag(Plan(settings), warn=logger.warning)

# A small model gains little from more threads, so a workstation trains several at a time.
ENGINE_THREADS = min(4, max(1, (workflow.resource_settings.cores or 1) // 4))

shell.prefix(
    "set -euo pipefail; export PYTHONNOUSERSITE=1 PYTHONPATH={}; ".format(
        shlex.quote(str(paths.SCRIPTS))
    )
)

HASH = "[0-9a-f]{16}"


wildcard_constraints:
    checksum=HASH,
    corpus=HASH,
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
    selection="[a-z]+",
    name="[a-z_]+",
