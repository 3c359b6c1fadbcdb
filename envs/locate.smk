# For `translate`, `export` and the tests, which run outside Snakemake but in its environments.

import sys
from pathlib import Path

sys.path.insert(0, str(Path(workflow.basedir).parent / "workflow_scripts"))

from nmt_repro.jobs.environment import isolate

isolate()


rule locate:
    output:
        "{environment}.prefix",
    conda:
        lambda w: f"{workflow.basedir}/{w.environment}"
    shell:
        'printf %s "$CONDA_PREFIX" > {output:q}'
