"""Studies on a real one-node Slurm with a university's rules: accounting, a required account, two
submitted jobs at most, a 32 GB node, a GPU type with a hyphen, and pre-emption by cancelling.
Its `sbatch` prints a notice with numbers in it.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from helpers import (
    OWN_CORPUS,
    copy_of_project,
    read_csv,
    reproduce,
    runs_of,
    stamps,
    wait_for,
    write_corpus,
)
from nmt_repro.paths import PROJECT
from nmt_repro.workflow import slurm
from trainings import assert_same_weights

pytestmark = pytest.mark.slow

CONFIG = OWN_CORPUS.replace("[transformer, funmt]", "[funmt]").replace("train.de", "my text.de") + (
    "recipes:\n  smoke: {extends: smoke, max_updates: 600, dropout: 0.1}\n"
)
RUN = "own/smoke/funmt/seed1"
SITE = {"slurm_account": "mt", "slurm_partition": "cpu", "gpu_partition": "gpu"}
SBATCH = """#!/bin/sh
echo "$*" >> {state}/sbatch.log
printf 'You are submitting from login2.\\nUnits left in project 4711:\\n4800\\n'
/usr/bin/sbatch "$@" && echo "Thank you. Maintenance is on 3 May."
"""


@pytest.fixture(scope="module", autouse=True)
def site():
    """Starts a private cluster with a script that takes `start-site`, `env` and `stop`."""
    script = Path(os.environ.get("NMT_REPRO_SLURM", PROJECT.parent / "shared/tools/local-slurm"))
    if not script.exists() or not Path("/usr/sbin/slurmctld").exists():
        pytest.skip("needs Slurm, and a script that starts a private cluster: set NMT_REPRO_SLURM")
    with (
        tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as state,
        pytest.MonkeyPatch.context() as patch,
    ):
        Path(state).chmod(0o755)  # munge insists
        subprocess.run([script, "start-site", state], check=True)
        try:
            read = f'eval "$("$0" env {state})"; echo "$SLURM_CONF"; echo "$PATH"'
            values = subprocess.check_output(["bash", "-c", read, script], text=True).splitlines()
            for name, value in zip(("SLURM_CONF", "PATH"), values, strict=True):
                patch.setenv(name, value)
            patch.setenv("BASH_FUNC_conda%%", "() { echo the conda of the site >&2; exit 1; }")
            write_program(Path(state, "bin/sbatch"), SBATCH.format(state=state))
            yield Path(state)
        finally:
            # It gives up if a daemon's pid file vanishes while it looks, and a next call goes on.
            assert any(subprocess.call([script, "stop", state]) == 0 for _ in range(4))


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def ask(*command):
    return subprocess.check_output(command, text=True).split()


def jobs(name, states="all", field="%i"):
    return ask("squeue", "--noheader", f"--name={name}", f"--states={states}", f"--format={field}")


def has_begun(job):
    """Slurm calls a job running before its script starts. STOP at that time drains the node."""
    search = f"grep -qsxz SLURM_JOB_ID={job} /proc/[0-9]*/environ"
    return subprocess.call(["bash", "-c", search]) == 0


def write_profile(folder, **settings):
    """The shipped profile, with these filled in."""
    lines = "".join(f"  {key}: {value}\n" for key, value in settings.items())
    text = (PROJECT / "slurm/config.yaml").read_text()
    for key in settings:
        text = re.sub(rf"(?m)^  {key}:.*\n", "", text)
    (folder / "slurm").mkdir(exist_ok=True)
    (folder / "slurm/config.yaml").write_text(text.replace("resources:\n", f"resources:\n{lines}"))


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def driving(project, log):
    # One thread, as in the unbroken run: sums in another order would round differently.
    command = ["snakemake", "--profile", "slurm", "--max-threads=1", "--configfile", "mine.yaml"]
    try:
        with log.open("a") as file, running(command, cwd=project, stdout=file, stderr=file) as job:
            yield job
    finally:
        print(log.read_text())


def test_a_study_survives_scancel_preemption_a_killed_driver_and_a_time_limit(
    tmp_path, monkeypatch
):
    project, log = copy_of_project(tmp_path / "ann's runs"), tmp_path / "driver.log"
    write_corpus(project)
    # To the driver, this is another cluster than its own: `squeue` lists its jobs only if asked to.
    write_profile(project, **SITE, clusters="local")
    squeue = 'case "$*" in *--clusters=local* | *--name=*) exec /usr/bin/squeue "$@" ;; esac'
    write_program(tmp_path / "bin/squeue", f"#!/bin/sh\n{squeue}\n")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    (project / "train.de").rename(project / "my text.de")
    (project / "mine.yaml").write_text(CONFIG)
    training = "own/funmt/seed1:train"

    def job_past(update, attempt):
        """The running job's id, once that attempt of the training has saved that update."""
        for model in project.glob("results/models/*"):
            saves = re.findall(r"checkpoint_\d+_(\d+)\.pt", " ".join(map(str, model.iterdir())))
            if any(int(each) >= update for each in saves):
                attempts = json.loads((model / "attempts.json").read_text())["attempts"]
                if len(attempts) == attempt:
                    return jobs(training, "running")

    def status():
        return " ".join(reproduce(project, "status", project=project).split())

    with driving(project, log) as driver:
        ask("scancel", *wait_for(lambda: job_past(20, 1), driver))  # before agreement starts
        wait_for(lambda: job_past(120, 2), driver)
        ask("sbatch", "-A", "urgent", "-p", "urgent", "--exclusive", "--wrap", "true")
        [job] = wait_for(lambda: job_past(240, 3), driver)
        # Slurm looks at time limits twice a minute. Until it does, the job must not finish.
        ask("scancel", "--signal=STOP", job)
        before = stamps(project)
        assert re.search(rf"{RUN} running \d+ of 600 [\d:]* ?{job} The driver is process", status())
        assert "num_updates" in reproduce(project, "logs", RUN, project=project)
        assert stamps(project).keys() - before.keys() <= set(project.rglob("*.pyc"))

    with driving(project, log) as driver:  # the same command, with no --unlock
        wait_for(lambda: f"goes on as Slurm job {job}" in log.read_text(), driver)
        ask("scontrol", "update", f"JobId={job}", "EndTime=now+2")
        assert driver.wait(timeout=600) == 0

    assert sorted(jobs(training, field="%T")) == ["CANCELLED", "COMPLETED", "PREEMPTED", "TIMEOUT"]
    assert len(set(jobs(training, field="%m"))) == 1  # none of these is a lack of memory
    assert len(jobs("own:prepare")) == len(jobs("own/funmt/seed1:decode")) == 1
    assert f"Report: {project}/results/studies/mine/report.html" in log.read_text()
    assert f"{RUN} finished 600 No driver is running" in status()
    assert "done training" in reproduce(project, "logs", RUN, project=project)
    record = project / f"results/runs/{RUN}/run.json"
    assert json.loads(record.read_text())["restarts"] == 3

    scores = read_csv(project / "results/studies/mine/scores.csv")
    for target in (["retrain", record.parent], ["--max-threads=1"]):
        reproduce(project, *target, "--configfile", "mine.yaml", project=project)
    [model], [interrupted] = (project.glob(f"results/{name}/*") for name in ("models", "retired"))
    assert_same_weights(model, interrupted)
    assert read_csv(project / "results/studies/mine/scores.csv") == scores


