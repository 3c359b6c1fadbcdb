"""Starts the command line. Its imports take a second, in which Ctrl-C may come as well."""

import gc
import sys

try:
    from nmt_repro.jobs.imports import import_stage
    from nmt_repro.workflow.patches import defer_import

    # It would load pandas in every call, for an option that we refuse.
    defer_import("snakemake_executor_plugin_slurm.efficiency_report", "create_efficiency_report")
    main = import_stage("cli.main").main
    gc.set_threshold(100_000)  # nearly all that the driver builds lives as long as it does
    status = main(sys.argv[1:])
    gc.freeze()  # or Python would search it all for cycles once more on its way out
    sys.exit(status)
except KeyboardInterrupt:
    sys.exit("Interrupted.")
