"""The tuned path against stock fairseq, which is the definition of what it must compute."""

import copy
from argparse import Namespace

import pytest
import torch
from fairseq import optim
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.data.data_utils import collate_tokens
from torch.testing import assert_close

from nmt_repro_fairseq.tuned import loss, search, sublayers
from nmt_repro_fairseq.tuned.dropout import dropout
from tiny_models import (
    HALVES,
    PAIRS,
    PRE_NORM,
    SYSTEMS,
    after_half_precision_updates,
    stock_and_tuned,
)


@pytest.mark.parametrize("norm", ["", PRE_NORM], ids=["post", "pre"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_losses_and_gradients_are_those_of_the_stock_layers(system, norm):
    stock, tuned = stock_and_tuned(system, norm)
    assert tuned.log() == pytest.approx(stock.log(), rel=1e-5, abs=1e-5)
    assert_close(tuned.gradients(), stock.gradients(), rtol=1e-4, atol=1e-4)
    assert list(tuned.model.state_dict()) == list(stock.model.state_dict())


def test_wide_branches_that_a_cpu_takes_in_turns_give_the_same(monkeypatch):
    monkeypatch.setattr(sublayers, "CPU_HIDDEN", 0)
    stock, tuned = stock_and_tuned("aapa")
    assert_close(tuned.gradients(), stock.gradients(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
def test_the_fused_loss_is_fairseqs_over_several_chunks(monkeypatch, dtype, tolerance):
    monkeypatch.setattr(loss, "CPU_LOGITS", 1)
    monkeypatch.setattr(loss, "MIN_TOKENS", 4)
    torch.manual_seed(1)
    inputs = [torch.randn(n, 6, dtype=dtype, requires_grad=True) for n in (11, 9)]
    labels = torch.randint(9, (11,))
    ours = loss.smoothed_loss(*inputs, labels, 0.2)
    stock = label_smoothed_nll_loss((inputs[0] @ inputs[1].T).float().log_softmax(-1), labels, 0.2)
    assert_close(ours, stock, rtol=tolerance / 10, atol=0)
    gradients = (torch.autograd.grad(3 * each[0], inputs) for each in (ours, stock))
    assert_close(*gradients, rtol=tolerance, atol=5 * tolerance)


def test_updates_are_those_of_fairseqs_adam_with_clipping_and_decay():
    pair = stock_and_tuned("transformer", "--weight-decay 0.1 --adam-eps 1e-3")
    for tiny in pair:
        optimizer = optim.build_optimizer(tiny.cfg.optimizer, tiny.model.parameters())
        for limit in (0.5, 0, 1000):
            tiny.gradients()
            optimizer.multiply_grads(0.1)
            optimizer.clip_grad_norm(limit)
            optimizer.step()
    assert_close(*(list(tiny.model.parameters()) for tiny in pair), rtol=0, atol=1e-5)


@pytest.mark.parametrize("precision", HALVES)
def test_half_precision_updates_are_those_of_fairseqs_optimizer(monkeypatch, precision):
    # fp16 keeps its fp32 weights by the index of their card, and the CPU's is None.
    monkeypatch.setattr(torch.cuda, "current_device", lambda: None)
    assert_close(*after_half_precision_updates(precision, "cpu"), rtol=0, atol=0)


@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_dropout_has_its_rate_keeps_the_mean_and_follows_the_seed(rate):
    ones = torch.ones(1001, 999, requires_grad=True)
    torch.manual_seed(1)
    first, second = dropout(ones, rate), dropout(ones, rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-4)
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.002)
    for other in (second, first.roll(1), first.roll(1, 0)):  # independent of each of these
        assert ((first == 0) & (other == 0)).float().mean() == pytest.approx(rate**2, abs=0.001)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)
    torch.manual_seed(1)
    assert torch.equal(dropout(ones, rate), first)


@pytest.mark.parametrize("kind", ["dropout", "attention-dropout", "activation-dropout"])
@pytest.mark.parametrize("system", ["transformer", "acpa"])
def test_each_dropout_perturbs_as_much_as_fairseqs_and_only_in_training(system, kind):
    def spread(tiny):
        logits, _ = tiny.model(**tiny.batch(PAIRS[:1] * 1000)["net_input"])
        return logits.std(dim=0).mean().item()

    stock, tuned = stock_and_tuned(system, f"--{kind} 0.2")
    with torch.no_grad():
        assert spread(tuned) == pytest.approx(spread(stock), rel=0.04)
        tuned.model.eval()
        assert spread(tuned) < 1e-5


@pytest.mark.parametrize(
    ("system", "beam", "penalty", "words"),
    [
        ("transformer", 1, 1.0, 24),
        ("transformer", 4, 0.6, 640),  # enough words for the top-k to go by groups
        ("funmt_dropnet_kl", 3, 1.0, 24),
        ("aapa", 5, 1.4, 24),
    ],
)
def test_the_search_finds_what_fairseqs_generator_finds(monkeypatch, system, beam, penalty, words):
    monkeypatch.setattr("tiny_models.WORDS", words)
    stock, tuned = stock_and_tuned(system, PRE_NORM)
    dictionary = stock.task.target_dictionary
    # Untrained, a tied output layer only repeats its input. These end at many lengths.
    projection = torch.nn.Linear(32, words)
    projection.bias.data[dictionary.eos()] += 0.6 if words == 24 else 1.3
    for tiny in (stock, tuned):
        tiny.model.decoder.output_projection = copy.deepcopy(projection)
        tiny.model.eval()
    sources = [
        torch.cat([torch.randint(4, 24, (n % 9 + 1,)), torch.tensor([2])]) for n in range(20)
    ]
    batch = collate_tokens(sources, dictionary.pad(), left_pad=True)
    ours = search.BeamSearch(dictionary, beam, penalty, 1.5, 2)(tuned.model, batch)

    options = Namespace(beam=beam, lenpen=penalty, max_len_a=1.5, max_len_b=2)
    generator = stock.task.build_generator([stock.model], options)
    for source, found in zip(sources, ours, strict=True):
        given = {"src_tokens": source[None], "src_lengths": torch.tensor([len(source)])}
        best = generator.generate([stock.model], {"net_input": given})[0][0]
        assert found.tokens == best["tokens"].tolist()[:-1]
        assert found.score == pytest.approx(best["score"].item(), abs=1e-4)
    assert len({len(found.tokens) for found in ours}) > 2
