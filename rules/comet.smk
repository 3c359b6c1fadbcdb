# Only for a dataset with the metric `comet`. score_run and score_external take up these scores.

from nmt_repro.workflow.text_inputs import comet_mark, comet_record


# Where the workflow was started, since a cluster's nodes may have no network.
rule fetch_comet:
    output:
        mark=paths.COMET_FETCHED,
    log:
        "results/logs/fetch_comet/{comet}.log",
    localrule: True
    conda:
        "../envs/comet.yaml"
    params:
        model=texts.comet_model,
    message:
        "Fetching {params.model}"
    shell:
        "python -m nmt_repro.jobs.call evaluation.comet_scores.fetch_model"
        " --model={params.model:q} --output {output.mark:q} &> {log:q}"


rule comet_run:
    input:
        texts.comet_inputs,
        model=ancient(lambda w: comet_mark(texts.member(w).data)),
        texts=ancient(lambda w: produced(*texts.member(w).splits)),
        changed=lambda w: staleness.if_changed(
            comet_record(texts.member(w)), w, texts.member(w).key
        ),
    output:
        record=paths.RUN_COMET,
    log:
        "results/logs/comet_run/{dataset}/{recipe}/{system}/seed{seed}.log",
    conda:
        "../envs/comet.yaml"
    threads: requests.comet.threads
    resources:
        **requests.comet.resources,
    params:
        flags=lambda w: flags(**texts.comet(w)),
    message:
        "Scoring {wildcards.system} with COMET"
    shell:
        "python -m nmt_repro.jobs.call evaluation.comet_scores.score {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


use rule comet_run as comet_external with:
    output:
        record=paths.EXTERNAL_COMET,
    log:
        "results/logs/comet_external/{dataset}/{system}.log",


use rule comet_run as comet_external_seed with:
    output:
        record=paths.EXTERNAL_SEED_COMET,
    log:
        "results/logs/comet_external/{dataset}/{system}/seed{seed}.log",
