"""The methods of FUNMT's Table 3, on tiny models."""

import json

import pytest
import torch
from fairseq.data.data_utils import collate_tokens
from torch.testing import assert_close

from nmt_repro.config.loading import load_config
from nmt_repro_fairseq.method import Predictions
from nmt_repro_fairseq.methods.sync_bidirectional import STARTS, filled
from nmt_repro_fairseq.targets import BOS, EOS, PAD, backwards
from nmt_repro_fairseq.tuned.decoder import selected
from nmt_repro_fairseq.tuned.search import BeamSearch
from tiny_models import BASELINE, PRE_NORM, WORDS, build

METHOD = "--arch method --task method_translation --criterion method"
SYSTEMS = {name: system for name, system in load_config().systems.items() if system.module}
each_system = pytest.mark.parametrize("name", SYSTEMS)
each_norm = pytest.mark.parametrize("norm", ["", PRE_NORM], ids=["post", "pre"])


def rows(*sentences, left=False):
    return collate_tokens([torch.tensor([*each, EOS]) for each in sentences], PAD, left_pad=left)


SOURCES = rows([4, 5, 6], [7, 8, 9, 10, 11], left=True)
TARGET = rows([12, 13, 14, 15, 16], [17, 18])
DRAFTS = [rows([19, 20, 21], [4, 5, 6, 7]), rows([8, 9, 10, 11, 12, 13], [22])]


def tiny(name, norm="", **changes):
    system = SYSTEMS[name]
    options = system.options | changes
    if "other_dropout" in options:
        options["other_dropout"] = 0
    options = json.dumps(options, separators=(",", ":"))
    return build(METHOD, norm, f"--method {system.module} --method-options {options}")


def drafts_of(name):
    return DRAFTS[: len(SYSTEMS[name].drafts)]


def predictions(model, target, *drafts, seed=0):
    torch.manual_seed(seed)
    return [each for each in model(SOURCES, target, list(drafts)) if isinstance(each, Predictions)]


@each_norm
@each_system
def test_no_prediction_sees_its_label_or_a_later_one(name, norm):
    """Each word of each text changes in turn. Later means in the order in which a term writes."""
    model, texts, moved = tiny(name, norm).model, [TARGET, *drafts_of(name)], set()
    for seed in range(4 if "sync_bi" in name else 1):  # which stream has the reference
        before = predictions(model, *texts, seed=seed)
        for which, text in enumerate(texts):
            for row, column in (text > EOS).nonzero().tolist():
                changed = [each.clone() for each in texts]
                changed[which][row, column] = WORDS - 1
                after = predictions(model, *changed, seed=seed)
                for term, (old, new) in enumerate(zip(before, after, strict=True)):
                    for r, c in (old.labels != new.labels).nonzero().tolist():
                        is_teacher = (name, term) == ("future_kd", 1)
                        unmoved = slice(c, None) if is_teacher else slice(c + 1)
                        real = old.labels[r, unmoved] != PAD
                        assert_close(old.features[r, unmoved][real], new.features[r, unmoved][real])
                        if not torch.allclose(old.features[r], new.features[r], atol=1e-4):
                            moved.add(term)
    assert moved == set(range(len(before)))


