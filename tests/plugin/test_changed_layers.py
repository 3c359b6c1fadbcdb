"""A method's changes to fairseq's modules, against the same model on stock fairseq's own path."""

import copy
import dataclasses
from argparse import Namespace
from functools import cache

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.data.data_utils import collate_tokens
from fairseq.models.transformer import TransformerDecoderBase, TransformerModel
from fairseq.modules import LayerNorm, LearnedPositionalEmbedding, MultiheadAttention
from fairseq.modules.transformer_layer import TransformerDecoderLayerBase as DecoderLayer
from fairseq.modules.transformer_layer import TransformerEncoderLayerBase as EncoderLayer
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from nmt_repro_fairseq import method
from nmt_repro_fairseq.export import NotPlainError, transformer_weights
from nmt_repro_fairseq.method import Method, Predictions, Term, replace
from nmt_repro_fairseq.methods import future_kd, right_to_left
from nmt_repro_fairseq.targets import EOS, PAD, backwards, inputs_for
from nmt_repro_fairseq.tuned import decoder as parts
from nmt_repro_fairseq.tuned import plain
from nmt_repro_fairseq.tuned.layers import is_plain_encoder, tune
from nmt_repro_fairseq.tuned.search import BeamSearch
from tiny_models import AGREEING, FUNMT, PRE_NORM, WORDS, build

METHOD = "--arch method --task method_translation --criterion method --method x"
METHOD += " --label-smoothing 0.1"
ON_FUNMT = f"{METHOD} --arch funmt_method --criterion funmt_method {AGREEING}"
BRANCHES = "--parallel-encoder aapa --branches 2"


class Windowed(MultiheadAttention):
    """It has no idea of incremental decoding, in which it would see one query at place 0."""

    def forward(self, query, key, value, **options):
        far = (torch.arange(len(query))[:, None] - torch.arange(len(key))).abs() > 1
        given = options.get("attn_mask")
        options["attn_mask"] = -1e4 * far + (0 if given is None else given)
        return super().forward(query, key, value, **options)


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


class Running(nn.LayerNorm):
    """It works along the time axis, which fairseq puts first."""

    def forward(self, x):
        return super().forward(x + x.cumsum(0))


class NearEncoderLayer(EncoderLayer):
    def forward(self, x, encoder_padding_mask):
        places = torch.arange(len(x))
        return super().forward(
            x, encoder_padding_mask, ((places[:, None] - places).abs() > 1).to(x)
        )


class HalvedDecoderLayer(DecoderLayer):
    def residual_connection(self, x, residual):
        return residual + x / 2


class ReadsFirstLayer(TransformerDecoderBase):
    def extract_features(self, tokens, encoder_out, **options):
        first = encoder_out | {"encoder_out": encoder_out["encoder_states"][1:2]}
        return super().extract_features(tokens, first, **options)


def become(kind, *modules):
    for module in modules:
        module.__class__ = kind


def each(root, kind):
    return [module for module in root.modules() if isinstance(module, kind)]


def last(stack):
    return each(stack, (EncoderLayer, DecoderLayer))[-1]


def first(stack):
    return each(stack, (EncoderLayer, DecoderLayer))[0]


def doubling(module, arguments, output):
    return (2 * output[0], *output[1:]) if isinstance(output, tuple) else 2 * output


def in_both(change):
    return lambda m: (change(first(m.encoder)), change(last(m.decoder)))


