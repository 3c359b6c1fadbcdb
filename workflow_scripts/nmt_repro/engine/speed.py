"""Times several systems in one job, in turns, so that their speeds can be compared.

The minutes of their trainings cannot be compared, since those ran at other times and maybe on other
devices. A speed follows from a model's shapes, so the models are untrained and the sentences are
random. A claim on speed therefore needs no corpus and no training.
"""

import math
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from fairseq import tasks
from fairseq.data import LanguagePairDataset

from nmt_repro import paths
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.clock import seconds_of
from nmt_repro.engine.decoder import Decoder
from nmt_repro.engine.device import require_device
from nmt_repro.engine.trainer import CarefulTrainer
from nmt_repro.engine.worker import fairseq_config
from nmt_repro.jobs.arguments import Timed
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import DRAFT_EXTRA, Training
from nmt_repro.storage.paper_records import Measurement, Speed, Speeds
from nmt_repro.text.reading.lines import write_lines
from nmt_repro.text.subwords import FAIRSEQ_SYMBOLS, MAX_POSITIONS
from nmt_repro_fairseq.method_task import WithDrafts
from nmt_repro_fairseq.targets import EOS
from nmt_repro_fairseq.tuned.layers import tune

ROUNDS, DECODING_ROUNDS = 3, 10
LENGTH = 28  # in subwords, which is about the mean of WMT's sentences
CPU_TOKENS = 512  # An update of a paper's size would take a CPU many minutes.
GPU_BATCHES = 4  # in an update, at most
SENTENCES = {"cpu": 4, "cuda": 128}
SHORTEST_SECONDS = 0.5


def speed(
    head: Measurement, members: list[Timed], vocabularies: tuple[int, int], gpu: bool, output: Path
) -> None:
    device = require_device(int(gpu))
    train: dict[str, list[float]] = {member.system: [] for member in members}
    torch.manual_seed(members[0].training.seed)
    with TemporaryDirectory() as name:
        write_vocabularies(folder := Path(name), *vocabularies)
        for member in members * ROUNDS:  # One model at a time is in memory, as in a training.
            train[member.system].append(_training_speed(member.training, folder, gpu))
        decode = _decoding_speeds(members, folder, "cuda" if gpu else "cpu")
    # Other work on the machine can only slow a turn down, so the fastest one counts.
    fastest = {name: Speed(train=max(train[name]), decode=max(decode[name])) for name in train}
    Speeds(**dict(head), device=device, systems=fastest, is_untrained=True).save(output)


def write_vocabularies(folder: Path, *sizes: int) -> None:
    """Writes dictionaries of made-up words, padded to a multiple of eight as fairseq pads them."""
    for side, size in zip(paths.SIDES, sizes, strict=True):
        words = range(math.ceil(size / 8) * 8 - len(FAIRSEQ_SYMBOLS))
        write_lines(folder / paths.DICTIONARY.format(side=side), (f"w{n} 1" for n in words))


def random_sentences(dictionary: Any, count: int, length: int = LENGTH) -> list[torch.Tensor]:
    words = torch.randint(len(FAIRSEQ_SYMBOLS), len(dictionary), (count, length))
    words[:, -1] = EOS
    return list(words)


def _per_second(work: Any) -> float:
    """Returns how often the work is done in a second."""
    seconds = [seconds_of(work)]
    while sum(seconds) < SHORTEST_SECONDS:
        seconds.append(seconds_of(work))
    return 1 / min(seconds)


class _Untrained(Decoder):
    """Its translations never end early, so that all systems write equally many tokens."""

    draft_ratio = 1 - DRAFT_EXTRA / LENGTH

    def __init__(self, training: Training, vocabulary: Path, device: str) -> None:
        arguments = [str(vocabulary), *fairseq_arguments(training, Placement())]
        cfg = fairseq_config(arguments, training.recipe)
        self.task, self.device = tasks.setup_task(cfg.task), device
        self.model = self.task.build_model(cfg.model)
        self.model.prepare_for_inference_(cfg)
        self.model.decoder.output_projection.weight.data[EOS] = 0
        tune(self.model.to(device))
        drafters = training.drafters if getattr(self.model, "translates_with_drafts", False) else ()
        self.drafters = [_Untrained(drafter, vocabulary, device) for drafter in drafters]


def _decoding_speeds(members: list[Timed], vocabulary: Path, device: str) -> dict[str, list[float]]:
    """Returns each system's sentences a second in each of its turns. All get the same sources."""
    decoders = [_Untrained(member.training, vocabulary, device) for member in members]
    sources = random_sentences(decoders[0].task.source_dictionary, SENTENCES[device])
    speeds: dict[str, list[float]] = {member.system: [] for member in members}
    for member, decoder in list(zip(members, decoders, strict=True)) * DECODING_ROUNDS:
        search = member.search.model_dump(include={"beam", "length_penalty"})
        work = partial(decoder.search, sources, **search, max_output_ratio=1, max_output_extra=0)
        speeds[member.system].append(len(sources) * _per_second(work))
    return speeds


def _training_speed(training: Training, vocabulary: Path, gpu: bool) -> float:
    """Times whole updates as at the end of the budget, when every term of the loss is on."""
    recipe, trainer = training.recipe, build_trainer(training, vocabulary, gpu)
    trainer.set_num_updates((recipe.max_updates or 10**6) - 1)
    trainer.begin_epoch(recipe.max_epochs or 1)
    tokens = recipe.batch_tokens if gpu else min(recipe.batch_tokens, CPU_TOKENS)
    source, target = trainer.task.source_dictionary, trainer.task.target_dictionary
    sides = [source, target, *[target] * len(training.drafters)]
    pairs = [random_sentences(side, 16, min(LENGTH, tokens)) for side in sides]
    batches = full_batches(
        trainer.task, pairs, tokens, min(recipe.batches_per_update, GPU_BATCHES if gpu else 1)
    )
    trainer.train_step(batches if gpu else full_batches(trainer.task, pairs, LENGTH, 1))
    updates = _per_second(lambda: trainer.train_step(batches))
    return updates * sum(batch["ntokens"] for batch in batches)


def build_trainer(training: Training, vocabulary: Path, gpu: bool = False) -> CarefulTrainer:
    """Returns the trainer that a training of one process would build."""
    arguments = [str(vocabulary), *fairseq_arguments(training, Placement(gpu=gpu))]
    cfg = fairseq_config(arguments, training.recipe)
    task = tasks.setup_task(cfg.task)
    return CarefulTrainer(
        cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion)
    )


def full_batches(
    task: Any, pairs: list[list[torch.Tensor]], tokens: int, count: int
) -> list[dict[str, Any]]:
    """Returns batches from short sentences to long. The text is repeated until it fills them.

    `pairs` has the sources, the targets, and then any drafts.
    """
    limit = min(tokens, MAX_POSITIONS)
    kept = [pair for pair in zip(*pairs, strict=True) if max(map(len, pair[:2])) <= limit]
    kept *= math.ceil((count + 1) * tokens / sum(len(pair[1]) for pair in kept))
    sources, targets, *drafts = zip(*kept, strict=True)
    dataset = LanguagePairDataset(
        *(sources, list(map(len, sources)), task.source_dictionary),
        *(targets, list(map(len, targets)), task.target_dictionary),
        shuffle=False,
    )
    members = dataset.batch_by_size(dataset.ordered_indices(), max_tokens=tokens)
    chosen = (members[len(members) * number // count] for number in range(count))
    return [
        WithDrafts(dataset, drafts).collater([dataset[index] for index in training])
        for training in chosen
    ]
