"""One process of a training: fairseq's loop, with its log and the cause of any failure recorded."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed.utils import call_main
from fairseq.logging.progress_bar import _tensorboard_writers
from fairseq_cli import train as fairseq_train

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.engine.curves import ProgressWriter
from nmt_repro.engine.splitting import is_out_of_memory
from nmt_repro.engine.trainer import CarefulTrainer
from nmt_repro.errors import UserError
from nmt_repro.jobs.machine import Placement
from nmt_repro.storage.records import Failure


def fairseq_config(arguments: list[str], recipe: Optimization) -> Any:
    args = options.parse_args_and_arch(options.get_training_parser(), arguments)
    args.bf16 = recipe.precision == "bf16"  # as an option, it would turn the TPU code on as well
    args.device_id = int(os.environ.get("LOCAL_RANK", 0))
    return convert_namespace_to_omegaconf(args)


def work(arguments: list[str], recipe: Optimization, placement: Placement, folder: Path) -> None:
    CarefulTrainer.install(placement.seconds_between_saves)
    try:
        with _logging_to(folder, recipe):
            logging.info("fairseq-train %s", " ".join(arguments))
            call_main(fairseq_config(arguments, recipe), fairseq_train.main)
    except Exception as error:
        failure = _diagnose(error, folder)
        if failure is None:
            raise
        try:
            failure.save(folder / paths.FAILURE)
        finally:  # a full disk may have no room for the record either
            raise UserError(failure.message) from None


def _diagnose(error: Exception, folder: Path) -> Failure | None:
    if isinstance(error, FloatingPointError) and "inconsistent between workers" in str(error):
        # A diverged model has the same gradients everywhere, so this is a card's or a link's fault.
        message = "The GPUs disagreed on the gradients, which points to a faulty card or network."
        return Failure(cause="GPUs disagreed", message=message, repeats=False)
    if isinstance(error, FloatingPointError):
        reason = str(error).partition("\n")[0]
        message = f"The training diverged ({reason}). A lower lr or a longer warm-up may help."
        return Failure(cause="diverged", message=message, repeats=True)
    if is_out_of_memory(error):
        message = "The training ran out of memory, and smaller batches do not help. It needs more."
        return Failure(cause="out of memory", message=message, repeats=True)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"The disk of {folder} is full. Make room, and the training resumes."
        return Failure(cause="disk full", message=message, repeats=False)
    return None


@contextmanager
def _logging_to(folder: Path, recipe: Optimization) -> Iterator[None]:
    """The model keeps a log of its own, because Snakemake deletes a rule's log at each attempt."""
    root = logging.getLogger()
    if os.environ.get("RANK", "0") != "0":
        yield
        return
    file = logging.FileHandler(folder / paths.TRAINING_LOG, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s | %(levelname)s | %(name)s | %(message)s"))
    handlers, level = root.handlers, root.level
    root.handlers = [file, ProgressWriter(recipe, folder / paths.PROGRESS)]
    root.setLevel(logging.INFO)
    try:
        yield
    finally:
        root.handlers = handlers
        root.setLevel(level)
        file.close()
        while _tensorboard_writers:  # fairseq keeps these open, for one training in each process
            _tensorboard_writers.popitem()[1].close()
