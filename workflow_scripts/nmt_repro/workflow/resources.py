"""What each job asks of the machine, in the form of Snakemake's `resources:`."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import COMET
from nmt_repro.errors import stopping_on_user_error
from nmt_repro.jobs.environment import fairseq_environment
from nmt_repro.jobs.gpus import SHARES_OF_A_GPU
from nmt_repro.jobs.interpreter import own_python
from nmt_repro.jobs.machine import Machine, Placement
from nmt_repro.planning.costs import CPU_FLOPS, TOKENS_PER_SENTENCE, Cost, corpus_tokens
from nmt_repro.planning.measurements import Measuring
from nmt_repro.planning.runs import External, Run
from nmt_repro.planning.texts import Corpus
from nmt_repro.workflow import slurm
from nmt_repro.workflow.inputs import produced
from nmt_repro.workflow.lookup import Lookup, Wildcards
from nmt_repro.workflow.paper_inputs import PaperInputs
from nmt_repro.workflow.text_inputs import TextInputs, comet_mark, tested_sets

SPARE_MINUTES = 15
LONGEST_MINUTES = 24 * 60  # where the profile sets no limit
PAIRS_PER_MINUTE = 30_000
PAIRS_PER_THREAD = 10_000  # fewer are not worth another process
CLUSTER_THREADS = 16
DECODED_TOKENS = 4096  # of a batch on a GPU
COMET_FLOP_PER_SENTENCE = 60e9  # three texts of 33 tokens, through 300 million weights


@dataclass(frozen=True)
class Need:
    placement: Placement
    minutes: float
    memory_mb: float
    threads: int | None = None  # by default, what the machine gives a model
    gpu_memory_mb: float | None = None  # for a job that may share its GPU


class Request:
    """The directives of one rule. `need` tells what a job of it should take on a first attempt."""

    def __init__(self, machine: Machine, need: Callable[[Wildcards], Need]) -> None:
        self.machine, self.need = machine, need

    def placement(self, wildcards: Wildcards) -> Placement:
        return self.need(wildcards).placement

    def threads(self, wildcards: Wildcards) -> int:
        need = self.need(wildcards)
        return need.threads or self.machine.threads(need.placement)

    @property
    def environment(self) -> str | Callable[[Wildcards], str]:
        return _environment(lambda wildcards: _engine(self.placement(wildcards)))

    @property
    def resources(self) -> dict[str, Callable[..., Any]]:
        def one(name: str) -> Callable[..., Any]:
            return lambda wildcards, attempt: allocate(self.machine, self.need(wildcards), attempt)[
                name
            ]

        return {name: one(name) for name in allocate(Machine(), Need(Placement(), 0, 0), 1)}


def _engine(placement: Placement) -> str:
    if own_python():
        return "analysis"  # which only starts it
    with stopping_on_user_error():
        return fairseq_environment(placement.gpu)


def _environment(name: Callable[[Wildcards], str]) -> str | Callable[[Wildcards], str]:
    """Returns the value of a rule's `conda:`."""
    # `--containerize` takes no function, and leaves out the script that installs CUDA's torch.
    if any(argument.startswith("--containerize") for argument in sys.argv):
        return str(paths.PROJECT / "envs" / "fairseq.yaml")
    return lambda wildcards: str(paths.PROJECT / "envs" / f"{name(wildcards)}.yaml")


def site_settings(machine: Machine, on_gpu: bool) -> dict[str, Any]:
    """The profile's settings for a job with or without a GPU, under Snakemake's names for them."""
    return {
        name: (on_gpu and getattr(machine, f"gpu_{name.removeprefix('slurm_')}"))
        or getattr(machine, name)
        for name in ("slurm_account", "slurm_partition", "qos", "constraint", "runtime")
    }


def allocate(machine: Machine, need: Need, attempt: int) -> dict[str, Any]:
    """Twice the expected time, doubled on each retry. Never more than the partition offers."""
    placement, retries = need.placement, min(attempt - 1, 20)
    sharers = machine.jobs_per_gpu(placement, need.gpu_memory_mb) if need.gpu_memory_mb else 1
    minutes = (2 * need.minutes * sharers + SPARE_MINUTES) * 2**retries
    gpus = placement.gpus_per_node
    on_cluster, spans_nodes = machine.is_cluster(), placement.nodes > 1
    kind = f"{machine.gpu_type}:" if machine.gpu_type else ""
    site = site_settings(machine, on_gpu=gpus > 0)
    offered = slurm.Limits()
    if machine.submits_jobs():
        offered = slurm.limits(site["slurm_partition"], machine.other_clusters)
    longest = min(site["runtime"] or LONGEST_MINUTES, offered.minutes or math.inf)
    return site | {
        "runtime": round(min(minutes, longest)),
        "mem_mb": round(min(need.memory_mb, offered.memory_mb or math.inf)),
        "gpu_shares": 0 if on_cluster else gpus * SHARES_OF_A_GPU // sharers,
        "jobs_per_gpu": sharers if on_cluster and sharers > 1 else None,
        "gres": f"gpu:{kind}{gpus}" if gpus and on_cluster else None,
        # `mpi` makes Snakemake leave srun to the job, which starts one torchrun on each node.
        "mpi": "srun" if spans_nodes else None,
        "nodes": placement.nodes if spans_nodes else None,
        "tasks": placement.nodes if spans_nodes else None,
        "tasks_per_gpu": 0,
    }


