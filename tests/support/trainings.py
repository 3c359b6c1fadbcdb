"""Tiny trainings through the engine, on real fairseq, without Snakemake."""

from dataclasses import dataclass
from pathlib import Path

import torch

from helpers import write_corpus
from nmt_repro.config.corpora import Preparation
from nmt_repro.config.schema import Recipe, System
from nmt_repro.corpus.binarize import binarize
from nmt_repro.corpus.prepare import prepare
from nmt_repro.engine import checkpoints
from nmt_repro.engine.train import train
from nmt_repro.engine.updates import TunedTrainer
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.text.reading.bitext import Bitext

RECIPE = dict(width=16, ffn_width=16, heads=2, encoder_layers=1, decoder_layers=2, lr=0.01)
RECIPE |= dict(warmup_updates=2, tokens_per_update=256, normalize_before=True)
PREPARATION = Preparation(languages=("de", "en"), max_length=100)
FUNMT = dict(reverse_decoder=True)


@dataclass
class Data:
    folder: Path

    def files(self, name):
        return [self.folder / f"{name}.{language}" for language in ("de", "en")]

    def text(self, name):
        return Bitext.of_lines(*self.files(name))

    def arguments(self, name, system=None, placement=None, **recipe):
        settings = (Recipe(**RECIPE | recipe), System(**system or {}))
        return dict(
            training=Training.resolve("data", PREPARATION, *settings, seed=1),
            placement=Placement(**placement or {}),
            valid_set="valid",
            subwords=self.folder / "subwords",
            binary=self.folder / "binary",
            drafts=[],
            tensorboard=Path(name, "tensorboard").absolute(),
            output=Path(name, "training.json"),
        )

    def train(self, name, *arguments, **options):
        train(**self.arguments(name, *arguments, **options))
        return TrainingRecord.load(Path(name, "training.json"))


def prepared(folder, pairs=42):
    """The default makes four batches of 256 tokens."""
    data = Data(folder)
    write_corpus(folder, train=pairs)
    prepare(PREPARATION, data.text("train"), data.text("valid"), 1, folder / "subwords")
    binarize(folder / "subwords", 1, folder / "binary")
    return data


def saved(folder):
    return [path.name for path in checkpoints.saved_checkpoints(Path(folder))]


def weights(folder):
    state = checkpoints.load(Path(folder, "checkpoint_last.pt"))["model"]
    return {name: each for name, each in state.items() if not name.endswith("_float_tensor")}


def assert_same_weights(one, other):
    torch.testing.assert_close(weights(one), weights(other), rtol=0, atol=0)


def before_update(monkeypatch, done, action):
    """Calls `action(trainer)` once, when `done` updates have been made."""
    step = TunedTrainer.train_step

    def train_step(trainer, *arguments, **options):
        if trainer.get_num_updates() == done:
            monkeypatch.setattr(TunedTrainer, "train_step", step)
            action(trainer)
        return step(trainer, *arguments, **options)

    monkeypatch.setattr(TunedTrainer, "train_step", train_step)


def interrupt(_trainer):
    raise KeyboardInterrupt