def test_a_driver_that_is_a_job_renews_itself_and_waits_for_room_in_the_queue(tmp_path):
    write_corpus()
    write_profile(tmp_path, **SITE)
    Path("mine.yaml").write_text(OWN_CORPUS.replace("transformer, funmt", "async_bidirectional"))
    record = Path("results/runs/own/smoke/async_bidirectional/seed1/run.json")
    command = [record, "--profile", "slurm", "--submit", "--configfile", "mine.yaml"]
    [driver] = re.findall(r"Slurm job (\d+)", reproduce(tmp_path, *command))
    assert f"{driver} drives this folder already" in reproduce(tmp_path, *command, succeeds=False)

    training = "own/async_bidirectional/seed1:train"
    with running([PROJECT / "reproduce", "status", "--watch"]) as watch:
        wait_for(lambda: jobs("own/right_to_left/seed1:train", "running"), watch)
        ask("scancel", "--batch", "--signal=USR1", driver)  # as Slurm does before the time limit
        # This cluster checks no memory, so the test writes what a real one would.
        [job] = wait_for(lambda: jobs(training, "running"), watch)
        wait_for(lambda: has_begun(job), watch)
        [log] = Path(".snakemake/slurm_logs").rglob(f"{job}.log")
        ask("scancel", "--signal=STOP", "--full", job)
        with log.open("a") as file:
            print(" " * 10_000, f"Detected 1 oom-kill event(s) in StepId={job}.0.", file=file)
        ask("scancel", job)
        assert watch.wait(timeout=600) == 0
    first, second = sorted(int(each.rstrip("M")) for each in jobs(training, field="%m"))
    assert second == round(1.5 * first)
    log = Path("results/logs/driver.log").read_text()
    assert jobs("nmt-repro:driver", field="%T") == ["COMPLETED"], log
    assert "Restarts=1" in ask("scontrol", "show", "job", driver)
    assert "AssocMaxSubmitJobLimit" in log
    assert len(jobs("own/right_to_left/seed1:write", "completed")) == 1
    assert json.loads(record.read_text())["earlier_seconds"] > 0


