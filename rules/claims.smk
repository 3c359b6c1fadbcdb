# The records of studies, and measurements of their models -> the verdicts of a study or a paper.


rule describe_paper:
    input:
        changed=lambda w: staleness.if_changed(paths.PAPER_RECORD, w, papers.record(w.paper).key),
    output:
        record=paths.PAPER_RECORD,
    log:
        "results/logs/describe_paper/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(record=papers.record(w.paper)),
    shell:
        "python -m nmt_repro.jobs.call evaluation.describe.describe {params.flags:q} &> {log:q}"


rule measure_models:
    input:
        papers.measured,
        texts=ancient(papers.texts),
        changed=lambda w: staleness.if_changed(MEASUREMENT, w, measurement_head(w).key),
    output:
        record=MEASUREMENT,
    log:
        "results/logs/measure_models/{place}/{record}.log",
    wildcard_constraints:
        place=OWN_PLACE,
        record=r"(speed|attention|mistakes)-[\w.-]+",
    conda:
        requests.measurement.environment
    threads: requests.measurement.threads
    resources:
        **requests.measurement.resources,
    params:
        python=engine_python,
        kind=lambda w: papers.measuring(w).kind,
        flags=lambda w: flags(
            head=measurement_head(w),
            gpu=requests.measurement.placement(w).gpu,
            **papers.arguments(w),
        ),
    message:
        "Measuring {wildcards.record}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.{params.kind}.{params.kind} {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule choose_sentences:
    input:
        papers.measured,
        texts=ancient(papers.texts),
        changed=lambda w: staleness.if_changed(MEASUREMENT, w, measurement_head(w).key),
    output:
        record=MEASUREMENT,
    log:
        "results/logs/choose_sentences/{place}/{record}.log",
    wildcard_constraints:
        place=OWN_PLACE,
        record=r"(examples|sample)-[\w.-]+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        kind=lambda w: papers.measuring(w).kind,
        flags=lambda w: flags(head=measurement_head(w), **papers.arguments(w)),
    shell:
        "python -m nmt_repro.jobs.call evaluation.sentences.{params.kind} {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule judge_claims:
    input:
        papers.claims,
        record=papers.record_file,
        looks=lambda w: staleness.if_looks_lost(w, paths.CLAIM_SEEDS),
        code=paths.code("evaluation.verdicts"),
    output:
        f"{paths.PLACE}/{paths.CLAIMS}",
        f"{paths.PLACE}/{paths.EVIDENCE}",
    log:
        "results/logs/judge_claims/{place}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call evaluation.verdicts.write_claims"
        " --record {input.record:q} &> {log:q}"
