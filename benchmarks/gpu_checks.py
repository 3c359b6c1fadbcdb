"""Runs the checks that need a GPU on a machine that is offline, and lent for minutes at a time.

    python benchmarks/gpu_checks.py pack FOLDER [--rehearse] [--configfile FILE...]
    python benchmarks/gpu_checks.py run FOLDER --seconds 540 --output DIRECTORY

`pack` prepares the data and lists the jobs, where the workflow is installed. `run` needs neither
Snakemake nor conda. docs/development.md has the whole procedure.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
JOBS, STATES, CHECKS = Path("jobs.json"), Path("states.json"), Path("results/checks")
STUDY = "ted_gpu"
SPEED_CLAIMS = {
    "funmt": ["training_speed", "decoding_speed"],
    "parallel_attention": ["faster", "fewer_branches_faster"],
}
SIDE_BY_SIDE = 15  # trainings on the card
REHEARSAL = """
recipes:
  cpu: &small {extends: smoke, gpu: false, share_embeddings: decoder, tokens_per_update: 256}
  fairseq_iwslt14: *small
  funmt_wmt14_big: *small
  parallel_iwslt16: *small
  smoke: {width: 32, ffn_width: 64, encoder_layers: 2, decoder_layers: 2, max_updates: 20,
          save_every: 10, warmup_updates: 5, beam: 1, selections: [last]}
  demo: {extends: smoke}
studies:
  ted_gpu: {extends: ted_gpu, datasets: [demo], recipe: smoke, seeds: [1], probe_layer: 1}