CHANGES = {
    "activation": in_both(lambda layer: setattr(layer, "activation_fn", functional.gelu)),
    "own activation": in_both(lambda layer: setattr(layer, "activation_fn", torch.sin)),
    "encoder attention": lambda m: become(Windowed, first(m.encoder).self_attn),
    "decoder attention": lambda m: become(Windowed, last(m.decoder).self_attn),
    "source attention": lambda m: become(Windowed, last(m.decoder).encoder_attn),
    "feed-forward": in_both(lambda layer: become(Doubled, layer.fc2)),
    "no bias": in_both(lambda layer: setattr(layer.fc1, "bias", None)),
    "other width": lambda m: vars(first(m.encoder))["_modules"].update(
        fc1=nn.Linear(32, 8), fc2=nn.Linear(8, 32)
    ),
    "other norm order": lambda m: setattr(first(m.encoder), "normalize_before", False),
    "norm along time": lambda m: become(Running, last(m.decoder).final_layer_norm),
    "final norm": lambda m: become(Running, m.decoder.layer_norm),
    "zero attention": in_both(lambda layer: setattr(layer.self_attn, "add_zero_attn", True)),
    "hook on a part": in_both(lambda layer: layer.fc1.register_forward_hook(doubling)),
    "hook on attention": in_both(lambda layer: layer.self_attn.register_forward_hook(doubling)),
    "replaced forward": in_both(lambda layer: setattr(layer.fc2, "forward", lambda x: x[..., :32])),
    "embedding norm": lambda m: [
        setattr(stack, "layernorm_embedding", LayerNorm(32)) for stack in (m.encoder, m.decoder)
    ],
    "no positions": lambda m: [setattr(s, "embed_positions", None) for s in (m.encoder, m.decoder)],
    "learned positions": lambda m: setattr(
        m.decoder, "embed_positions", LearnedPositionalEmbedding(64, 32, PAD)
    ),
    "encoder layers": lambda m: replace(m.encoder, EncoderLayer, lambda _: NearEncoderLayer(m.cfg)),
    "output bias": lambda m: setattr(m.decoder, "output_projection", nn.Linear(32, WORDS)),
    "output layer": lambda m: setattr(
        m.decoder, "output_layer", lambda x: m.decoder.output_projection(x.tanh())
    ),
}
OF_WHOLE_LAYERS = {
    "decoder layer": lambda m: become(HalvedDecoderLayer, last(m.decoder)),
    "hook on a layer": in_both(lambda layer: layer.register_forward_hook(doubling)),
    "extra norm": lambda m: setattr(last(m.decoder), "ffn_layernorm", LayerNorm(48)),
}
OF_THE_DECODER = {"decoder": lambda m: become(ReadsFirstLayer, m.decoder)}
ALL = CHANGES | OF_WHOLE_LAYERS | OF_THE_DECODER


class ByLayers(Method):
    def features(self, tokens, memories, cache):
        x = parts.embed(self.decoder, tokens, cache)
        for layer in self.decoder.layers:
            x = self.layer(x, layer, memories[0], cache)
        return parts.final_norm(x, self.decoder)

    layer = staticmethod(parts.decoder_layer)


class ByParts(ByLayers):
    def layer(self, x, layer, source, cache):
        x = parts.memory_attention(parts.self_attention(x, layer, cache), layer, source)
        return parts.feed_forward(x, layer)


@cache
def untuned(*flags):
    """No bias is 0, and sentences end here and there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(method, "find_method", lambda *_: Method)
        patch.setattr(method, "tune", lambda _: None)
        made = build(METHOD, PRE_NORM, *flags)
    for weights in made.model.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    return made


def changed(change, kind=Method, encoder="", is_tuned=True):
    made = untuned(encoder)
    settings = {id(each): each for each in (made.model.cfg, made.model.args)}  # slow to copy
    made = dataclasses.replace(made, model=copy.deepcopy(made.model, settings))
    become(kind, made.model)
    torch.manual_seed(2)
    change(made.model)
    if is_tuned:
        tune(made.model)
    return made


def pair(*arguments):
    return changed(*arguments), changed(*arguments, is_tuned=False)


def on_funmt(monkeypatch, kind, *flags, **members):
    monkeypatch.setattr(method, "find_method", lambda *_: type("Model", (kind,), members))
    return build(ON_FUNMT, *flags)


def loss_and_gradients(made, loss):
    made.model.zero_grad()
    loss.backward()
    return loss, {name: weights.grad for name, weights in made.model.named_parameters()}


def ours(made):
    loss, _, _ = made.criterion(made.model, made.batch() | {"drafts": []})
    return loss_and_gradients(made, loss)


def stock(made):
    batch = made.batch()
    logits, _ = TransformerModel.forward(made.model, **batch["net_input"])
    log_probs, labels = logits.log_softmax(-1).flatten(0, 1), batch["target"].flatten()
    return loss_and_gradients(made, label_smoothed_nll_loss(log_probs, labels, 0.1, PAD)[0])


def stock_search(made, source):
    """fairseq's generator, with whole passes in place of its incremental ones."""
    options = Namespace(beam=2, lenpen=1, max_len_a=1, max_len_b=1)
    generator = made.task.build_generator([made.model.eval()], options)
    generator.model.has_incremental = False
    given = {"src_tokens": source[None], "src_lengths": torch.tensor([len(source)])}
    generator.model.forward_encoder = lambda given: [
        made.model.encoder(**given, return_all_hiddens=True)
    ]
    best = generator.generate([made.model], {"net_input": given})[0][0]
    return best["tokens"].tolist()[:-1], pytest.approx(best["score"].item(), abs=1e-4)


