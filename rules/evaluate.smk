# Name each run's results -> per-sentence statistics -> one record for the study -> its scores.

from nmt_repro.workflow.text_inputs import TextInputs

texts = TextInputs(find)

# With the environment, since it pins SacreBLEU.
SCORING_CODE = [*paths.code("evaluation.statistics"), paths.PROJECT / "envs/analysis.yaml"]


rule record_run:
    input:
        training=lambda w: paths.TRAINING.format(**find.run(w).hashes),
        selection=lambda w: paths.SELECTION.format(**find.run(w).hashes),
        flops=lambda w: find.run(w).missing_flops or [],
        checks=ancient(lambda w: [*find.run(w).data_checks, *find.run(w).code_checks]),
        changed=staleness.if_run_changed,
    output:
        record=paths.RUN_RECORD,
    log:
        "results/logs/record_run/{dataset}/{recipe}/{system}/seed{seed}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            key=find.run(w).key,
            names=find.run(w).names,
            settings=find.run(w).settings,
            valid_set=find.run(w).data.valid.identity,
            flops=find.run(w).missing_flops,
            decodes_entities=find.run(w).data.settings.decodes_entities,
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.runs.record_run {params.flags:q}"
        " --training {input.training:q} --selection {input.selection:q}"
        " --output {output.record:q} &> {log:q}"


rule copy_translation:
    input:
        decoded=inputs.decoded,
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


rule count_words:
    input:
        ancient(lambda w: needed_for(paths.WORD_COUNTS, w, find.prepared(w).train)),
    output:
        counts=paths.WORD_COUNTS,
    log:
        "results/logs/count_words/{prepared}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            tokenization=find.prepared(w).scoring([]).tokenization,
            train=find.prepared(w).train.text,
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.word_matches.count_words {params.flags:q}"
        " --output {output.counts:q} &> {log:q}"


rule score_run:
    input:
        run=paths.RUN_RECORD,
        translations=lambda w: expand(
            [paths.TRANSLATION, paths.TOKENS],
            **w,
            selection=find.run(w).search.selections,
            test_set=find.run(w).sets,
        ),
        texts=ancient(lambda w: produced(*find.run(w).splits)),
        counts=ancient(texts.word_counts),
        comet=texts.comet_scores,
        changed=lambda w: staleness.if_changed(paths.RUN_STATISTICS, w, find.run(w).key),
        code=SCORING_CODE,
    output:
        record=paths.RUN_STATISTICS,
    log:
        "results/logs/score_run/{dataset}/{recipe}/{system}/seed{seed}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            scoring=find.run(w).data.scoring(find.run(w).sets),
            word_counts=texts.word_counts(w),
            comet=texts.comet_scores(w),
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.statistics.score_run {params.flags:q}"
        " --run {input.run:q} --output {output.record:q} &> {log:q}"


rule score_external:
    input:
        texts=ancient(lambda w: produced(*find.external(w).splits)),
        comet=texts.comet_scores,
        changed=lambda w: staleness.if_changed(find.external(w).statistics, w, find.external(w).key),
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
            key=find.external(w).key,
            scoring=find.external(w).data.scoring(find.external(w).translations),
            translations={n: t.text for n, t in find.external(w).translations.items()},
            comet=texts.comet_scores(w),
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.statistics.score_external {params.flags:q}"
        " --system {wildcards.system} --output {output.record:q} &> {log:q}"


use rule score_external as score_external_seed with:
    output:
        record=paths.EXTERNAL_SEED,
    log:
        "results/logs/score_external/{dataset}/{system}/seed{seed}.log",


rule collect_study:
    input:
        unpack(inputs.study_members),
        probes=lambda w: list(find.plan.probes(w.study).values()),
        trials=lambda w: inputs.trials(w.study),
        changed=lambda w: staleness.if_changed(paths.STUDY_RECORD, w, staleness.study_key(w)),
    output:
        record=paths.STUDY_RECORD,
    log:
        "results/logs/collect_study/{study}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            key=staleness.study_key(w),
            outline=find.study(w),
            unfinished=find.plan.unscheduled(w.study),
            probes=find.plan.probes(w.study),
            **inputs.study_members(w),
        ),
    shell:
        "python -m nmt_repro.jobs.call evaluation.collect.collect {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule compare_systems:
    input:
        record=papers.record_file,
        looks=lambda w: staleness.if_looks_lost(w, paths.WANTED_SEEDS),
        code=paths.code("evaluation.scores"),
    output:
        paths.SCORE_FILES,
    log:
        "results/logs/compare_systems/{place}.log",
    wildcard_constraints:
        place=f"(studies|published)/{NAME_PATTERN}",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call evaluation.scores.write_scores"
        " --record {input.record:q} &> {log:q}"