# A site's Python that notes each training's process, and takes the CPU for the fake GPU.
SITE_PYTHON = f"""#!/usr/bin/env bash
if [[ $* =~ --output.results/models/([0-9a-f]+) ]]; then
    echo "$$ $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES" >> "${{BASH_REMATCH[1]}}.starts"
fi
OMP_NUM_THREADS=1 exec {sys.executable} "${{@//'"gpu":true'/'"gpu":false'}}"
"""


def test_one_of_two_trainings_on_a_card_dies_and_resumes_while_the_other_goes_on(monkeypatch):
    write_corpus()
    write_profile(Path(), **SITE, trainings_per_gpu=2)
    (python := Path("python").absolute()).write_text(SITE_PYTHON)
    python.chmod(0o755)
    recipe = "recipes: {smoke: {extends: smoke, gpu: true, max_updates: 100, save_every: 20}}"
    dying, other = (run.model for run in runs_of(OWN_CORPUS + recipe).values())
    reproduce(Path(), "results/data/own/stats.json", "--configfile", "mine.yaml")
    monkeypatch.setenv("NMT_REPRO_PYTHON", str(python))

    def starts(model):
        return [
            line.split() for line in Path(f"{model.fingerprint}.starts").read_text().splitlines()
        ]

    options = ["--profile", "slurm", "--configfile", "mine.yaml"]
    with running([PROJECT / "reproduce", dying.record, other.record, *options]) as driver:
        wait_for(lambda: other.last_save or dying.last_save, driver)
        [(process, job, card)], [(doomed, *place)] = starts(other), starts(dying)
        assert place == [job, card]
        os.kill(int(process), signal.SIGSTOP)  # or it would finish first
        wait_for(lambda: dying.last_save, driver)
        os.kill(int(doomed), signal.SIGKILL)
        wait_for(lambda: dying.finished, driver)
        assert slurm.states([job]) == {job: "RUNNING"}
        os.kill(int(process), signal.SIGCONT)
        assert driver.wait(timeout=300) == 0
    assert (dying.facts.restarts, other.facts.restarts) == (1, 0)
    assert "Loaded checkpoint" in (dying.folder / "train.log").read_text()
    assert dying.facts.interpreter == str(python)


OWN_RULE = """
rule waiting:
    output: "waited.txt"
    shell: "[ -e begun ] || {{ touch begun; sleep 100; }}; touch {output}"
"""


