"""The options of Snakemake's Slurm plugin. Each one takes effect here, or is refused."""

import dataclasses
from typing import Any

from nmt_repro.errors import UserError

SUPPORTED = {
    *("logdir", "keep_successful_logs", "delete_logfiles_older_than", "jobname_prefix"),
    *("init_seconds_before_status_checks", "status_command", "pass_command_as_script"),
    *("requeue", "no_requeue", "exclude_failed_nodes", "no_account", "partition_config"),
    *("qos", "reservation"),
}
_NO_ARRAYS = "Each job has its own size and retries, so jobs are not submitted as arrays."
_NO_REPORT = "That report finds jobs by one shared name, and ours are named by run. Use `seff JOB`."
_REASONS = {
    **dict.fromkeys(("array_jobs", "array_limit", "disable_memory_fudge"), _NO_ARRAYS),
    **dict.fromkeys(
        ("efficiency_report", "efficiency_report_path", "efficiency_threshold"), _NO_REPORT
    ),
    "status_attempts": "The driver keeps asking for as long as Slurm does not answer.",
}


def check_options(settings: Any) -> None:
    """`settings` are the plugin's. An option that a later plugin adds is refused as well."""
    for field in dataclasses.fields(settings):
        if field.name not in SUPPORTED and getattr(settings, field.name) != field.default:
            option, reason = field.name.replace("_", "-"), _REASONS.get(field.name, "")
            raise UserError(f"--slurm-{option} would have no effect, so leave it out. {reason}")
