"""What the benchmark's rule asks of the plan."""

import os
import sys
from typing import Any

from nmt_repro import paths
from nmt_repro.config.schema import Config, Recipe, System
from nmt_repro.jobs.training import Training
from nmt_repro.planning.datasets import Data
from nmt_repro.planning.runs import Run
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.inputs import Inputs, produced
from nmt_repro.workflow.lookup import Lookup

STUDY = "benchmark_models"
DECODED = ("transformer", "funmt")
TIMED = {  # the recipe, system and precision of each row
    "train_small": ("cpu", "transformer", "fp32"),
    "funmt_small": ("cpu", "funmt", "fp32"),
    "train_small_mixed": ("cpu", "transformer", "mixed"),
    "funmt_small_mixed": ("cpu", "funmt", "mixed"),
    "train_iwslt": ("fairseq_iwslt14", "transformer", "fp32"),
    "branches": ("parallel_iwslt16", "aapa5", "fp32"),
}
TIMED_ON_A_GPU = {
    "funmt_iwslt": ("fairseq_iwslt14", "funmt", "fp32"),
    "train_iwslt_mixed": ("fairseq_iwslt14", "transformer", "mixed"),
    "funmt_iwslt_mixed": ("fairseq_iwslt14", "funmt", "mixed"),
    "train_iwslt_fp16": ("fairseq_iwslt14", "transformer", "fp16"),
    "funmt_iwslt_fp16": ("fairseq_iwslt14", "funmt", "fp16"),
    "train_big_fp16": ("funmt_wmt14_big", "transformer", "fp16"),
    "funmt_big_fp16": ("funmt_wmt14_big", "funmt", "fp16"),
    "branches_fp16": ("parallel_iwslt16", "aapa5", "fp16"),
}


def benchmark_runs(find: Lookup) -> list[Run]:
    Inputs(find).study_targets(STUDY)  # stops if the user's entries have made it unusable
    first = {run.system: run for run in reversed(list(find.plan.runs(STUDY)))}
    if not first.keys() >= set(DECODED):
        sys.exit(f"Error: studies.{STUDY}: the benchmark needs {' and '.join(DECODED)}.")
    runs = [find.check(first[system]) for system in DECODED]
    if ModelState(runs[0].training.fingerprint).pruned:
        sys.exit(f"Error: {runs[0].label} was pruned. Timing its selection needs a `retrain`.")
    return runs


def benchmark_inputs(find: Lookup) -> list[str]:
    runs = benchmark_runs(find)
    models = [paths.TRAINING.format(**run.hashes) for run in runs]
    return [
        *models,
        paths.BINARY.format(prepared=runs[0].data.prepared),
        *produced(runs[0].data.valid),
    ]


def timed_trainings(config: Config, data: Data, gpu: bool) -> dict[str, Training]:
    def training(recipe: Recipe, system: System, precision: str) -> Training:
        if system.reverse_decoder:
            system = system.part(System, agreement_start_fraction=0)
        one_batch = recipe.part(Recipe, tokens_per_update=recipe.batch_tokens, precision=precision)
        return Training.resolve("", data.preparation, one_batch, system, seed=1)

    return {
        name: training(config.recipes[recipe], config.systems[system], precision)
        for name, (recipe, system, precision) in (TIMED | (TIMED_ON_A_GPU if gpu else {})).items()
    }


def benchmark_arguments(find: Lookup, gpu: bool) -> dict[str, Any]:
    runs = benchmark_runs(find)
    data = runs[0].data
    return dict(
        trainings=timed_trainings(find.plan.config, data, gpu),
        gpu=gpu,
        eole="" if gpu else os.environ.get("NMT_REPRO_EOLE", ""),
        members=[run.member for run in runs],
        valid=data.valid.text,
        binary=paths.BINARY.format(prepared=data.prepared),
    )
