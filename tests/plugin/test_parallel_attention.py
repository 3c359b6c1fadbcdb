from itertools import combinations

import pytest
import torch
from torch.testing import assert_close

from nmt_repro.engine.attention import branch_contrast, flatness, head_maps
from tiny_models import BASELINE, PAIRS, PRE_NORM, build


def parallel(kind, *flags):
    return build(BASELINE, f"--arch parallel_attention --parallel-encoder {kind}", *flags)


@pytest.mark.parametrize("norm", ["", PRE_NORM])
@pytest.mark.parametrize(
    ("kind", "flags", "merge"),
    [
        ("apa", "", lambda outputs, _: sum(outputs)),
        ("aapa", "", lambda outputs, _: sum(outputs)),
        ("aapa", "--branch-merge mean --branch-depth 2", lambda outputs, _: sum(outputs) / 3),
        (
            "acpa",
            "",
            lambda outputs, w: (torch.cat(outputs, -1) @ w[0].weight.T + w[0].bias).relu(),
        ),
    ],
)
def test_encoder_computes_the_papers_formula(kind, flags, merge, norm):
    tiny = parallel(kind, "--branches 3", flags, norm)
    encoder, source = tiny.model.encoder, torch.tensor([[4, 5, 6, 2]])
    embedded = encoder.forward_embedding(source)[0].transpose(0, 1)
    outputs = []
    for branch in encoder.layers[0].branches:
        assert len(branch) == (2 if "depth" in flags else 1)
        first = branch[0](embedded, None)
        outputs.append(branch[1](first, None) if "depth" in flags else first)
    expected = merge(outputs, encoder.layers[0].reducer)
    if kind != "apa":
        expected = encoder.layers[1](expected, None)
    if norm:
        expected = encoder.layer_norm(expected)
    assert_close(encoder(source)["encoder_out"][0], expected)


@pytest.mark.parametrize("kind", ["apa", "aapa", "acpa", "acpa --branch-reducer ffn"])
def test_branches_start_different_and_all_learn(kind):
    tiny = parallel(kind, "--branches 4")
    for one, other in combinations(tiny.model.encoder.layers[0].branches, 2):
        assert not torch.allclose(one[0].fc1.weight, other[0].fc1.weight, atol=0.01)
    matrices = {name: g for name, g in tiny.gradients().items() if name.endswith("weight")}
    assert sum(name.endswith("fc1.weight") and ".branches." in name for name in matrices) == 4
    assert [name for name, gradient in matrices.items() if not gradient.any()] == []


@pytest.mark.parametrize("kind", ["apa", "aapa", "acpa"])
def test_padding_changes_no_loss(kind):
    tiny = parallel(kind, "--branches 2")
    alone = sum(tiny.log([pair])["loss"] for pair in PAIRS)
    assert tiny.log(PAIRS)["loss"] == pytest.approx(alone, rel=1e-5)


@pytest.mark.parametrize("norm", ["", PRE_NORM])
def test_parameters_equal_those_of_six_stacked_layers(norm):
    stack = build(BASELINE, "--encoder-layers 6", norm).parameters
    assert parallel("aapa", "--branches 5", norm).parameters == stack
    assert parallel("apa", "--branches 6", norm).parameters == stack
    assert parallel("acpa", "--branches 5", norm).parameters == stack + 5 * 32 * 32 + 32


@pytest.mark.parametrize("norm", ["", PRE_NORM])
def test_the_maps_of_the_heads_average_to_fairseqs_own_weights(norm):
    encoder, source = (
        parallel("aapa", "--branches 2", norm).model.encoder,
        torch.tensor([4, 5, 6, 2]),
    )
    maps, stock = head_maps(encoder, source), []
    for layer in (*(branch[0] for branch in encoder.layers[0].branches), encoder.layers[1]):
        layer.self_attn.register_forward_pre_hook(
            lambda module, _, given: stock.append(
                module.forward(**given | {"need_weights": True})[1]
            ),
            with_kwargs=True,
        )
    encoder(source.unsqueeze(0))
    assert_close(maps.mean(dim=1), torch.cat(stock))
    assert not torch.allclose(maps[:, 0], maps[:, 1])


def test_the_measures_of_attention_by_hand():
    itself, other, even = torch.eye(2), 1 - torch.eye(2), torch.full((2, 2), 0.5)
    branch = torch.stack([itself, other])
    assert branch_contrast(torch.stack([branch, branch.flip(0)])) == 0.5 - 1
    assert branch_contrast(torch.stack([branch[:1].repeat(2, 1, 1), even.repeat(2, 1, 1)])) == 0.5
    assert (flatness(itself), flatness(even)) == (0, pytest.approx(1))


def test_the_branches_of_untrained_models_have_no_contrast():
    flags = (BASELINE, "--arch parallel_attention --parallel-encoder aapa --branches 5")
    encoders = (build(*flags, seed=seed).model.eval().encoder for seed in range(20))
    contrasts = [branch_contrast(head_maps(e, torch.arange(4, 16))[:-1]) for e in encoders]
    assert min(contrasts) < 0 < max(contrasts) and abs(sum(contrasts)) / 20 < 0.01
