"""FUNMT against its equations. Resuming and decoding are in test_training and test_plugin_alone."""

import math
import random
import statistics
from collections import Counter
from operator import attrgetter

import pytest
import torch
from torch.testing import assert_close

from nmt_repro_fairseq.funmt.criterion import agreement_start
from nmt_repro_fairseq.targets import mirror
from tiny_models import AGREEING, BASELINE, FUNMT, PAIRS, PRE_NORM, WORDS, build

VARIANTS = [
    "",
    PRE_NORM,
    "--reverse-positions right",
    "--reverse-embeddings separate --agreement kl",
    "--reverse-embeddings share_all --dropnet-rate 0",
    f"--parallel-encoder aapa --branches 2 {PRE_NORM}",
]
LOSSES = ("forward_loss", "reverse_loss", "agreement_loss")


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_state_sees_its_own_label(variant):
    funmt = build(FUNMT, AGREEING, variant)
    source, target = [4, 5, 6], [7, 8, 9, 10, 11]
    longer = ([4], [12] * 8)  # so that the sentence is padded; it comes second in the batch
    before = funmt.output([(source, target), longer])
    for j in range(len(target)):
        after = funmt.output([(source, [*target[:j], 23, *target[j + 1 :]]), longer])
        columns = range(len(target) + 1)
        for field, expected in [
            ("f", [i for i in columns if i > j]),
            ("forward.logits", [i for i in columns if i > j]),
            ("r", [i for i in columns if i < j]),
            ("reverse.logits", [i for i in columns if i < j]),
        ]:
            moved = (attrgetter(field)(before) - attrgetter(field)(after)).abs().amax(dim=1) > 1e-5
            assert [i for i in columns if moved[i]] == expected, (field, j)


def test_the_forward_twin_starts_from_funmts_weights_and_sees_only_the_past():
    funmt, twin = build(FUNMT, AGREEING), build(FUNMT, AGREEING, "--second-decoder forward")
    assert_close(list(twin.model.parameters()), list(funmt.model.parameters()))
    source, target, longer = [4, 5, 6], [7, 8, 9, 10, 11], ([4], [12] * 8)
    before = twin.output([(source, target), longer])
    for j in range(len(target)):
        after = twin.output([(source, [*target[:j], 23, *target[j + 1 :]]), longer])
        moved = (before.r - after.r).abs().amax(dim=1)[:6] > 1e-5
        assert moved.tolist() == [i > j for i in range(6)]


@pytest.mark.parametrize("positions", ["left", "right"])
def test_reverse_decoder_equals_one_with_a_mirrored_mask(positions):
    """The paper's own description, which works as long as nothing is padded."""
    funmt = build(FUNMT, AGREEING, f"--reverse-positions {positions}")
    model, decoder = funmt.model, funmt.model.reverse_decoder
    batch = funmt.batch([([4, 5], [7, 8, 9])])
    inputs = torch.tensor([[8, 9, 2, 0]])  # b c </s> <s>
    places = model.decoder.embed_positions(inputs)
    x = decoder.embed_scale * decoder.embed_tokens(inputs)
    x = (x + (places if positions == "left" else places.flip(1))).transpose(0, 1)
    source = model.encoder(batch["net_input"]["src_tokens"])["encoder_out"][0]
    hide_the_past = torch.full((4, 4), -math.inf).tril(-1)
    for layer in decoder.layers:
        x = layer(x, source, self_attn_mask=hide_the_past)[0]
    assert_close(funmt.output([([4, 5], [7, 8, 9])]).r, x[:, 0], atol=1e-5, rtol=1e-5)


def test_mirror_leaves_the_padding_in_place():
    tokens = torch.tensor([[4, 5, 6], [7, 8, 1], [9, 1, 1]])
    assert mirror(tokens, tokens != 1).tolist() == [[6, 5, 4], [8, 7, 1], [9, 1, 1]]


@pytest.mark.parametrize("variant", VARIANTS)
def test_padding_changes_no_loss(variant):
    funmt, rng = build(FUNMT, AGREEING, variant), random.Random(1)

    def sentence():
        return [rng.randrange(4, WORDS) for _ in range(rng.randint(1, 9))]

    for pairs in [PAIRS, *([(sentence(), sentence()) for _ in range(4)] for _ in range(5))]:
        together, alone = funmt.log(pairs), [funmt.log([pair]) for pair in pairs]
        for name in LOSSES:
            assert together[name] == pytest.approx(sum(log[name] for log in alone), rel=1e-4)


def softmax(row):
    total = sum(math.exp(value) for value in row)
    return [math.exp(value) / total for value in row]


