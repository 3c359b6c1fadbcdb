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
            file=find.download(w), mirrors=settings.mirrors, pin=paths.PIN.format(**w)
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
            generation=find.generated(w).generation, split=w.split, folder=Path(output[0]).parent
        ),
    shell:
        "python -m nmt_repro.jobs.call corpus.grammar.generate {params.flags:q} &> {log:q}"


rule subset_corpus:
    input:
        ancient(inputs.subsetting),
    output:
        expand(paths.SUBSET, split=["train", "valid", "test"], side=paths.SIDES, allow_missing=True),
        record=paths.SUBSET_RECORD,
    log:
        "results/logs/subset_corpus/{subset}.log",
    conda:
        "../envs/analysis.yaml"
    threads: requests.subsetting.threads
    resources:
        **requests.subsetting.resources,
    params:
        flags=lambda w: flags(
            subsetting=find.subset(w).subsetting,
            train=find.subset(w).given_train.text,
            avoided=[split.text for split in find.subset(w).avoided],
        ),
    message:
        "Taking sentences out of the training text"
    shell:
        "python -m nmt_repro.jobs.call corpus.subset.take_subset {params.flags:q}"
        " --threads {threads} --output {output.record:q} &> {log:q}"


rule prepare_subwords:
    input:
        ancient(inputs.preparing),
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
        dataset=lambda w: find.prepared(w).name,
        flags=lambda w: flags(
            preparation=find.prepared(w).preparation,
            train=find.prepared(w).train.text,
            valid=find.prepared(w).valid.text,
            inherited=find.prepared(w).inherited,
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
        dataset=lambda w: find.prepared(w).name,
    message:
        "Binarising {params.dataset}"
    shell:
        "python -m nmt_repro.jobs.call corpus.binarize.binarize --subwords {input.subwords:q}"
        " --threads {threads} --folder {output.folder:q} &> {log:q}"


rule check_dataset:
    input:
        subwords=lambda w: paths.SUBWORDS.format(prepared=find.dataset(w).prepared),
        texts=lambda w: produced(*find.dataset(w).splits),
        subsetting=inputs.subset_record,
        changed=lambda w: staleness.if_changed(paths.DATA_STATS, w, find.dataset(w).key),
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
            key=find.dataset(w).key,
            preparation=find.dataset(w).preparation,
            published=find.dataset(w).settings.published,
            train=find.dataset(w).train.text,
            talks=[split.text for split in find.dataset(w).talks],
            checks=find.dataset(w).checks,
            subsetting=inputs.subset_record(w),
            sets={name: s.text for name, s in find.dataset(w).corpus.sets.items()},
        ),
    shell:
        "python -m nmt_repro.jobs.call corpus.stats.write_stats {params.flags:q}"
        " --subwords {input.subwords:q} --output {output.stats:q} &> {log:q}"


# For `fetch`. Snakemake builds the environment of each job before it starts any.
rule build_environment:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.ENVIRONMENT_BUILT)),
    log:
        "results/logs/build_environment/{environment}.log",
    localrule: True
    conda:
        requests.named_environment
    shell:
        "python --version &> {log:q}"
