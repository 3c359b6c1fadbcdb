# Download or generate -> hold sets out -> clean, tokenise and BPE -> binarise.


rule download_file:
    output:
        file=paths.DOWNLOAD,
    log:
        "results/logs/download_file/{checksum}-{filename}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w: flags(
            file=dag.download(w), mirrors=settings.mirrors, pin=paths.PIN.format(**w)
        ),
    message:
        "Fetching {wildcards.filename}"
    shell:
        "python -m nmt_repro.jobs.call corpus.download.fetch {params.flags:q}"
        " --output {output.file:q} &> {log:q}"


rule generate_corpus:
    output:
        expand(paths.GENERATED, side=paths.SIDES, allow_missing=True),
    log:
        "results/logs/generate_corpus/{corpus}-{split}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        flags=lambda w, output: flags(
            generation=dag.generated(w).generation, split=w.split, folder=Path(output[0]).parent
        ),
    shell:
        "python -m nmt_repro.jobs.call corpus.grammar.generate {params.flags:q} &> {log:q}"


rule carve_corpus:
    input:
        ancient(dag.carving_inputs),
    output:
        expand(paths.CARVED, split=["train", "valid", "test"], side=paths.SIDES, allow_missing=True),
        record=paths.CARVING,
    log:
        "results/logs/carve_corpus/{carved}.log",
    conda:
        "../envs/analysis.yaml"
    threads: requests.carving.threads
    resources:
        **requests.carving.resources,
    params:
        flags=lambda w: flags(
            carving=dag.carved(w).carving,
            train=dag.carved(w).given_train.text,
            avoided=[split.text for split in dag.carved(w).avoided],
        ),
    message:
        "Taking sentences out of the training text"
    shell:
        "python -m nmt_repro.jobs.call corpus.hold_out.carve {params.flags:q}"
        " --threads {threads} --output {output.record:q} &> {log:q}"


rule prepare_subwords:
    input:
        ancient(
            lambda w: needed_for(paths.SUBWORDS, w, dag.prepared(w).train, dag.prepared(w).valid)
        ),
    output:
        folder=directory(paths.SUBWORDS),
    log:
        "results/logs/prepare_subwords/{prepared}.log",
    conda:
        "../envs/analysis.yaml"
    threads: requests.preparation.threads
    resources:
        **requests.preparation.resources,
    params:
        dataset=lambda w: dag.prepared(w).name,
        flags=lambda w: flags(
            preparation=dag.prepared(w).preparation,
            train=dag.prepared(w).train.text,
            valid=dag.prepared(w).valid.text,
        ),
    message:
        "Preparing {params.dataset}"
    shell:
        "python -m nmt_repro.jobs.call corpus.prepare.prepare {params.flags:q}"
        " --threads {threads} --folder {output.folder:q} &> {log:q}"


rule binarize_subwords:
    input:
        subwords=paths.SUBWORDS,
    output:
        folder=directory(paths.BINARY),
    log:
        "results/logs/binarize_subwords/{prepared}.log",
    conda:
        "../envs/analysis.yaml"
    threads: requests.preparation.threads
    resources:
        **requests.preparation.resources,
    params:
        dataset=lambda w: dag.prepared(w).name,
    message:
        "Binarising {params.dataset}"
    shell:
        "python -m nmt_repro.jobs.call corpus.binarize.binarize --subwords {input.subwords:q}"
        " --threads {threads} --folder {output.folder:q} &> {log:q}"


rule check_dataset:
    input:
        subwords=lambda w: paths.SUBWORDS.format(prepared=dag.dataset(w).prepared),
        texts=lambda w: produced(*dag.dataset(w).splits),
        carving=dag.carving_record,
        changed=lambda w: dag.if_changed(paths.DATA_STATS, w, dag.dataset(w).key),
    output:
        stats=paths.DATA_STATS,
    log:
        "results/logs/check_dataset/{dataset}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **requests.check.resources,
    params:
        flags=lambda w: flags(
            key=dag.dataset(w).key,
            preparation=dag.dataset(w).preparation,
            published=dag.dataset(w).settings.published,
            train=dag.dataset(w).train.text,
            talks=[split.text for split in dag.dataset(w).talks],
            carving=dag.carving_record(w),
            sets={name: s.text for name, s in dag.dataset(w).corpus.sets.items()},
        ),
    shell:
        "python -m nmt_repro.jobs.call corpus.stats.write_stats {params.flags:q}"
        " --subwords {input.subwords:q} --output {output.stats:q} &> {log:q}"


# For `fetch`. Snakemake builds the environment of each job before it starts any.
rule _build_environment:
    input:
        lambda _: dag.just_now,
    output:
        temp(touch(paths.ENVIRONMENT_BUILT)),
    log:
        "results/logs/build_environment/{environment}.log",
    localrule: True
    conda:
        requests.named_environment
    shell:
        "python --version &> {log:q}"