papers: {funmt: {seeds: [1]}, parallel_attention: {seeds: [1]}}
"""


class Job(NamedTuple):
    name: str
    arguments: list[str]  # of Python
    after: str = ""  # the job that must have succeeded first
    is_shared: bool = False  # It is no timing, so it runs beside its like.


def pack(folder: Path, configs: list[Path], rehearse: bool) -> None:
    sys.path.insert(0, str(PROJECT / "workflow_scripts"))
    from nmt_repro import paths
    from nmt_repro.config.loading import load_config
    from nmt_repro.planning.plan import Plan

    configs = [path.absolute() for path in configs]
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    Path("claims.yaml").write_text(
        json.dumps({"papers": {name: {"claims": each} for name, each in SPEED_CLAIMS.items()}})
    )
    Path("rehearsal.yaml").write_text(REHEARSAL if rehearse else "{}")
    configs += [Path("rehearsal.yaml"), Path("claims.yaml")]
    plan = Plan(load_config(configs), [STUDY])
    data = plan.runs(STUDY)[0].data
    binary = paths.BINARY.format(prepared=data.prepared)
    targets = [binary, paths.DATA_STATS.format(dataset=data.name)]
    subprocess.run([PROJECT / "reproduce", *targets, "--configfile", *configs], check=True)
    gpu = not rehearse
    tests = ["-m", "pytest", str(Path("PROJECT/tests/engine/test_gpu.py")), "-q", "-m", "gpu"]
    tests += ["--numprocesses=8", "--dist=load"] if gpu else ["--numprocesses=0", "--collect-only"]
    jobs = [*_timings(plan, binary, gpu), Job("tests", tests), *_trainings(plan, gpu)]
    JOBS.write_text(json.dumps(jobs))
    print(f"{len(jobs)} jobs are ready in {Path.cwd()}.")


def _call(stage: str, **values: Any) -> list[str]:
    """The files are copied to another machine, so their stamps would no longer match."""
    from nmt_repro.jobs.call import flags

    kept = (flag for flag in flags(**values) if not flag.startswith("--planned-stamps"))
    return ["-m", "nmt_repro.jobs.call", stage, *kept]


def _timings(plan: Any, binary: str, gpu: bool) -> Iterator[Job]:
    """Yields the benchmark with one job for each size, a profile, and the claims on speed."""
    from nmt_repro.planning.measurements import needs_of, planned_measurements
    from nmt_repro.workflow.benchmark_inputs import timed_trainings
    from nmt_repro.workflow.lookup import Lookup
    from nmt_repro.workflow.paper_inputs import PaperInputs

    data, papers = plan.runs(STUDY)[0].data, PaperInputs(Lookup(plan, print))
    trainings, sizes = timed_trainings(plan.config, data, gpu), dict[str, dict[str, Any]]()
    for name, training in trainings.items():
        size = "branches" if "branches" in name else name.partition("_")[2].removesuffix("_mixed")
        sizes.setdefault(size, {})[name] = training
    common = {"binary": binary, "gpu": gpu}
    for name, training in {
        "small": trainings["train_small"],
        "study": plan.runs(STUDY)[0].design,
    }.items():
        output = CHECKS / f"profile-{name}.txt"
        yield Job(
            output.stem, _call("benchmark.run.profile", training=training, output=output, **common)
        )
    for size, own in sizes.items():
        output = CHECKS / f"benchmark-{size}.csv"
        values = dict(trainings=own, members=[], valid=data.valid.text, threads_of_a_training=1)
        yield Job(
            output.stem, _call("benchmark.run.run", eole="", output=output, **values, **common)
        )
    for paper in SPEED_CLAIMS:
        schedule = papers.schedule(place := f"papers/{paper}")
        for path in planned_measurements(schedule, needs_of(schedule.claims.values())):
            job = SimpleNamespace(place=place, record=Path(path).name.removesuffix(".json.gz"))
            values = papers.arguments(job) | {"head": papers.head(job, gpu), "gpu": gpu}
            yield Job(job.record, _call("engine.speed.speed", output=path, **values))


def _trainings(plan: Any, gpu: bool) -> Iterator[Job]:
    """Yields each run's jobs as the workflow has them, so that it accepts their results."""
    from nmt_repro import paths
    from nmt_repro.jobs.machine import Placement

    for run in sorted(plan.runs(STUDY), key=lambda run: run.seed):
        data, member, name = run.data, run.member, f"{run.system}-seed{run.seed}"
        training = _call(
            "engine.train.train",
            training=run.training,
            placement=Placement(gpu=gpu, seconds_between_saves=60),
            tensorboard=paths.TENSORBOARD.format(**run.names, **run.hashes),
            valid_set=data.valid.identity,
            subwords=paths.SUBWORDS.format(prepared=data.prepared),
            binary=paths.BINARY.format(prepared=data.prepared),
            drafts=[],
            output=member.training,
        )
        yield Job(f"train-{name}", training, is_shared=True)
        common = dict(search=run.search, code="", gpu=gpu, training=member.training)
        values = dict(
            metric=data.settings.metrics[0], valid=data.valid.text, output=member.selection
        )
        folder = paths.DECODED_VALID.format(**run.hashes)
        selecting = _call("engine.selection.select", folder=folder, **values, **common)
        yield Job(f"select-{name}", selecting, f"train-{name}", True)
        for test_set in data.settings.test_sets:
            split = data.corpus.sets[test_set]
            folder = paths.DECODED.format(**run.hashes, source=split.source_identity)
            values = dict(text=split.text, selection=member.selection, folder=folder)
            decoding = _call("engine.decode.decode", **values, **common)
            yield Job(f"decode-{name}-{test_set}", decoding, f"select-{name}", True)
        if layer := plan.outline(STUDY).probe_layer:
            values = dict(member=member, selection=run.search.selections[0], layer=layer, gpu=gpu)
            values |= dict(valid=data.valid.text, output=run.probe(layer))
            probing = _call("engine.probe.write_probe", **values)
            yield Job(f"probe-{name}", probing, f"select-{name}", True)


def run(folder: Path, seconds: float, output: Path, side_by_side: int) -> bool:
    """Returns whether no job is left. One that failed is not tried again, and holds up no other."""
    deadline, output = time.monotonic() + seconds, output.absolute()
    os.chdir(folder)
    CHECKS.mkdir(parents=True, exist_ok=True)
    jobs = [Job(*job) for job in json.loads(JOBS.read_text())]
    states: dict[str, str] = json.loads(STATES.read_text()) if STATES.exists() else {}
    try:
        for is_shared, group in groupby(jobs, lambda job: job.is_shared):
            _run_group(list(group), side_by_side if is_shared else 1, states, deadline)
    finally:
        _hand_back(output)
    left = [job.name for job in jobs if job.name not in states]
    failed = [name for name, state in states.items() if state != "done"]
    print(
        f"Done: {len(states) - len(failed)} of {len(jobs)}. Failed: {', '.join(failed) or 'none'}."
    )
    print(f"Run this again, to go on with {left[0]}." if left else "No job is left.")
    return not left


