"""Takes a run through the rules' steps, in this process."""

from pathlib import Path

from nmt_repro import paths
from nmt_repro.corpus.binarize import binarize
from nmt_repro.corpus.grammar import generate
from nmt_repro.corpus.prepare import prepare
from nmt_repro.corpus.subset import take_subset
from nmt_repro.engine.drafts import draft
from nmt_repro.engine.train import train
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.borrowed import BorrowedCorpus


def make_texts(corpus):
    if isinstance(corpus, BorrowedCorpus):
        make_texts(corpus.trained)
        make_texts(corpus.tested)
    for split in ("train", *corpus.sets) if corpus.generation else ():
        generate(corpus.generation, split, corpus.train.produced[0].parent)
    if corpus.is_subset:
        record = Path(paths.SUBSET_RECORD.format(subset=corpus.subset_id))
        avoided = [split.text for split in corpus.avoided]
        take_subset(corpus.subsetting, corpus.given_train.text, avoided, 1, record)


def prepare_data(data):
    """The folders of its subwords and of its binary files."""
    subwords = Path(paths.SUBWORDS.format(prepared=data.prepared))
    binary = Path(paths.BINARY.format(prepared=data.prepared))
    if not binary.exists():
        make_texts(data.corpus)
        inherited = data.parent and prepare_data(data.parent)[0]
        prepare(data.preparation, data.train.text, data.valid.text, 1, subwords, inherited)
        binarize(subwords, 1, binary)
    return subwords, binary


def train_run(run):
    """After its drafters and its parent. Returns the path of the training's record."""
    subwords, binary = prepare_data(run.training_data)
    if run.parent:
        train_run(run.parent)
    drafts = list(map(Path, run.drafts))
    for drafter, output in zip(run.drafters, drafts, strict=True):
        draft(train_run(drafter), binary, False, output, run.design.method.draft_ratio)
    record = Path(paths.TRAINING.format(**run.hashes))
    if not record.exists():
        tensorboard = Path(paths.TENSORBOARD.format(**run.names, **run.hashes))
        valid_set = run.data.valid.identity
        train(run.training, Placement(), valid_set, subwords, binary, drafts, tensorboard, record)
    return record
