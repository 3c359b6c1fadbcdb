"""What jobs ask for, how often they are tried, and what `plan` says of them."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import OWN_CORPUS, config_of, runs_of, write_corpus
from nmt_repro.cli.overview import print_plan
from nmt_repro.errors import UserError
from nmt_repro.jobs.machine import Machine, Placement
from nmt_repro.planning.costs import Cost
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import Failure, Progress
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow import slurm
from nmt_repro.workflow.lookup import PREFERRED, Lookup
from nmt_repro.workflow.preflight import check_placement
from nmt_repro.workflow.resources import Need, allocate
from nmt_repro.workflow.retries import Retries


def cluster(**settings):
    return Machine(is_cluster=lambda: True, **settings)


@pytest.mark.parametrize(
    ("offered", "batches", "used"),
    [
        ((1, 8), 16, (1, 8)),
        ((1, 8), 4, (1, 4)),
        ((1, 8), 6, (1, 6)),
        ((4, 4), 8, (2, 4)),
        ((2, 4), 1, (1, 1)),
    ],
)
def test_as_many_gpus_as_share_an_update_evenly(offered, batches, used):
    placement = cluster(nodes_per_training=offered[0], gpus_per_node=offered[1]).placement(
        True, batches
    )
    assert (placement.gpu, placement.nodes, placement.processes_per_node) == (True, *used)


@pytest.mark.parametrize(
    ("cards", "setting", "wanted", "gpu"),
    [
        ([], None, True, False),
        (["0"], None, True, True),
        (["0"], 0, True, False),
        (["0"], 1, False, False),
    ],
)
def test_a_workstation_uses_a_gpu_if_there_is_one(monkeypatch, cards, setting, wanted, gpu):
    monkeypatch.setattr("nmt_repro.jobs.machine.visible_gpus", lambda: cards)
    assert Machine(gpus_per_node=setting).placement(wanted).gpu == gpu


def test_gpu_jobs_alone_go_to_the_gpu_partition():
    machine = cluster(gpu_type="a100", gpu_partition="gpu", slurm_partition="cpu")
    wide = allocate(machine, Need(Placement(gpu=True, nodes=2, processes_per_node=4), 1, 1), 1)
    assert [wide[k] for k in ("gres", "slurm_partition", "nodes", "tasks")] == [
        "gpu:a100:4",
        "gpu",
        2,
        2,
    ]
    small = allocate(machine, Need(Placement(), 1, 1), 1)
    assert [small[k] for k in ("gres", "slurm_partition", "nodes", "mpi")] == [
        None,
        "cpu",
        None,
        None,
    ]


def test_gpu_jobs_may_have_rules_of_their_own():
    shared = dict(slurm_account="lab", qos="normal", constraint="ib", runtime=60)
    machine = cluster(**shared, gpu_account="lab-gpu", gpu_qos="long", gpu_runtime=600)
    on_cpu, on_gpu = (allocate(machine, Need(Placement(gpu=g), 999, 1), 1) for g in (False, True))
    assert [on_cpu[key] for key in shared] == ["lab", "normal", "ib", 60]
    assert [on_gpu[key] for key in shared] == ["lab-gpu", "long", "ib", 600]


def test_no_request_passes_what_the_partition_offers(monkeypatch):
    monkeypatch.setattr(slurm, "limits", lambda *_: slurm.Limits(memory_mb=32_000, minutes=720))
    asked = allocate(cluster(submits_jobs=lambda: True), Need(Placement(), 9999, 96_000), 1)
    assert (asked["mem_mb"], asked["runtime"]) == (32_000, 720)


def test_time_grows_on_a_retry_within_its_limit_and_memory_does_not():
    machine, need = cluster(runtime=240), Need(Placement(), minutes=30, memory_mb=1000)
    asked = [allocate(machine, need, attempt) for attempt in (1, 2, 3, 5000)]
    assert [(each["runtime"], each["mem_mb"]) for each in asked] == [
        *[(75, 1000), (150, 1000), (240, 1000), (240, 1000)]
    ]
    assert cluster(runtime=5).placement(True).seconds_between_saves == 60


IWSLT = """
datasets: {own: {extends: own, bpe_merges: 7740}}
recipes: {big: {ffn_width: 1024, heads: 4, share_embeddings: decoder, max_epochs: 50}}
studies: {mine: {extends: mine, recipe: big}}
"""


def test_estimates_follow_the_recipe_and_the_data():
    write_corpus()
    small = {name: Cost(run) for name, run in runs_of(OWN_CORPUS, IWSLT).items()}
    # fairseq's transformer_iwslt_de_en, with vocabularies of 8,848 and 6,632.
    assert small["transformer"].parameters == pytest.approx(39_469_056, rel=0.005)
    hours = small["transformer"].training_hours(gpu=True)
    assert 1.4 < small["funmt"].training_hours(gpu=True) / hours < 1.8
    write_corpus(train=3000)
    large = Cost(runs_of(OWN_CORPUS, IWSLT)["transformer"])
    assert large.training_hours(gpu=True) / hours == pytest.approx(10, rel=0.1)


def test_a_small_model_on_a_gpu_is_estimated_by_its_batches():
    write_corpus()
    small = "recipes: {big: {extends: tiny, max_tokens: 4096}}\n" + IWSLT.splitlines()[-1]
    cost = Cost(runs_of(OWN_CORPUS, small)["transformer"])
    assert cost.training_hours(gpu=True) == pytest.approx(6000 * 2 * 0.05 / 3600)


def test_a_gpu_recipe_on_the_cpu_is_announced_and_fp16_refused():
    write_corpus()
    [warning] = check_placement(runs_of(OWN_CORPUS, IWSLT)["funmt"], Placement())
    assert "asks for a GPU, but none is on offer" in warning
    half = runs_of(OWN_CORPUS, IWSLT.replace("heads: 4", "precision: fp16"))["funmt"]
    with pytest.raises(UserError, match="needs a GPU"):
        list(check_placement(half, Placement()))


def attempts_until_it_is_given_up(saving_attempts, retries, failure=None):
    """As Snakemake's scheduler: it retries while restart_times > attempt - 1."""
    policy, folder = Retries(), ModelState("f").folder
    folder.mkdir(parents=True)
    if failure:
        failure.save(folder / "failure.json")
    for attempt in range(1, 100):
        if attempt in saving_attempts:
            (folder / "checkpoint_last.pt").touch()
            os.utime(folder / "checkpoint_last.pt", (attempt, attempt))
        if not policy.allowed("f", attempt, retries) > attempt - 1:
            return attempt


