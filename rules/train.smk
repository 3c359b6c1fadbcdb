# Train -> choose the weights on validation data -> translate the test sets.
#
# These are the costly rules. None lists code among its inputs. Only decoding reruns for a
# changed input, its selection.


# A training counts its own FLOPs. This is for `equal: compute`, which needs them beforehand, and
# for a finished model whose record has none.
rule count_flops:
    input:
        ancient(inputs.counting),
    output:
        record=paths.FLOPS,
    log:
        "results/logs/count_flops/{fingerprint}.log",
    conda:
        requests.counting.environment
    threads: requests.counting.threads
    resources:
        **requests.counting.resources,
    params:
        python=engine_python,
        run=lambda w: find.model(w).label,
        flags=lambda w: flags(
            training=find.model(w).training,
            binary=paths.BINARY.format(prepared=find.model(w).training_data.prepared),
        ),
    message:
        "Counting the FLOPs of {params.run}"
    shell:
        "{params.python:q} -m nmt_repro.jobs.call engine.flops.write_flops {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule check_limit:
    input:
        stats=paths.DATA_STATS,
    output:
        record=paths.LIMIT_CHECKED,
    log:
        "results/logs/check_limit/{dataset}-{limited}_{ratio}_{extra}.log",
    wildcard_constraints:
        limited="output|drafts",
        ratio="[^_/]+",
        extra=r"\d+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m nmt_repro.jobs.call corpus.output_limit.check_limit --stats {input.stats:q}"
        " --limited {wildcards.limited} --ratio {wildcards.ratio} --extra {wildcards.extra}"
        " --output {output.record:q} &> {log:q}"


rule check_parents:
    input:
        ancient(inputs.parents_texts),
    output:
        record=paths.PARENTS_CHECKED,
    log:
        "results/logs/check_parents/{dataset}-{key}.log",
    wildcard_constraints:
        key=HASH,
    conda:
        "../envs/analysis.yaml"
    resources:
        **requests.check.resources,
    params:
        flags=lambda w: flags(
            system=find.child(w).system,
            trained={name: split.text for name, split in find.child(w).parents_texts.items()},
            sets={name: split.text for name, split in find.child(w).data.corpus.sets.items()},
        ),
    shell:
        "python -m nmt_repro.jobs.call corpus.inheritance.check_parents {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


# A training records its own code. This is for a finished model of a user's method that has not.
rule record_code:
    output:
        record=f"{paths.MODEL}/{paths.CODE_RECORD}",
    log:
        "results/logs/record_code/{fingerprint}.log",
    conda:
        requests.counting.environment
    threads: requests.counting.threads
    resources:
        **requests.counting.resources,
    params:
        python=engine_python,
        flags=lambda w: flags(training=find.model(w).training),
    shell:
        "{params.python:q} -m nmt_repro.jobs.call engine.method_code.tie_to_code {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule train_model:
    input:
        ancient(inputs.training),
    output:
        record=paths.TRAINING,
    log:
        "results/logs/train_model/{fingerprint}.log",
    conda:
        requests.training.environment
    threads: requests.training.threads
    resources:
        **requests.training.resources,
    params:
        python=engine_python,
        run=lambda w: find.model(w).label,
        flags=lambda w: flags(
            training=find.model(w).training,
            placement=requests.training.placement(w),
            tensorboard=paths.TENSORBOARD.format(**find.model(w).names, **w),
            valid_set=find.model(w).data.valid.identity,
            subwords=paths.SUBWORDS.format(prepared=find.model(w).training_data.prepared),
            binary=paths.BINARY.format(prepared=find.model(w).training_data.prepared),
            drafts=find.model(w).drafts,
        ),
    message:
        "Training {params.run}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.train.train {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule write_drafts:
    input:
        ancient(inputs.drafting),
    output:
        record=paths.DRAFTS,
    log:
        "results/logs/write_drafts/{fingerprint}-{prepared}{drafting}.log",
    wildcard_constraints:
        drafting=f"(-{HASH})?",
    conda:
        requests.drafting.environment
    threads: requests.drafting.threads
    resources:
        **requests.drafting.resources,
    params:
        python=engine_python,
        run=lambda w: find.model(w).label,
        flags=lambda w: flags(
            training=paths.TRAINING.format(**w),
            binary=paths.BINARY.format(**w),
            ratio=find.drafted(w).design.method.draft_ratio,
            code=find.model(w).identified.code,
            gpu=requests.drafting.placement(w).gpu,
        ),
    message:
        "Drafting with {params.run}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.drafts.draft {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


