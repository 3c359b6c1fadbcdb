# Name each run's results -> per-sentence statistics -> one record for the study -> its scores.

# With the environment, since it pins SacreBLEU.
SCORING_CODE = [
    *paths.code("text/entities", "text/metrics", "text/words", "text/reading", "evaluation/statistics"),
    paths.PROJECT / "envs/analysis.yaml",
]


rule record_run:
    input:
        training=lambda w: paths.TRAINING.format(**dag.run(w).hashes),
        selection=lambda w: paths.SELECTION.format(**dag.run(w).hashes),
        changed=dag.if_run_changed,
    output:
        record=paths.RUN_RECORD,
    log:
        "results/logs/record_run/{dataset}/{recipe}/{system}/seed{seed}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            key=dag.run(w).key,
            names=dag.run(w).names,
            settings=dag.run(w).settings,
            valid_set=dag.run(w).data.valid.identity,
            decodes_entities=dag.run(w).data.settings.decodes_entities,
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.runs.record_run {params.flags:q}"
        " --training {input.training:q} --selection {input.selection:q}"
        " --output {output.record:q} &> {log:q}"


rule copy_translation:
    input:
        decoded=dag.decoded,
        run=paths.RUN_RECORD,
    output:
        text=paths.TRANSLATION,
        tokens=paths.TOKENS,
    log:
        "results/logs/copy_translation/{dataset}/{recipe}/{system}/seed{seed}/{selection}/{test_set}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "exec &> {log:q};"
        " cp {input.decoded:q}/{wildcards.selection}.txt {output.text:q};"
        " cp {input.decoded:q}/{wildcards.selection}.tok {output.tokens:q}"


rule score_run:
    input:
        run=paths.RUN_RECORD,
        translations=lambda w: expand(
            [paths.TRANSLATION, paths.TOKENS],
            **w,
            selection=dag.run(w).search.selections,
            test_set=dag.run(w).sets,
        ),
        texts=ancient(lambda w: produced(*dag.run(w).splits)),
        code=SCORING_CODE,
    output:
        record=paths.RUN_STATISTICS,
    log:
        "results/logs/score_run/{dataset}/{recipe}/{system}/seed{seed}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(scoring=dag.run(w).data.scoring(dag.run(w).sets)),
    shell:
        "python -m nmt_repro.jobs.call evaluation.statistics.score_run {params.flags:q}"
        " --run {input.run:q} --output {output.record:q} &> {log:q}"


rule score_external:
    input:
        texts=ancient(lambda w: produced(*dag.external(w).splits)),
        changed=lambda w: dag.if_changed(paths.EXTERNAL_STATISTICS, w, dag.external(w).key),
        code=SCORING_CODE,
    output:
        record=paths.EXTERNAL_STATISTICS,
    log:
        "results/logs/score_external/{dataset}/{system}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            key=dag.external(w).key,
            scoring=dag.external(w).data.scoring(dag.external(w).translations),
            translations={n: t.text for n, t in dag.external(w).translations.items()},
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.statistics.score_external {params.flags:q}"
        " --system {wildcards.system} --output {output.record:q} &> {log:q}"


rule collect_study:
    input:
        unpack(dag.study_members),
        changed=lambda w: dag.if_changed(paths.STUDY_RECORD, w, dag.study_key(w)),
    output:
        record=paths.STUDY_RECORD,
    log:
        "results/logs/collect_study/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            key=dag.study_key(w), outline=dag.study(w), unfinished=[], **dag.study_members(w)
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.collect.collect {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule compare_systems:
    input:
        record=paths.STUDY_RECORD,
        code=paths.code("text/metrics", "evaluation"),
    output:
        paths.SCORE_FILES,
    log:
        "results/logs/compare_systems/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call evaluation.scores.write_scores"
        " --record {input.record:q} &> {log:q}"
