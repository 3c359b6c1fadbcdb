"""Models small enough to check by hand, built from fairseq's own command-line options."""

import copy
from dataclasses import dataclass
from functools import cache

import torch
from fairseq import options, tasks, utils
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.optim import FP16Optimizer

from nmt_repro_fairseq.tuned.half import HalfOptimizer
from nmt_repro_fairseq.tuned.layers import tune

WORDS = 24
HALVES = {"fp16": torch.half, "bf16": torch.bfloat16}
FUNMT = "--arch funmt --task funmt_translation --criterion funmt"
BASELINE = "--arch transformer --task translation --criterion label_smoothed_cross_entropy"
PRE_NORM = "--encoder-normalize-before --decoder-normalize-before"
AGREEING = "--agreement-start-fraction 0"
SIZE = (
    "--encoder-embed-dim 32 --encoder-ffn-embed-dim 48 --encoder-layers 2 --decoder-layers 2 "
    "--encoder-attention-heads 2 --decoder-attention-heads 2 --share-all-embeddings --dropout 0 "
    "--optimizer adam --lr 0.01 --max-tokens 64 --cpu"
)
# Sources and targets, without the end of the sentence. Ids below 4 are fairseq's symbols.
PAIRS = [([4, 5, 6], [7, 8, 9, 10, 11]), ([12, 13, 14, 15, 16], [17]), ([18], [19, 20, 21])]


@cache
def _parse(flags):
    args = options.parse_args_and_arch(
        options.get_training_parser(), f"data {SIZE} {flags}".split()
    )
    return convert_namespace_to_omegaconf(args)


@dataclass
class Tiny:
    cfg: object
    task: object
    model: torch.nn.Module
    criterion: torch.nn.Module

    def batch(self, pairs=PAIRS):
        dictionary = self.task.target_dictionary
        sides = [[torch.tensor([*p[side], dictionary.eos()]) for p in pairs] for side in (0, 1)]
        sizes = [[len(sentence) for sentence in side] for side in sides]
        data = LanguagePairDataset(sides[0], sizes[0], dictionary, sides[1], sizes[1], dictionary)
        batch = data.collater([data[index] for index in range(len(pairs))])
        return utils.move_to_cuda(batch) if next(self.model.parameters()).is_cuda else batch

    def output(self, pairs=PAIRS):
        batch = self.batch(pairs)
        return self.model(**batch["net_input"], target=batch["target"])

    def log(self, pairs=PAIRS):
        return {k: float(v) for k, v in self.criterion(self.model, self.batch(pairs))[2].items()}

    def gradients(self, *batches):
        """Summed over the batches, as fairseq does under --update-freq."""
        self.model.zero_grad()
        for pairs in batches or [PAIRS]:
            self.criterion(self.model, self.batch(pairs))[0].backward()
        return {name: weight.grad.clone() for name, weight in self.model.named_parameters()}

    @property
    def parameters(self):
        return sum(weight.numel() for weight in self.model.parameters())


def build(*flags, seed=1):
    cfg = copy.deepcopy(_parse(" ".join(flags)))
    dictionary = Dictionary()
    for word in range(dictionary.nspecial, WORDS):
        dictionary.add_symbol(f"w{word}")
    task = tasks.get_task(cfg.task._name)(cfg.task, dictionary, dictionary)
    torch.manual_seed(seed)
    return Tiny(cfg, task, task.build_model(cfg.model), task.build_criterion(cfg.criterion))


FUSED = "--criterion fused_cross_entropy --optimizer fused_adam"
PARALLEL = f"{BASELINE} --arch parallel_attention --branches 3"
SYSTEMS = {
    "transformer": BASELINE,
    "funmt": f"{FUNMT} {AGREEING}",
    "funmt_dropnet_kl": f"{FUNMT} {AGREEING} --agreement kl --dropnet-rate 0",
    "aapa": f"{PARALLEL} --branch-depth 2",
    "acpa": f"{PARALLEL} --parallel-encoder acpa",
    "apa1": f"{PARALLEL} --parallel-encoder apa --branches 1",
}


def stock_and_tuned(system, *flags):
    """With the same weights, none of them at its initial 0 or 1."""
    flags = (SYSTEMS[system], "--label-smoothing 0.1", *flags)
    stock, tuned = build(*flags), build(*flags, "" if "funmt" in system else FUSED)
    for weights in stock.model.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    tuned.model.load_state_dict(stock.model.state_dict())
    tune(tuned.model)
    return stock, tuned


def after_half_precision_updates(precision, device):
    """The weights from fairseq's optimiser and from ours. One parameter never has a gradient."""
    for kind in (FP16Optimizer, HalfOptimizer):
        tiny = build(BASELINE, "--update-freq 1")
        tiny.cfg.common[precision] = True
        tiny.model.unused = torch.nn.Parameter(torch.ones(3))
        weights = list(tiny.model.to(device, HALVES[precision]).parameters())
        optimizer = kind.build_optimizer(tiny.cfg, weights)
        for _ in range(3):
            optimizer.zero_grad()
            optimizer.backward(sum((each.float() - 1).square().sum() for each in weights[1:]))
            optimizer.multiply_grads(0.1)
            optimizer.clip_grad_norm(0.5)
            optimizer.step()
        assert weights[-1].min() > 0  # a bias, which began at 0
        yield weights
