# nmt-repro: train, compare and report Transformer, FUNMT and Parallel Attention.
# config.yaml says what to run. workflow_scripts/nmt_repro/paths.py names every result.
from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        [dag.study_targets(study) for study in settings.run],


rule figures:
    input:
        expand(REDRAWN, study=stored_studies()),


for study in settings.studies:

    rule:
        name:
            study
        input:
            dag.study_targets(study),