class Requests:
    """One Request for each kind of job that may go to a cluster."""

    def __init__(self, find: Lookup, papers: PaperInputs, machine: Machine) -> None:
        self.find, self.machine = find, machine
        self.training = Request(machine, self._training)
        self.selection = Request(machine, lambda w: self._decoding(find.model(w), passes=12))
        self.decoding = Request(machine, lambda w: self._decoding(find.model(w), passes=4))
        self.drafting = Request(machine, lambda w: self._drafting(find.model(w)))
        self.counting = Request(machine, lambda w: self._counting(find.model(w)))
        self.measurement = Request(machine, lambda w: self._measurement(papers.measuring(w)))
        self.benchmark = Request(machine, self._benchmark)
        self.preparation = Request(machine, lambda w: self._pass_over(find.prepared(w).corpus))
        self.subsetting = Request(machine, lambda w: self._pass_over(find.subset(w)))
        self.check = Request(machine, lambda w: self._pass_over(find.dataset(w).corpus, False))
        self.cpu_environment = _environment(lambda _: _engine(Placement()))
        self.comet = Request(machine, lambda w: self._comet(TextInputs(find).member(w)))
        self.named_environment = _environment(lambda w: w.environment)

    def to_fetch(self) -> list[str]:
        """All that the chosen studies need a network for: their downloads and environments."""
        plan, files, environments = self.find.plan, [], {"analysis"}
        with stopping_on_user_error():
            for name in plan.config.run:
                for study in plan.schedule(name).needed_studies:
                    files += produced(*plan.given_splits(study))
                    runs = [*plan.trainings(study), *plan.uncounted(study)]
                    if plan.uncounted(study):
                        environments.add(_engine(Placement()))
                    environments |= {_engine(self.machine.placement(r.wants_gpu)) for r in runs}
                    for data in (plan.data[name] for name in plan.config.studies[study].datasets):
                        if COMET in data.settings.metrics:
                            files.append(comet_mark(data))
                            environments.add(COMET)
        return [*files, *(paths.ENVIRONMENT_BUILT.format(environment=e) for e in environments)]

    def _training(self, wildcards: Wildcards) -> Need:
        run = self.find.model(wildcards)
        recipe, cost = run.training.recipe, Cost(run)
        placement = self.machine.placement(run.wants_gpu, recipe.batches_per_update)
        self.find.check_placement(run, placement)
        memory = cost.memory_mb(placement, recipe.batch_tokens)
        on_gpu = cost.gpu_memory_mb(recipe.batch_tokens)
        return Need(placement, cost.training_minutes(placement), memory, gpu_memory_mb=on_gpu)

    def _counting(self, run: Run) -> Need:
        """FLOPs are counted on the CPU, with a few sentences."""
        return Need(Placement(), 1, Cost(run).memory_mb(Placement(), batch_tokens=256), threads=1)

    def _benchmark(self, _: Wildcards) -> Need:
        """All cores of a small machine, as a user would give them to stock fairseq."""
        threads = 4 if self.machine.is_cluster() else min(self.machine.cores, 8)
        placement = self.machine.placement(True)
        if placement.gpu:  # twenty processes, each with CUDA's libraries
            return Need(placement, minutes=30, memory_mb=64_000, threads=max(threads, 4))
        return Need(placement, minutes=30, memory_mb=16_000, threads=threads)

    def _measurement(self, measuring: Measuring) -> Need:
        """It takes at most a few updates and a short decoding with each model."""
        costs, placement = (
            list(map(Cost, measuring.runs)),
            self.machine.placement(measuring.runs[0].wants_gpu),
        )
        tokens = costs[0].run.design.recipe.batch_tokens if placement.gpu else 1024
        memory = max(cost.memory_mb(placement, tokens) for cost in costs)
        return Need(
            placement, sum(1 + cost.timing_minutes(placement.gpu) for cost in costs), memory
        )

    def _decoding(self, run: Run, passes: int) -> Need:
        cost, placement = Cost(run), self.machine.placement(run.wants_gpu)
        memory = cost.memory_mb(placement, 2048)
        # On a workstation it would otherwise wait until all trainings have left a GPU.
        on_gpu = None if self.machine.is_cluster() else cost.gpu_memory_mb(DECODED_TOKENS)
        minutes = cost.decoding_minutes(placement.gpu, passes)
        return Need(placement, minutes, memory, gpu_memory_mb=on_gpu)

    def _comet(self, member: Run | External) -> Need:
        """Returns the needs of a model of XLM-R Large's size, on sets of 5,000 sentences."""
        selections = len(member.search.selections) if isinstance(member, Run) else 1
        threads = 8 if self.machine.is_cluster() else min(self.machine.cores, 8)
        operations = 5000 * len(tested_sets(member)) * selections * COMET_FLOP_PER_SENTENCE
        return Need(Placement(), operations / (threads * CPU_FLOPS) / 60, 12_000, threads)

    def _drafting(self, run: Run) -> Need:
        need = self._decoding(run, passes=1)
        return replace(need, minutes=Cost(run).drafting_minutes(need.placement.gpu))

    def _pass_over(self, corpus: Corpus, is_parallel: bool = True) -> Need:
        """The text is streamed, so memory goes to the counts of its words alone."""
        pairs = (corpus_tokens(corpus) or 10**9) / TOKENS_PER_SENTENCE
        cores = CLUSTER_THREADS if self.machine.is_cluster() else self.machine.cores
        threads = min(cores, 1 + int(pairs / PAIRS_PER_THREAD)) if is_parallel else 1
        memory = 2000 + 5 * pairs**0.5 + 250 * threads
        return Need(Placement(), pairs / PAIRS_PER_MINUTE, memory, threads)