CASES = [
    *((Method, "", name) for name in ALL),
    *((Method, BRANCHES, name) for name in CHANGES),
    *((ByLayers, "", name) for name in CHANGES | OF_WHOLE_LAYERS),
    *((ByParts, "", name) for name in CHANGES),
]


@pytest.mark.parametrize(("kind", "encoder", "name"), CASES)
def test_a_changed_model_trains_and_searches_as_on_stock_fairseq(kind, encoder, name):
    tuned, untuned = pair(ALL[name], kind, encoder)
    assert_close(found := ours(tuned), stock(untuned), rtol=1e-4, atol=1e-4)
    assert abs(found[0] - ours(changed(bool, kind, encoder))[0]) > 1e-3

    # They are alike in length, since a window over the source would move with the padding.
    sources = torch.tensor([[4, 9, 6, EOS], [7, 20, 11, EOS]])
    model, search = tuned.model.eval(), BeamSearch(tuned.task.target_dictionary, 2, 1, 1, 1)
    with torch.inference_mode():
        best = model.translate(model.read(sources, []), search)
    assert [each[:2] for each in best] == [stock_search(untuned, source) for source in sources]


def test_a_changed_decoder_keeps_each_sentences_source_when_others_end():
    tuned, untuned = pair(ALL["decoder"])
    sources = [torch.tensor([*range(4, 5 + n), EOS]) for n in (0, 5, 2, 7)]
    model, search = tuned.model.eval(), BeamSearch(tuned.task.target_dictionary, 2, 1, 1, 1)
    with torch.inference_mode():
        best = model.translate(model.read(collate_tokens(sources, PAD, left_pad=True), []), search)
    assert [each[:2] for each in best] == [stock_search(untuned, source) for source in sources]
    assert len({len(each.tokens) for each in best}) > 2


@pytest.mark.parametrize("name", OF_WHOLE_LAYERS)
def test_a_layer_with_code_of_its_own_is_not_computed_part_by_part(name):
    with pytest.raises(ValueError, match="Call it whole"):
        ours(changed(ALL[name], ByParts))


def test_a_changed_projection_is_called_where_fairseqs_shortcut_would_skip_it():
    def doubled(model):
        become(Doubled, first(model.encoder).self_attn.v_proj, last(model.decoder).self_attn.v_proj)

    def same_by_weights(model):
        for layer in (first(model.encoder), last(model.decoder)):
            for weights in layer.self_attn.v_proj.parameters():
                weights.data *= 2

    losses = [ours(changed(c))[0] for c in (doubled, same_by_weights)]
    assert_close(*losses)


def test_changes_that_come_after_the_model_is_built_take_effect(monkeypatch):
    tuned, untuned = pair(bool)
    assert plain.is_plain_decoder(tuned.model.decoder) and is_plain_encoder(tuned.model.encoder)
    for made in (tuned, untuned):
        CHANGES["hook on a part"](made.model)
    assert_close(ours(tuned), stock(untuned), rtol=1e-4, atol=1e-4)

    tuned, untuned = pair(bool)
    for kind in (EncoderLayer, DecoderLayer):
        monkeypatch.setattr(kind, "residual_connection", HalvedDecoderLayer.residual_connection)
    assert_close(ours(tuned), stock(untuned), rtol=1e-4, atol=1e-4)


