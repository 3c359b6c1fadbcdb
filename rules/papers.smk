# The records of a paper's studies and probes -> its tables, figures, verdicts and report.
# nmt_repro/config/papers.py says which records each table and figure needs.

PAPER_CODE = [
    *paths.code("labels", "text/metrics", "evaluation", "reporting", "papers"),
    paths.CLAIMS_FILE,
    paths.PUBLISHED_NUMBERS,
]


rule describe_paper:
    input:
        changed=lambda w: staleness.if_changed(paths.PAPER_RECORD, w, papers.record(w).key),
    output:
        record=paths.PAPER_RECORD,
    log:
        "results/logs/describe_paper/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(record=papers.record(w)),
    shell:
        "python -m nmt_repro.jobs.call papers.stored.describe {params.flags:q} &> {log:q}"


rule collect_experiment:
    input:
        unpack(papers.members),
        changed=papers.if_changed,
    output:
        record=paths.PAPER_SOURCE,
    log:
        "results/logs/collect_experiment/{paper}/{record}.log",
    wildcard_constraints:
        record=r"(scores|counts)-\w+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            key=papers.source(w).key,
            outline=papers.source(w).outline,
            unfinished=[],
            **papers.members(w),
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.collect.collect {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule probe_models:
    input:
        papers.probe_inputs,
        texts=ancient(papers.probe_texts),
        changed=papers.if_changed,
    output:
        record=paths.PAPER_SOURCE,
    log:
        "results/logs/probe_models/{paper}/{record}.log",
    wildcard_constraints:
        record=r"(speed|attention|mistakes)-[\w-]+",
    conda:
        requests.probe.environment
    threads: requests.probe.threads
    resources:
        **requests.probe.resources,
    params:
        python=engine_python,
        kind=lambda w: papers.source(w).kind,
        flags=lambda w: flags(**papers.probe(w), gpu=requests.probe.placement(w).gpu),
    message:
        "Measuring {wildcards.record}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.{params.kind}.{params.kind} {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule choose_sentences:
    input:
        papers.translations,
        texts=ancient(lambda w: produced(*papers.source(w).data.corpus.sets.values())),
        changed=papers.if_changed,
    output:
        record=paths.PAPER_SOURCE,
    log:
        "results/logs/choose_sentences/{paper}/{record}.log",
    wildcard_constraints:
        record=r"(examples|sample)-[\w-]+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        kind=lambda w: papers.source(w).kind,
        flags=lambda w: flags(**papers.sentences(w)),
    shell:
        "python -m nmt_repro.jobs.call evaluation.sentences.{params.kind} {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule write_paper_table:
    input:
        papers.table_inputs,
        code=PAPER_CODE,
    output:
        report(f"{paths.PAPER_TABLE}.csv", category="{paper}", subcategory="Tables"),
        multiext(paths.PAPER_TABLE, ".md", ".tex"),
    log:
        "results/logs/write_paper_table/{paper}/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call papers.report.write_table"
        " --paper {wildcards.paper} --name {wildcards.name} &> {log:q}"


rule draw_paper_figure:
    input:
        papers.figure_inputs,
        code=PAPER_CODE,
    output:
        report(f"{paths.PAPER_FIGURE}.png", category="{paper}", subcategory="Figures"),
        multiext(paths.PAPER_FIGURE, ".pdf", ".csv"),
    log:
        "results/logs/draw_paper_figure/{paper}/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call papers.report.draw_figure"
        " --paper {wildcards.paper} --name {wildcards.name} &> {log:q}"


rule judge_claims:
    input:
        papers.all_inputs,
        lambda w: staleness.if_looks_lost(paths.PAPER.format(**w), papers.record(w).first_look),
        code=PAPER_CODE,
    output:
        paths.CLAIMS,
    log:
        "results/logs/judge_claims/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(paper=w.paper, claims=read_claims(w.paper)),
    shell:
        "python -m nmt_repro.jobs.call papers.verdicts.write_claims {params.flags:q} &> {log:q}"


rule write_paper_report:
    input:
        paths.CLAIMS,
        papers.all_inputs,
        lambda w: expand(f"{paths.PAPER_FIGURE}.png", **w, name=PAPERS[w.paper].figures),
        code=PAPER_CODE,
    output:
        paths.PAPER_REPORT,
    log:
        "results/logs/write_paper_report/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call papers.report.write_report --paper {wildcards.paper} &> {log:q}"


# For `figures`, and after a failure. As in report.smk, no record is an input of these.
rule redraw_paper:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.PAPER_REDRAWN)),
    log:
        "results/logs/redraw_paper/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(paper=w.paper, claims=read_claims(w.paper)),
    message:
        "Redrawing {wildcards.paper}"
    shell:
        "python -m nmt_repro.jobs.call papers.report.redraw {params.flags:q} &> {log:q}"


rule experiment_so_far:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.SOURCE_SO_FAR)),
    log:
        "results/logs/experiment_so_far/{paper}/{record}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(**papers.so_far(w), output=papers.source(w).path),
    shell:
        "python -m nmt_repro.jobs.call evaluation.collect.collect {params.flags:q} &> {log:q}"


rule paper_so_far:
    input:
        papers.outdated_marks,
        lambda _: staleness.always,
    output:
        temp(touch(paths.PAPER_SO_FAR)),
    log:
        "results/logs/paper_so_far/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        record=lambda w: flags(record=papers.record(w)),
        flags=lambda w: flags(paper=w.paper, claims=read_claims(w.paper)),
    message:
        "Drawing what there is of {wildcards.paper}"
    shell:
        "exec &> {log:q};"
        " python -m nmt_repro.jobs.call papers.stored.describe {params.record:q};"
        " python -m nmt_repro.jobs.call papers.report.redraw {params.flags:q}"
