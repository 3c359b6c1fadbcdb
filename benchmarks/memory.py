"""Estimates the GPU memory of each paper recipe in fp32, on the CPU, by a count of its tensors.

Run it in the tests' environment. It adds the weights, their gradients and Adam's two moments to the
tensors that one batch keeps for the backward pass. Those are counted on a small batch of sentences
with 32 tokens, and scaled to the recipe's `max_tokens`.
"""

import torch
from fairseq import tasks
from fairseq.data import Dictionary

from nmt_repro.config.loading import load_config
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.worker import fairseq_config
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training

LENGTH = 32
WHOLE_WORDS = 50_000  # assumed, for a corpus without BPE


def gigabytes(training: Training, words: int) -> float:
    cfg = fairseq_config(["data", *fairseq_arguments(training, Placement())], training.recipe)
    dictionary = Dictionary()
    for word in range(words):
        dictionary.add_symbol(str(word))
    task = tasks.get_task(cfg.task._name)(cfg.task, dictionary, dictionary)
    model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
    model.epoch = 1

    def kept_bytes(sentences: int) -> int:
        tokens, kept = torch.randint(4, words, (sentences, LENGTH)), {}
        lengths = torch.full((sentences,), LENGTH)
        inputs = dict(src_tokens=tokens, src_lengths=lengths, prev_output_tokens=tokens)

        def keep(tensor: torch.Tensor) -> torch.Tensor:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            criterion(model, dict(net_input=inputs, target=tokens, ntokens=tokens.numel()))
        return sum(kept.values())

    per_token = (kept_bytes(2) - kept_bytes(1)) / LENGTH
    parameters = sum(each.numel() for each in model.parameters())
    return (16 * parameters + per_token * training.recipe.batch_tokens) / 1e9


def main() -> None:
    config = load_config()
    studies = (config.studies[name] for paper in config.papers.values() for name in paper.studies)
    for name, study in {study.recipe: study for study in reversed(list(studies))}.items():
        dataset = config.datasets[study.datasets[0]]
        system = "funmt" if str(name).startswith("funmt") else "transformer_large"
        words = WHOLE_WORDS if dataset.segmentation == "word" else dataset.bpe_merges
        recipe = config.recipes[str(name)]
        training = Training.resolve("", dataset, recipe, config.systems[system], seed=1)
        print(f"{name}, {system}: {gigabytes(training, words):.1f} GB", flush=True)


if __name__ == "__main__":
    main()