def smoothed_cross_entropy(logits, labels, epsilon):
    total = 0
    for row, label in zip(logits.tolist(), labels, strict=True):
        for word, probability in enumerate(softmax(row)):
            weight = 1 - epsilon if word == label else epsilon / (WORDS - 1)
            total -= weight * math.log(probability)
    return total


def test_losses_match_a_calculation_by_hand():
    funmt = build(FUNMT, AGREEING, "--lambda-r 0.3 --lambda-a 2 --label-smoothing 0.1")
    pairs, labels = [([4, 5], [7, 8]), ([6], [9])], [7, 8, 2, 9, 2]
    output, log = funmt.output(pairs), funmt.log(pairs)
    forward = smoothed_cross_entropy(output.forward.logits, labels, 0.1)
    reverse = smoothed_cross_entropy(output.reverse.logits, labels, 0.1)
    states = list(zip(output.f.tolist(), output.r.tolist(), strict=True))
    agreement = sum(math.dist(f, r) ** 2 for f, r in states) / 32

    assert [log[name] for name in LOSSES] == pytest.approx([forward, reverse, agreement], rel=1e-5)
    assert log["loss"] == pytest.approx(0.7 * forward + 0.3 * reverse + 2 * agreement, rel=1e-5)
    assert log["sample_size"] == 5
    assert log["f_rms"] == pytest.approx(sum(math.hypot(*f) / 32**0.5 for f, _ in states))
    cosines = [
        torch.tensor(f) @ torch.tensor(r) / math.hypot(*f) / math.hypot(*r) for f, r in states
    ]
    assert log["cosine"] == pytest.approx(float(sum(cosines)), abs=1e-5)
    of_r, left = (
        statistics.fmean(map(statistics.pvariance, each.T.tolist()))
        for each in (output.r, output.r - output.f)
    )
    assert log["r_variance"] / 5 == pytest.approx(of_r, rel=1e-5)
    assert log["explained_variance"] / 5 == pytest.approx(1 - left / of_r, rel=1e-4)


