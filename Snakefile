# nmt-repro: train, compare and report Transformer, FUNMT and Parallel Attention.
# config.yaml says what to run. workflow_scripts/nmt_repro/paths.py names every result.
import sys

import snakemake
from snakemake.utils import min_version

# The workflow patches Snakemake (workflow/patches.py), so it needs the release that it was tried with.
min_version("9.27")
if tuple(map(int, snakemake.__version__.split(".")[:2])) > (9, 27):
    sys.exit("Error: this workflow needs Snakemake 9.27. `source envs/activate.sh` sets it up.")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/comet.smk"
include: "rules/report.smk"
include: "rules/claims.smk"
include: "rules/benchmark.smk"


rule all:
    default_target: True
    input:
        default_targets,


rule figures:
    input:
        lambda _: alone("figures", workflow.dag_settings.targets),
        paths.REDRAWN,


rule publish:
    input:
        lambda _: alone("publish", workflow.dag_settings.targets),
        [
            (
                paths.PUBLISHING_PAPER.format(paper=settings.paper_targets[name])
                if name in settings.paper_targets
                else paths.PUBLISHING.format(study=name)
            )
            for name in settings.run
        ],


rule prune:
    input:
        lambda _: alone("prune", workflow.dag_settings.targets),
        expand(paths.PRUNING, fingerprint=finished_models()),


rule plan:
    input:
        lambda _: alone("plan", workflow.dag_settings.targets),
    log:
        "results/logs/plan.log",
    localrule: True
    run:
        print_plan(find.plan)


rule fetch:
    input:
        lambda _: alone("fetch", workflow.dag_settings.targets),
        lambda _: requests.to_fetch(),


rule status:
    input:
        lambda _: alone("status", workflow.dag_settings.targets),
    log:
        "results/logs/status.log",
    localrule: True
    run:
        print_status(find.plan)


for study in [*settings.paper_targets, *settings.studies, *settings.unusable]:
    if workflow.is_rule(study):
        sys.exit(f"Error: studies.{study}: a rule has this name. Give the study another.")

    rule:
        name:
            study
        input:
            lambda _, name=study: papers.targets(name),


onstart:
    with stopping_on_user_error():
        check_own_python()
        keep_records_of_format_1()
    for line in announce_cost(workflow.dag, requests):
        logger.warning(line)


onsuccess:
    lines = list(plan_next_round(workflow.dag, find.plan))
    # ./reproduce prints this itself, also when there was nothing to do.
    if not workflow.output_settings.log_handler_settings:
        print_summary(settings, workflow.dag_settings.targets)
    for line in lines:
        logger.warning(line)


onerror:
    for line in after_failure(workflow, find.plan):
        logger.warning(line)