@pytest.mark.parametrize(
    ("saving", "retries", "failure", "attempts"),
    [
        ((), 3, None, 4),
        (range(1, 11), 3, None, 14),
        ((3, 7), 3, None, 11),
        (range(1, 11), 0, None, 1),
        (range(1, 11), 3, Failure(cause="diverged", message="", repeats=True), 1),
        ((), 3, Failure(cause="disk full", message="", repeats=False), 4),
    ],
)
def test_retries_count_attempts_without_progress(saving, retries, failure, attempts):
    assert attempts_until_it_is_given_up(saving, retries, failure) == attempts


def test_plan_lists_states_costs_and_missing_data(capsys):
    plan = Plan(config_of(OWN_CORPUS, "run: [mine, multi30k, demo]"))
    firsts = {r.system: r.training for r in plan.runs("multi30k") if r.training.seed == 1}
    funmt, aapa = (ModelState(firsts[name].fingerprint).folder for name in ("funmt", "aapa2"))
    Failure(cause="diverged", message="", repeats=True).save(funmt / "failure.json")
    Progress(done=0.5, seconds_left=None, nll_loss=1).save(aapa / "progress.json")
    before = set(Path().rglob("*"))
    print_plan(plan)
    text = "\n".join(" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
    for expected in [
        "own/smoke/funmt/seed1 not run: no data",
        "You must supply: train.de",
        "multi30k/cpu/transformer/seed1 not run 0.24 CPU assumed 88.3 MB",
        "multi30k/cpu/funmt/seed1 failed: diverged",
        "multi30k/cpu/aapa2/seed1 stopped, 50% 0.12 CPU",
        "/task1/raw/train.de.gz",
        "demo/demo/funmt-lambda_r-0.5/seed1 as demo/demo/funmt/seed1",
        "GFLOP/s",
    ]:
        assert expected in text
    assert set(Path().rglob("*")) == before


def test_a_cluster_job_finds_the_run_that_its_driver_meant(monkeypatch):
    """Two recipes that differ only in their device share their fingerprints."""
    monkeypatch.setenv(PREFERRED, "")
    plan = Plan(
        config_of(
            "recipes: {fast: {extends: cpu, gpu: true}}\n"
            "studies: {mine: {extends: multi30k, recipe: fast}}"
        )
    )
    driver = Lookup(plan, warn=print)
    run = driver.run(SimpleNamespace(**plan.runs("mine")[0].names))
    job = Lookup(plan, warn=print)
    assert job.model(run.hashes).label == driver.model(run.hashes).label == run.label
