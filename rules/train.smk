# Train -> choose the weights on validation data -> translate the test sets.
#
# These are the costly rules. None lists code among its inputs. Only decoding reruns for a
# changed input, its selection.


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
            subwords=paths.SUBWORDS.format(prepared=find.model(w).data.prepared),
            binary=paths.BINARY.format(prepared=find.model(w).data.prepared),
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
        "results/logs/write_drafts/{fingerprint}-{prepared}.log",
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
        ),
    message:
        "Decoding with {params.run}"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call engine.decode.decode {params.flags:q}"
        " --training {input.training:q} --selection {input.selection:q}"
        " --folder {output.folder:q} &> {log:q}"


# For `prune`. Like redraw_study, no result is its input, so it can set off nothing else.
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