def test_a_job_waits_for_a_drained_node_and_avoids_a_failed_one(tmp_path, site):
    def set_node(state):
        """A node that is down may come back by itself, and `resume` then fails."""
        command = ["scontrol", "update", "NodeName=localhost", f"State={state}", "Reason=test"]
        subprocess.run(command, check=state != "resume")

    project = copy_of_project(tmp_path / "project")
    (project / "Snakefile").write_text((project / "Snakefile").read_text() + OWN_RULE)
    (project / "tokenize.py").write_text("raise SystemExit('a script of the user')")
    write_profile(project, **SITE, mem_mb=500)
    profile = project / "slurm/config.yaml"
    profile.write_text(profile.read_text().replace("slurm-requeue", "slurm-no-requeue"))
    command = [project / "reproduce", "waited.txt", "--profile=slurm", "--slurm-jobname-prefix=ann"]
    name = "ann_waiting"
    set_node("drain")
    try:
        with running(command, cwd=project) as driver:
            wait_for(lambda: jobs(name, "pending"), driver)
            set_node("resume")
            wait_for((project / "begun").exists, driver)
            set_node("down")
            wait_for(lambda: jobs(name)[1:], driver)  # there is no other node
            set_node("resume")
            assert driver.wait(timeout=200) == 0
    finally:
        set_node("resume")
        # A real node's failure ends its processes. Here, those of the failed job may live on.
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() == project:
                    os.kill(int(process.name), signal.SIGKILL)
    # Slurm lists as FAILED the submission that it refused for excluding the only node.
    assert sorted(jobs(name, field="%T")) == ["COMPLETED", "FAILED", "NODE_FAIL"]
    assert re.search(f"{name} .* --exclude=localhost /dev/stdin", (site / "sbatch.log").read_text())


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--slurm-exclude-failed-nodes=localhost", "=localhost leaves them no node"),
        ("--slurm-no-account", "AssocMaxSubmitJobLimit"),
        ("--slurm-array-jobs=all", "--slurm-array-jobs would have no effect"),
    ],
)
def test_an_option_of_the_plugin_acts_or_is_refused(option, message):
    write_profile(Path(), **SITE)
    assert message in reproduce(Path(), "--profile=slurm", option, succeeds=False)


def test_the_shipped_profile_is_refused_with_slurms_reason_and_the_key(tmp_path):
    printed = reproduce(tmp_path, "--profile", "slurm", succeeds=False)
    assert "AssocMaxSubmitJobLimit" in printed and "Set `slurm_account`" in printed
    assert not list(tmp_path.glob("results/*"))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"gpu_type": "a100"}, "Set `gpu_type`"),
        ({"gpu_type": "v100-32", "gpus_per_node": 4}, "Set `gpus_per_node`"),
        ({"gpu_constraint": "nvlink"}, "`gpu_constraint`) in your profile"),
        ({"gpu_account": "other"}, "Invalid account"),
        ({"slurm_partition": "short"}, "Set `slurm_partition`"),
    ],
)
def test_a_refusal_of_a_later_job_comes_before_the_first_and_names_the_key(settings, advice):
    write_profile(Path(), **SITE | settings)
    Path("mine.yaml").write_text(
        "recipes: {demo: {extends: demo, gpu: true, tokens_per_update: 2048, max_tokens: 512}}"
    )
    options = ["--profile=slurm", "--workflow-profile=none"]  # so that it builds no environment
    assert advice in reproduce(Path(), *options, "--configfile", "mine.yaml", succeeds=False)


def test_a_job_that_ends_while_it_is_signalled_counts_as_ended():
    """`squeue` goes on calling about a quarter of these STOPPED."""
    with running(["sleep", "120"]) as timer:
        for _ in range(8):
            job = slurm.submit("sbatch -A mt -J late", "#!/bin/sh\nsleep 100").id
            wait_for(lambda job=job: has_begun(job), timer)
            ask("bash", "-c", f"scancel --signal=STOP --full {job}; scancel {job}")
            wait_for(lambda job=job: slurm.states([job]) == {job: "CANCELLED"}, timer)


def test_a_partitions_limits_are_read():
    ask("scontrol", "update", "PartitionName=gpu", "MaxTime=1-02:30:00", "MaxMemPerNode=20000")
    assert slurm.limits("gpu") == (20_000, 1590)
    assert slurm.limits(None) == slurm.limits("cpu,gpu") == (32_000, None)
