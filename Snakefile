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
        expand(paths.REDRAWN, study=stored_studies()),


rule prune:
    input:
        expand(paths.PRUNING, fingerprint=finished_models()),


rule plan:
    log:
        "results/logs/plan.log",
    localrule: True
    run:
        print_plan(dag.plan)


for study in settings.studies:

    rule:
        name:
            study
        input:
            dag.study_targets(study),


onsuccess:
    # ./reproduce prints this itself, also when there was nothing to do.
    if not workflow.output_settings.log_handler_settings:
        print_summary(settings, workflow.dag_settings.targets)


onerror:
    for line in report_unfinished(workflow, dag.plan):
        logger.warning(line)
