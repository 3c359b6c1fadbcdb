"""Times several systems in one job, in turns, so that their speeds can be compared.

The minutes of their trainings cannot be: those ran at other times, and maybe on other devices.
"""

import math
import statistics
from pathlib import Path
from typing import Any

import torch
from fairseq import tasks
from fairseq.data import LanguagePairDataset

from nmt_repro import paths
from nmt_repro.engine import checkpoints
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.clock import seconds_of
from nmt_repro.engine.decoder import drafters_in
from nmt_repro.engine.device import require_device
from nmt_repro.engine.trainer import CarefulTrainer
from nmt_repro.engine.translator import Translator, chosen_weights
from nmt_repro.engine.worker import fairseq_config
from nmt_repro.jobs.arguments import Member
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training
from nmt_repro.storage.paper_records import Speed, Speeds
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.subwords import MAX_POSITIONS
from nmt_repro_fairseq.method_task import WithDrafts

ROUNDS = 3
BATCHES = 8  # at least, in whole updates
SENTENCES = 200


def speed(key: str, members: list[Member], text: Bitext, gpu: bool, output: Path) -> None:
    device = require_device(int(gpu))
    sources, targets, *_ = text.columns()
    rounds: dict[str, list[Speed]] = {member.system: [] for member in members}
    # One model at a time is in memory, as in a training.
    for member in members * ROUNDS:
        with Translator.open(member.training, member.search, gpu) as translator:
            decode = _decoding_speed(translator, member, sources[:SENTENCES])
            pairs = [translator.numbers(sources, 0), translator.numbers(targets, 1)]
            drafters = drafters_in(member.training.parent, translator.decoder.device)
            pairs += [drafter.drafts(pairs[0]) for drafter in drafters]
            del translator.decoder, drafters
            train = _training_speed(member, pairs, gpu)
        rounds[member.system].append(Speed(train=train, decode=decode))
    medians = {
        system: Speed(
            train=statistics.median(speed.train for speed in speeds),
            decode=statistics.median(speed.decode for speed in speeds),
        )
        for system, speeds in rounds.items()
    }
    Speeds(key=key, device=device, systems=medians).save(output)


def _decoding_speed(translator: Translator, member: Member, lines: list[str]) -> float:
    translator.decoder.load(chosen_weights(member))
    sources = translator.numbers(lines, 0)
    translator.search(sources[:10])
    return len(sources) / seconds_of(lambda: translator.search(sources))


def _training_speed(member: Member, pairs: list[list[torch.Tensor]], gpu: bool) -> float:
    """Whole updates at the end of the budget, when every loss is on. Nothing is saved."""
    record, folder = TrainingRecord.load(member.training), member.training.parent
    training = Training(**record.settings)
    trainer = build_trainer(training, folder / paths.VOCABULARY, gpu)
    trainer.get_model().load_state_dict(checkpoints.load(folder / paths.LAST_CHECKPOINT)["model"])
    trainer.set_num_updates(record.updates)
    trainer.begin_epoch(record.epochs)

    size, tokens = training.recipe.batches_per_update, training.recipe.batch_tokens
    batches = full_batches(trainer.task, pairs, tokens, size * math.ceil(BATCHES / size))
    updates = [batches[start : start + size] for start in range(0, len(batches), size)]
    trainer.train_step(updates[0])
    seconds = seconds_of(lambda: [trainer.train_step(update) for update in updates])
    return sum(batch["ntokens"] for batch in batches) / seconds


def build_trainer(training: Training, vocabulary: Path, gpu: bool = False) -> CarefulTrainer:
    """As a training of one process builds it."""
    arguments = [str(vocabulary), *fairseq_arguments(training, Placement(gpu=gpu))]
    cfg = fairseq_config(arguments, training.recipe)
    task = tasks.setup_task(cfg.task)
    return CarefulTrainer(
        cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion)
    )


def full_batches(
    task: Any, pairs: list[list[torch.Tensor]], tokens: int, count: int
) -> list[dict[str, Any]]:
    """From short sentences to long. The text is repeated until it fills them.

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
