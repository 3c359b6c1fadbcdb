# Our speed against stock fairseq's. It is measured anew whenever it is asked for.


rule benchmark:
    input:
        paths.BENCHMARK,


rule measure_speed:
    input:
        ancient(lambda _: benchmark_inputs(find)),
        now=lambda _: staleness.always,
    output:
        table=paths.BENCHMARK,
    log:
        "results/logs/measure_speed.log",
    conda:
        requests.benchmark.environment
    threads: requests.benchmark.threads
    resources:
        **requests.benchmark.resources,
    params:
        python=engine_python,
        flags=lambda w: flags(
            **benchmark_arguments(find, requests.benchmark.placement(w).gpu),
            threads_of_a_training=machine.threads(requests.benchmark.placement(w)),
        ),
    message:
        "Timing against stock fairseq"
    shell:
        "python -m nmt_repro.jobs.gpu_lock {resources.gpu_shares}"
        " {params.python:q} -m nmt_repro.jobs.call benchmark.run.run {params.flags:q}"
        " --output {output.table:q} &> {log:q}"