def test_the_changes_that_a_model_without_a_record_of_its_code_never_ran_are_known():
    ignored = {name for name in ALL if plain.once_ignored(changed(ALL[name]).model)}
    assert ALL.keys() - ignored == {
        *("other width", "other norm order", "norm along time", "final norm", "no positions"),
        *("learned positions", "encoder layers", "decoder layer", "hook on a layer", "decoder"),
    }


EXPORTS = ALL | {
    "scale": lambda m: setattr(m.encoder, "embed_scale", 1.0),
    "heads": lambda m: setattr(last(m.decoder), "self_attn", MultiheadAttention(32, 4)),
    "one more layer": lambda m: m.decoder.layers.append(DecoderLayer(m.cfg)),
    "untied": lambda m: setattr(m.decoder, "output_projection", nn.Linear(32, WORDS, bias=False)),
    "other positions": lambda m: m.encoder.embed_positions.weights.mul_(2),
    "own search": lambda m: become(right_to_left.Model, m),
}


def test_only_a_method_that_decodes_as_a_plain_transformer_is_exported(monkeypatch):
    plain_one = changed(bool).model
    monkeypatch.setattr(TransformerModel, "build_model", lambda *_: plain_one)  # It is slow.
    for change in EXPORTS.values():
        with pytest.raises(NotPlainError):
            transformer_weights(changed(change).model, None)
    with_a_head = changed(lambda m: setattr(m.decoder, "head", nn.Linear(32, 1))).model
    assert transformer_weights(with_a_head, None).keys() == plain_one.state_dict().keys()


def test_an_override_that_would_never_be_called_is_refused():
    with pytest.raises(TypeError, match=r"Model\.get_normalized_probs would never be called"):
        type("Model", (Method,), {"get_normalized_probs": None})


@pytest.mark.parametrize(("kind", "encoder"), [(Method, BRANCHES), (ByLayers, ""), (ByParts, "")])
def test_a_method_that_changes_nothing_on_funmt_is_funmt(monkeypatch, kind, encoder):
    combined = on_funmt(monkeypatch, kind, encoder)
    funmt = build(FUNMT, AGREEING, encoder, "--label-smoothing 0.1")
    assert_close(ours(combined)[1], funmt.gradients(), rtol=1e-4, atol=1e-4)


def test_on_funmt_a_methods_terms_take_the_place_of_the_forward_loss(monkeypatch):
    def objective(self, target, memories, drafts):
        features = self.features(inputs_for(target), memories, None)
        yield Predictions(features, target, 2.0, "words")
        yield Term("constant", torch.tensor(7.0), 3)

    made = on_funmt(monkeypatch, Method, "--lambda-r 0.25", objective=objective)
    _, _, log = made.criterion(made.model, made.batch() | {"drafts": []})
    alone = build(FUNMT, AGREEING, "--label-smoothing 0.1").log()
    forward = 2 * alone["forward_loss"] + 3 * 7
    expected = 0.75 * forward + 0.25 * alone["reverse_loss"] + alone["agreement_loss"]
    assert float(log["loss"]) == pytest.approx(expected)
    assert float(log["term/words"]) == pytest.approx(alone["forward_loss"])
    assert log["term/constant"] == 7


def test_on_funmt_a_right_to_left_method_is_funmt_on_reversed_targets(monkeypatch):
    made = on_funmt(monkeypatch, right_to_left.Model)
    funmt = build(FUNMT, AGREEING, "--label-smoothing 0.1")
    batch = funmt.batch()
    batch["target"] = backwards(batch["target"])
    batch["net_input"]["prev_output_tokens"] = inputs_for(batch["target"])
    assert_close(ours(made)[0], funmt.criterion(funmt.model, batch)[0])


def test_on_funmt_every_weight_of_a_method_learns_and_decoding_drops_both_extras(monkeypatch):
    made = on_funmt(monkeypatch, future_kd.Model, '--method-options {"weight":1}')
    assert all(gradient is not None for gradient in ours(made)[1].values())
    made.model.make_generation_fast_()
    assert made.model.teacher is None and made.model.reverse_decoder is None
