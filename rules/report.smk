# The tables, figures and report of a study or a paper. They read nothing but stored records.


rule write_table:
    input:
        lambda w: papers.exhibit("tables", w),
        record=papers.record_file,
        code=paths.code("reporting.exhibits"),
    output:
        report(f"{paths.TABLE}.csv", category="{place}", subcategory="Tables"),
        multiext(paths.TABLE, ".md", ".tex"),
    log:
        "results/logs/write_table/{place}/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call reporting.exhibits.write_table"
        " --record {input.record:q} --name {wildcards.name} &> {log:q}"


rule draw_figure:
    input:
        lambda w: papers.exhibit("figures", w),
        record=papers.record_file,
        code=paths.code("reporting.exhibits"),
    output:
        report(f"{paths.FIGURE}.png", category="{place}", subcategory="Figures"),
        multiext(paths.FIGURE, ".pdf", ".csv"),
    log:
        "results/logs/draw_figure/{place}/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call reporting.exhibits.draw_figure"
        " --record {input.record:q} --name {wildcards.name} &> {log:q}"


rule write_report:
    input:
        papers.report,
        record=papers.record_file,
        code=paths.code("reporting.report"),
    output:
        f"{paths.PLACE}/report.html",
    log:
        "results/logs/write_report/{place}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call reporting.report.write_report"
        " --record {input.record:q} &> {log:q}"


# The one result of a study that holds corpus text. No other rule reads it.
rule write_translations:
    input:
        record=paths.STUDY_RECORD,
        texts=ancient(texts.page_texts),
        code=paths.code("reporting.translations"),
    output:
        page=paths.TRANSLATIONS_PAGE,
    log:
        "results/logs/write_translations/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(**texts.page(w)),
    shell:
        "python -m nmt_repro.jobs.call reporting.translations.write_translations {params.flags:q}"
        " --record {input.record:q} --output {output.page:q} &> {log:q}"


# For `figures`: all that is stored, in one job, since each would have to load the same libraries.
rule redraw:
    input:
        redrawing.collections,
        lambda _: staleness.always,
    output:
        temp(touch(paths.REDRAWN)),
    log:
        "results/logs/redraw.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    threads: 4
    params:
        rescoring=lambda w: flags(**redrawing.rescoring(w)),
        drawing=lambda w: flags(**redrawing.drawing(w)),
    message:
        "Drawing the tables, figures and reports"
    shell:
        "exec &> {log:q};"
        " python -m nmt_repro.jobs.call evaluation.describe.rescore {params.rescoring:q};"
        " python -m nmt_repro.jobs.call reporting.report.redraw_all {params.drawing:q}"
        " --threads {threads}"


# After a failure.
use rule redraw as report_so_far with:
    output:
        temp(touch(paths.REPORTED_SO_FAR)),
    log:
        "results/logs/report_so_far/{place}.log",


# The record's key matches no settings, so the next call takes the study up again.
rule collect_so_far:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.COLLECTED_SO_FAR)),
    log:
        "results/logs/collect_so_far/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        record=lambda w: paths.STUDY_RECORD.format(**w),
        flags=lambda w: flags(
            key="unfinished", outline=find.study(w), **study_so_far(find.plan, w.study)
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.collect.collect {params.flags:q}"
        " --output {params.record:q} &> {log:q}"


rule publish_study:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.PUBLISHING)),
    log:
        "results/logs/publish_study/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        record=lambda w: paths.PUBLISHED_RECORD.format(**w),
        flags=lambda w: flags(**study_to_publish(find, w)),
    message:
        "Publishing {wildcards.study}"
    shell:
        "python -m nmt_repro.jobs.call evaluation.publish.publish {params.flags:q}"
        " --output {params.record:q} &> {log:q}"


rule publish_paper:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.PUBLISHING_PAPER)),
    log:
        "results/logs/publish_paper/{paper}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    message:
        "Publishing {wildcards.paper}"
    shell:
        "python -m nmt_repro.jobs.call evaluation.publish.publish_paper"
        " --paper {wildcards.paper} &> {log:q}"