rule select_weights:
    input:
        training=ancient(paths.TRAINING),
        texts=ancient(lambda w: needed_for(paths.SELECTION, w, find.model(w).data.valid)),
    output:
        record=paths.SELECTION,
        folder=directory(paths.DECODED_VALID),
    log:
        "results/logs/select_weights/{fingerprint}-{search}.log",
    conda:
        requests.selection.environment
    threads: requests.selection.threads
    resources:
        **requests.selection.resources,
    params:
        python=engine_python,
        run=lambda w: find.model(w).label,
        flags=lambda w: flags(
            search=find.model(w).search,
            code=find.model(w).identified.code,
            gpu=requests.selection.placement(w).gpu,
            metric=find.model(w).data.settings.metrics[0],
            valid=find.model(w).data.valid.text,
        ),
    message:
        "Selecting {params.run}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.selection.select {params.flags:q}"
        " --training {input.training:q} --output {output.record:q}"
        " --folder {output.folder:q} &> {log:q}"


rule decode_source:
    input:
        training=ancient(paths.TRAINING),
        selection=paths.SELECTION,
        text=ancient(lambda w: needed_for(paths.DECODED, w, find.source(w))),
    output:
        folder=directory(paths.DECODED),
    log:
        "results/logs/decode_source/{fingerprint}-{search}-{source}.log",
    conda:
        requests.decoding.environment
    threads: requests.decoding.threads
    resources:
        **requests.decoding.resources,
    params:
        python=engine_python,
        run=lambda w: find.model(w).label,
        flags=lambda w: flags(
            search=find.model(w).search,
            gpu=requests.decoding.placement(w).gpu,
            text=find.source(w).text,
            code=find.model(w).identified.code,
        ),
    message:
        "Decoding with {params.run}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.decode.decode {params.flags:q}"
        " --training {input.training:q} --selection {input.selection:q}"
        " --folder {output.folder:q} &> {log:q}"


rule probe_layer:
    input:
        training=ancient(paths.TRAINING),
        selection=paths.SELECTION,
        text=ancient(lambda w: needed_for(paths.PROBE, w, find.model(w).data.valid)),
    output:
        record=paths.PROBE,
    log:
        "results/logs/probe_layer/{fingerprint}-{search}-{selection}-{layer}.log",
    wildcard_constraints:
        layer=r"\d+",
    conda:
        requests.decoding.environment
    threads: requests.decoding.threads
    resources:
        **requests.decoding.resources,
    params:
        python=engine_python,
        run=lambda w: find.model(w).label,
        flags=lambda w: flags(
            member=find.model(w).member,
            selection=w.selection,
            layer=w.layer,
            valid=find.model(w).data.valid.text,
            gpu=requests.decoding.placement(w).gpu,
        ),
    message:
        "Probing {params.run}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.probe.write_probe {params.flags:q}"
        " --output {output.record:q} &> {log:q}"


# For `prune`. No result is its input, so it can set off nothing else.
rule prune_model:
    input:
        lambda _: staleness.always,
    output:
        temp(touch(paths.PRUNING)),
    log:
        "results/logs/prune_model/{fingerprint}.log",
    localrule: True
    conda:
        requests.cpu_environment
    params:
        python=engine_python,
        folder=lambda w: paths.MODEL.format(**w),
    message:
        "Pruning {params.folder}"
    shell:
        "{params.python:q} -m nmt_repro.jobs.call engine.prune.prune"
        " --folder {params.folder:q} &> {log:q}"
