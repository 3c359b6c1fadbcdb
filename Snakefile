# nmt-repro: train, compare and report Transformer, FUNMT and Parallel Attention.
# config.yaml says what to run. workflow_scripts/nmt_repro/paths.py names every result.
from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/comet.smk"
include: "rules/report.smk"
include: "rules/papers.smk"
include: "rules/benchmark.smk"


rule all:
    default_target: True
    input:
        default_targets,


rule figures:
    input:
        lambda _: alone("figures", workflow.dag_settings.targets),
        expand(paths.REDRAWN, study=stored_studies()),
        expand(paths.PUBLISHED_REDRAWN, study=stored_studies(paths.PUBLISHED_RECORD)),
        lambda _: list(papers.redrawing_marks()),


rule publish:
    input:
        lambda _: alone("publish", workflow.dag_settings.targets),
        expand(paths.PUBLISHING, study=[name for name in settings.run if name not in TARGETS]),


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


# Later commands yield to a study of their name, and later rules have names that no study can have.
if is_command(settings, "fetch"):

    rule fetch:
        input:
            lambda _: alone("fetch", workflow.dag_settings.targets),
            lambda _: requests.to_fetch(),


if is_command(settings, "status"):

    rule status:
        input:
            lambda _: alone("status", workflow.dag_settings.targets),
        log:
            "results/logs/status.log",
        localrule: True
        run:
            print_status(find.plan)


for study in [*TARGETS, *settings.studies, *settings.unusable]:
    if workflow.is_rule(study):
        sys.exit(f"Error: studies.{study}: a rule has this name. Give the study another.")

    rule:
        name:
            study
        input:
            lambda _, name=study: targets(name),


onstart:
    with stopping_on_user_error():
        check_own_python()
    for line in announce_cost(workflow.dag, requests):
        logger.warning(line)


onsuccess:
    lines = list(plan_next_round(workflow.dag, find.plan, papers.plans))
    # ./reproduce prints this itself, also when there was nothing to do.
    if not workflow.output_settings.log_handler_settings:
        print_summary(settings, workflow.dag_settings.targets)
    for line in lines:
        logger.warning(line)


onerror:
    for line in after_failure(workflow, find.plan, papers.plans):
        logger.warning(line)
