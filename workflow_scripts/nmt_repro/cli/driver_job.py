"""`--submit`: the driver as a Slurm job, which goes back into the queue before its time is up."""

import shlex
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.jobs.machine import Machine
from nmt_repro.workflow import slurm
from nmt_repro.workflow.refusals import explain_refusal
from nmt_repro.workflow.resources import LONGEST_MINUTES, site_settings
from nmt_repro.workflow.slurm_options import check_options

MEMORY_MB = 4000
CORES = 2
SECONDS_OF_NOTICE = 120  # Slurm may send the signal up to a minute early
# The driver is killed, because it would answer a gentler signal by cancelling its jobs or by
# waiting for them. Its successor takes them over.
SCRIPT = """\
#!/usr/bin/env bash
{command} &
trap 'kill -KILL $!; scontrol requeue "$SLURM_JOB_ID"; sleep {notice}' USR1
wait $!
"""


def submit_driver(arguments: list[str], machine: Machine, folder: Path, plugin: Any) -> str:
    """Returns what to tell the user. `plugin` holds their options for the Slurm plugin."""
    check_options(plugin)
    comment = f"driver{slurm.folder_mark(folder)}"
    for job in slurm.queue() or ():
        if job.comment == comment and not job.has_ended:
            raise UserError(f"Slurm job {job.id} drives this folder already.")
    site = site_settings(machine, on_gpu=False)
    minutes = site["runtime"] or slurm.limits(site["slurm_partition"]).minutes or LONGEST_MINUTES
    notice, log = min(SECONDS_OF_NOTICE, minutes * 20), folder / paths.DRIVER_LOG
    options = {
        "account": None if plugin.no_account else site["slurm_account"],
        "partition": site["slurm_partition"],
        "qos": plugin.qos or site["qos"],
        "reservation": plugin.reservation,
        "exclude": plugin.exclude_failed_nodes,
        "constraint": site["constraint"],
        "time": minutes,
        "mem": MEMORY_MB,
        "cpus-per-task": CORES,
        "job-name": "nmt-repro:driver",
        "comment": comment,
        "output": str(log).replace("%", "%%"),
        "open-mode": "append",
        "signal": f"B:USR1@{notice}",
    }
    sbatch = ["sbatch", "--parsable", "--requeue", "--export=ALL"]
    sbatch += [f"--{name}={value}" for name, value in options.items() if value]
    command = shlex.join(["bash", str(paths.PROJECT / "reproduce"), *arguments])
    log.parent.mkdir(parents=True, exist_ok=True)
    script = SCRIPT.format(command=command, notice=notice)
    try:
        slurm_id = slurm.submit(shlex.join(sbatch), script).id
    except slurm.RefusalError as error:
        raise UserError(explain_refusal("the driver", str(error), site, lambda _: False)) from None
    return f"The driver is Slurm job {slurm_id}. Its log is {log}. See: {paths.COMMAND} status"