def _run_group(jobs: list[Job], at_once: int, states: dict[str, str], deadline: float) -> None:
    running: dict[str, subprocess.Popen[bytes]] = {}
    try:
        while time.monotonic() < deadline and any(job.name not in states for job in jobs):
            for job in (job for job in jobs if job.name not in states):
                before = states.get(job.after) if job.after else "done"
                if job.name in running:
                    if (code := running[job.name].poll()) is not None:
                        del running[job.name]
                        _note(states, job.name, "failed" if code else "done")
                elif before and before != "done":
                    _note(states, job.name, "skipped")
                elif before and len(running) < at_once:
                    running[job.name] = _start(job)
            time.sleep(0.1)
    finally:
        for process in running.values():  # A training goes on from its last checkpoint.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _start(job: Job) -> "subprocess.Popen[bytes]":
    path = os.pathsep.join([str(PROJECT / "workflow_scripts"), os.environ.get("PYTHONPATH", "")])
    threads = {"OMP_NUM_THREADS": "1"} if job.is_shared else {}
    arguments = (each.replace("PROJECT/", f"{PROJECT}/", 1) for each in job.arguments)
    with (CHECKS / f"{job.name}.log").open("w") as log:
        return subprocess.Popen(
            [sys.executable, *arguments],
            env=os.environ | {"PYTHONPATH": path.rstrip(os.pathsep)} | threads,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _note(states: dict[str, str], name: str, state: str) -> None:
    states[name] = state
    STATES.write_text(json.dumps(states, indent=1))
    print(f"{name}: {state}", flush=True)
    if state == "failed":
        print((CHECKS / f"{name}.log").read_text(errors="replace")[-600:], flush=True)


def _hand_back(output: Path) -> None:
    """Leaves out the checkpoints, and so every model whose jobs have not all ended."""
    output.mkdir(parents=True, exist_ok=True)
    jobs = [Job(*job) for job in json.loads(JOBS.read_text())]
    states = json.loads(STATES.read_text()) if STATES.exists() else {}
    models: dict[str, list[str]] = {}
    for job in (job for job in jobs if job.is_shared):
        folder = next(
            a.partition("results/models/")[2][:16] for a in job.arguments if "results/models/" in a
        )
        models.setdefault(folder, []).append(job.name)
    whole = [folder for folder, names in models.items() if states.keys() >= set(names)]
    partial = {name for folder, names in models.items() if folder not in whole for name in names}
    kept = Path(f"{STATES}.kept")
    kept.write_text(
        json.dumps({n: state for n, state in states.items() if n not in partial}, indent=1)
    )
    with tarfile.open(output / "results.tar.gz", "w:gz") as archive:
        archive.add(kept, str(STATES))
        for path in filter(
            Path.exists,
            [CHECKS, Path("results/papers"), *(Path("results/models", f) for f in whole)],
        ):
            archive.add(
                path, filter=lambda member: None if ".pt" in Path(member.name).suffixes else member
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(dest="command", required=True)
    packing, running = commands.add_parser("pack"), commands.add_parser("run")
    for command in (packing, running):
        command.add_argument("folder", type=Path)
    packing.add_argument("--configfile", type=Path, nargs="+", default=[])
    packing.add_argument("--rehearse", action="store_true", help="with tiny models, for a CPU")
    running.add_argument("--seconds", type=float, required=True, help="stop the jobs after these")
    running.add_argument("--output", type=Path, required=True, help="where results.tar.gz goes")
    running.add_argument("--side-by-side", type=int, default=SIDE_BY_SIDE)
    options = parser.parse_args()
    if options.command == "pack":
        pack(options.folder, options.configfile, options.rehearse)
    else:
        run(options.folder, options.seconds, options.output, options.side_by_side)


if __name__ == "__main__":
    main()
