"""Takes a run on a generated corpus through the rules' steps, in this process."""

from pathlib import Path

from nmt_repro import paths
from nmt_repro.corpus.binarize import binarize
from nmt_repro.corpus.grammar import generate
from nmt_repro.corpus.prepare import prepare
from nmt_repro.engine.drafts import draft
from nmt_repro.engine.train import train
from nmt_repro.jobs.machine import Placement


def prepare_data(data):
    """The folders of its subwords and of its binary files."""
    subwords = Path(paths.SUBWORDS.format(prepared=data.prepared))
    binary = Path(paths.BINARY.format(prepared=data.prepared))
    if not binary.exists():
        for split in ("train", *data.corpus.sets):
            generate(data.corpus.generation, split, data.train.produced[0].parent)
        prepare(data.preparation, data.train.text, data.valid.text, 1, subwords)
        binarize(subwords, 1, binary)
    return subwords, binary


def train_run(run):
    """After its drafters. Returns the path of the training's record."""
    subwords, binary = prepare_data(run.data)
    drafts = list(map(Path, run.drafts))
    for drafter, output in zip(run.drafters, drafts, strict=True):
        draft(train_run(drafter), binary, False, output)
    record = Path(paths.TRAINING.format(**run.hashes))
    if not record.exists():
        tensorboard = Path(paths.TENSORBOARD.format(**run.names, **run.hashes))
        valid_set = run.data.valid.identity
        train(run.training, Placement(), valid_set, subwords, binary, drafts, tensorboard, record)
    return record