@each_norm
@each_system
def test_steps_with_a_reordered_beam_give_the_scores_of_a_full_pass(name, norm):
    model, streams, beam = tiny(name, norm).model.eval(), 1 + (name == "sync_bidirectional"), 3
    memories, cache = model.read(SOURCES, drafts_of(name)), {}
    tokens = torch.tensor(STARTS[:streams]).repeat_interleave(beam).repeat(2)[:, None]
    scores = torch.zeros(len(tokens), 0, WORDS)
    for _ in range(5):
        step = model.decoder.output_layer(model.features(tokens, memories, cache))
        # The two streams of a pair move together, as they stand in a full pass.
        origins = torch.randint(beam, (2, 1, beam)) + beam * torch.arange(2 * streams).view(
            2, -1, 1
        )
        origins = origins.flatten()
        scores, cache = torch.cat([scores, step], dim=1)[origins], selected(cache, origins)
        tokens = torch.cat([tokens[origins], torch.randint(4, WORDS, (len(tokens), 1))], dim=1)
    whole = model.features(tokens[:, :-1], model.read(SOURCES, drafts_of(name)), None)
    assert_close(scores, model.decoder.output_layer(whole), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", sorted(SYSTEMS.keys() - {"sync_bidirectional"}))
def test_a_translation_has_the_score_that_training_gives_it(name):
    trained, decoding = tiny(name, PRE_NORM), tiny(name, PRE_NORM).model
    decoding.make_generation_fast_()
    for model in (trained.model.eval(), decoding):
        torch.manual_seed(2)
        model.decoder.output_projection = torch.nn.Linear(32, WORDS)
        model.decoder.output_projection.bias.data[BOS] = -99
    search = BeamSearch(trained.task.target_dictionary, 3, 0, 1, 2)
    with torch.inference_mode():
        found = decoding.translate(decoding.read(SOURCES, drafts_of(name)), search)
    first = predictions(trained.model, rows(*(each.tokens for each in found)), *drafts_of(name))[0]
    log_probs = trained.model.decoder.output_layer(first.features).log_softmax(dim=-1)
    of_labels = log_probs.gather(2, first.labels[..., None])[..., 0] * (first.labels != PAD)
    assert of_labels.sum(dim=1).tolist() == pytest.approx([each.score for each in found], abs=1e-4)


@pytest.mark.parametrize(("sure", "expected"), [(0, [4, 5, 6]), (1, [9, 8, 7])])
def test_the_surer_stream_wins_and_is_read_from_left_to_right(monkeypatch, sure, expected):
    made = tiny("sync_bidirectional")
    scripts = torch.tensor([[4, 5, 6, EOS, EOS, EOS], [7, 8, 9, EOS, EOS, EOS]])

    def features(tokens, memories, cache):
        stream = (tokens[:, 0] == STARTS[1]).long()
        assert (stream.view(2, 2, -1) == torch.tensor([[0], [1]])).all()
        words = torch.nn.functional.one_hot(scripts[stream, tokens.size(1) - 1], WORDS)
        return (words * (8.0 + (stream == sure))[:, None])[:, None]

    monkeypatch.setattr(made.model, "features", features)
    made.model.decoder.output_projection = torch.nn.Identity()
    search = BeamSearch(made.task.target_dictionary, 5, 1, 0, 5)
    found = made.model.translate(made.model.read(SOURCES, []), search)
    assert [each.tokens for each in found] == [expected] * 2


def test_fillers_do_not_make_a_short_translation_win():
    scripts = torch.tensor([[4, 5, BOS, BOS, BOS, BOS, EOS], [6, 7, 8, 9, 10, 11, EOS]])
    chances = torch.tensor([[0.4, 0.4, *[0.99] * 5], [*[0.6] * 6, 0.99]])

    def features(tokens, memories, cache):
        step = tokens.size(1) - 1
        probs = ((1 - chances[:, step, None]) / (WORDS - 1)).repeat(1, WORDS)
        return probs.scatter(1, scripts[:, step, None], chances[:, step, None]).log()[:, None]

    made = tiny("sync_bidirectional")
    made.model.features, made.model.decoder.output_projection = features, torch.nn.Identity()
    search = BeamSearch(made.task.target_dictionary, 2, 1, 0, 9)
    [found] = made.model.translate(made.model.read(SOURCES[:1], []), search)
    assert found.tokens == [11, 10, 9, 8, 7, 6]


def test_the_shorter_stream_is_filled_before_its_end():
    streams = torch.stack([rows([4, 5, 6], [7]), backwards(rows([8], [9, 10, 11]))], dim=1)
    assert filled(streams).tolist() == [
        [[4, 5, 6, EOS], [8, BOS, BOS, EOS]],
        [[7, BOS, BOS, EOS], [11, 10, 9, EOS]],
    ]


@pytest.mark.parametrize("name", ["async_bidirectional", "sync_bidirectional"])
def test_the_translation_depends_on_the_draft(name):
    model, drafts = tiny(name).model.eval(), drafts_of(name)
    other = [*drafts[:-1], drafts[-1].masked_fill(drafts[-1] > EOS, WORDS - 1)]
    old, new = (predictions(model, TARGET, *each)[0].features[0] for each in (drafts, other))
    assert (old - new).abs().max() > 1e-3


@each_system
def test_every_weight_learns_and_padding_changes_no_loss(name):
    made = tiny(name)
    made.model.eval()

    def loss(*places):
        texts = [text[list(places)] for text in (SOURCES, TARGET, *drafts_of(name))]
        sources, target, *drafts = (text[:, (text != PAD).any(dim=0)] for text in texts)
        sample = dict(net_input={"src_tokens": sources}, target=target, drafts=drafts)
        return made.criterion(made.model, sample | {"ntokens": int((target != PAD).sum())})[0]

    assert_close(loss(0, 1), loss(0) + loss(1))
    loss(0, 1).backward()
    assert [n for n, each in made.model.named_parameters() if each.grad is None] == []


@each_system
def test_a_seed_gives_the_baselines_weights_to_what_they_share(name):
    ours, baseline = tiny(name).model.state_dict(), build(BASELINE).model.state_dict()
    shared = [key for key in baseline if not key.endswith("_float_tensor")]
    assert all(torch.equal(ours[key], baseline[key]) for key in shared)


def test_distillation_does_not_move_the_teacher():
    model = tiny("future_kd").model
    model(SOURCES, TARGET, [])[-1].backward()
    assert model.bridge[0].weight.grad.any() and model.teacher.layers[0].fc1.weight.grad is None