def test_kl_has_the_forward_side_first():
    funmt = build(FUNMT, AGREEING, "--agreement kl")
    output = funmt.output()
    forward = (output.f @ funmt.model.agreement_projection.weight.T).tolist()
    expected = sum(
        p * math.log(p / q)
        for ours, theirs in zip(forward, output.reverse.logits.tolist(), strict=True)
        for p, q in zip(softmax(ours), softmax(theirs), strict=True)
    )
    assert funmt.log()["agreement_loss"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_f_is_the_output_of_layer_k(k):
    funmt, seen = build(FUNMT, f"--decoder-layers 4 --agreement-layer {k}"), []
    funmt.model.decoder.layers[k - 1].register_forward_hook(lambda *call: seen.append(call[2][0]))
    assert_close(funmt.output(PAIRS[:1]).f, seen[0][:, 0])


@pytest.mark.parametrize("agreement", ["mse", "kl"])
def test_gradients_do_not_depend_on_how_an_update_is_split(agreement):
    funmt = build(FUNMT, AGREEING, f"--agreement {agreement}")
    assert_close(
        funmt.gradients(PAIRS), funmt.gradients(PAIRS[:1], PAIRS[1:]), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("norm", ["", PRE_NORM])
def test_unrelated_states_disagree_by_about_two(norm):
    # Without shared embeddings or positions, the two sides have nothing in common.
    flags = "--encoder-embed-dim 128 --reverse-embeddings separate --no-token-positional-embeddings"
    log = build(FUNMT, AGREEING, norm, flags).log()
    assert log["agreement_loss"] / log["ntokens"] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize("norm", ["", PRE_NORM])
def test_without_its_two_terms_funmt_is_stock_fairseq(norm):
    funmt = build(FUNMT, AGREEING, norm, "--lambda-r 0 --lambda-a 0 --label-smoothing 0.1")
    stock = build(BASELINE, norm, "--label-smoothing 0.1")  # the same seed gives the same weights
    for name in ("loss", "nll_loss", "sample_size"):
        assert funmt.log()[name] == pytest.approx(stock.log()[name], rel=1e-6)
    ours, theirs = funmt.gradients(), stock.gradients()
    assert_close({name: ours.pop(name) for name in theirs}, theirs)
    assert ours and not any(gradient.any() for gradient in ours.values())


@pytest.mark.parametrize(
    ("budget", "first"), [(150, 22), (30, 5), (80_000, 11_429), (150_000, 21_429), (49, 7)]
)
def test_agreement_starts_at_a_seventh(budget, first):
    assert agreement_start(budget, 1 / 7) == first


@pytest.mark.parametrize(
    ("flags", "updates_done", "epoch", "weight"),
    [
        ("--max-update 70", 8, 5, 0),
        ("--max-update 70", 9, 1, 1),  # this is the tenth
        ("--max-epoch 30", 9999, 4, 0),
        ("--max-epoch 30", 0, 5, 1),
        ("--max-epoch 3", 9999, 1, 0),  # never in the first epoch
        ("--max-epoch 3", 0, 2, 1),
        ("--max-update 70 --agreement none", 69, 9, 0),
    ],
)
def test_weight_follows_the_trainers_position(flags, updates_done, epoch, weight):
    funmt = build(FUNMT, flags)
    funmt.task.begin_epoch(epoch, funmt.model)
    funmt.model.set_num_updates(updates_done)
    log = funmt.log()
    agreement = log["loss"] - (log["forward_loss"] + log["reverse_loss"]) / 2
    assert agreement == pytest.approx(weight * log["agreement_loss"], abs=1e-4)


@pytest.mark.parametrize("agreement", ["mse", "kl"])
def test_gradient_switch_cuts_only_the_path_through_r(agreement):
    flags = (FUNMT, AGREEING, f"--agreement {agreement}")
    both, cut = build(*flags), build(*flags, "--agreement-gradient forward_only")
    assert both.log() == cut.log()
    both, cut, off = both.gradients(), cut.gradients(), build(*flags, "--lambda-a 0").gradients()
    reverse, forward = "reverse_decoder.layers.1.fc2.weight", "decoder.layers.0.fc2.weight"
    assert not torch.allclose(both[reverse], off[reverse], atol=1e-3)
    assert not torch.allclose(cut[forward], off[forward], atol=1e-3)
    for name in both:
        if name.startswith("reverse_decoder."):
            assert_close(cut[name], off[name])
        elif name.startswith("decoder.layers."):
            assert_close(cut[name], both[name])


@pytest.mark.parametrize(
    ("sharing", "more_matrices"), [("share_all", 0), ("share_input", 1), ("separate", 2)]
)
def test_what_the_two_decoders_share(sharing, more_matrices):
    stock = build(BASELINE)
    layers = sum(weight.numel() for weight in stock.model.decoder.layers.parameters())
    funmt = build(FUNMT, f"--reverse-embeddings {sharing}")
    assert funmt.parameters == stock.parameters + layers + more_matrices * WORDS * 32
    funmt.model.prepare_for_inference_(funmt.cfg)
    assert funmt.parameters == stock.parameters


def test_dropnet_draws_in_training_and_takes_the_mean_in_decoding():
    funmt, inputs = build(FUNMT, "--dropnet-rate 0.5"), []
    decoder, batch = funmt.model.decoder, funmt.batch()["net_input"]
    decoder.layers[1].register_forward_hook(lambda _, args, __: inputs.append(args[0]))
    source = funmt.model.encoder(batch["src_tokens"])

    def choice():
        f0, f1, _ = decoder(batch["prev_output_tokens"], source)[1]["inner_states"]
        mixes = {"embedding": f0, "state": f1, "mean": (f0 + f1) / 2}
        [name] = [name for name, mix in mixes.items() if torch.allclose(inputs[-1], mix, atol=1e-6)]
        return name

    expected = {"embedding": 100, "state": 100, "mean": 200}
    assert Counter(choice() for _ in range(400)) == pytest.approx(expected, abs=30)
    funmt.model.eval()
    assert {choice() for _ in range(20)} == {"mean"}


def test_dropnet_decodes_step_by_step_as_in_one_pass():
    funmt = build(FUNMT, "--dropnet-rate 1")
    model, batch = funmt.model.eval(), funmt.batch(PAIRS[:1])["net_input"]
    source, cache, tokens = model.encoder(batch["src_tokens"]), {}, batch["prev_output_tokens"]
    steps = [model.decoder(tokens[:, : n + 1], source, cache)[0] for n in range(tokens.size(1))]
    assert_close(torch.cat(steps, dim=1), model(**batch)[0], atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"{FUNMT} --agreement-layer 2", "--agreement-layer must be between"),
        (FUNMT, "needs --max-update or --max-epoch"),
        (f"{FUNMT} --max-epoch 9 --task translation", "needs --task funmt_translation"),
        (f"{BASELINE} --arch funmt", "needs --criterion funmt"),
    ],
)
def test_options_that_would_not_train_funmt_are_refused(flags, message):
    with pytest.raises(ValueError, match=message):
        build(flags).log()
