# Tables, figures and the report. They read nothing but a study's own folder. And the translations.

REPORTING_CODE = paths.code("labels", "reporting")


rule write_table:
    input:
        paths.SCORE_FILES,
        record=paths.STUDY_RECORD,
        code=REPORTING_CODE,
    output:
        report(f"{paths.TABLE}.csv", category="{study}", subcategory="Tables"),
        multiext(paths.TABLE, ".md", ".tex"),
    log:
        "results/logs/write_table/{study}/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call reporting.tables.write_table"
        " --record {input.record:q} --name {wildcards.name} &> {log:q}"


rule draw_figure:
    input:
        paths.SCORE_FILES,
        record=paths.STUDY_RECORD,
        code=REPORTING_CODE,
    output:
        report(f"{paths.FIGURE}.png", category="{study}", subcategory="Figures"),
        multiext(paths.FIGURE, ".pdf", ".csv"),
    log:
        "results/logs/draw_figure/{study}/{name}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call reporting.figures.draw_figure"
        " --record {input.record:q} --name {wildcards.name} &> {log:q}"


rule write_report:
    input:
        paths.SCORE_FILES,
        figures=lambda w: expand(f"{paths.FIGURE}.png", **w, name=find.study(w).figures),
        record=paths.STUDY_RECORD,
        code=REPORTING_CODE,
    output:
        paths.REPORT,
    log:
        "results/logs/write_report/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call reporting.report.write_report"
        " --record {input.record:q} &> {log:q}"


# The one result of a study that holds corpus text. No other rule reads it.
rule _write_translations:
    input:
        record=paths.STUDY_RECORD,
        texts=ancient(texts.page_texts),
        code=REPORTING_CODE,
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


# For `figures`. The record is no input here, or Snakemake would look behind it, and train.
rule redraw_study:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.REDRAWN)),
    log:
        "results/logs/redraw_study/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        record=lambda w: paths.STUDY_RECORD.format(**w),
    message:
        "Redrawing {wildcards.study}"
    shell:
        "exec &> {log:q};"
        " python -m nmt_repro.jobs.call evaluation.scores.write_scores --record {params.record:q};"
        " python -m nmt_repro.jobs.call reporting.report.redraw --record {params.record:q}"


use rule redraw_study as redraw_published with:
    output:
        temp(touch(paths.PUBLISHED_REDRAWN)),
    log:
        "results/logs/redraw_published/{study}.log",
    params:
        record=lambda w: paths.PUBLISHED_RECORD.format(**w),
    message:
        "Redrawing the published {wildcards.study}"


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


# After a failure. The record's key matches no settings, so the next call takes the study up again.
rule report_so_far:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.PARTIAL)),
    log:
        "results/logs/report_so_far/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        record=lambda w: paths.STUDY_RECORD.format(**w),
        flags=lambda w: flags(
            key="unfinished", outline=find.study(w), **study_so_far(find.plan, w.study)
        ),
    shell:
        "exec &> {log:q};"
        " python -m nmt_repro.jobs.call evaluation.collect.collect {params.flags:q}"
        " --output {params.record:q};"
        " python -m nmt_repro.jobs.call evaluation.scores.write_scores --record {params.record:q};"
        " python -m nmt_repro.jobs.call reporting.report.redraw --record {params.record:q}"
