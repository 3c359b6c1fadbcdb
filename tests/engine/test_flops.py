"""The count of a training's FLOPs, against a calculation by hand."""

from pathlib import Path

import pytest

from nmt_repro.engine.flops import count_flops
from nmt_repro.text.reading.lines import read_lines
from nmt_repro_fairseq.tuned import onednn
from trainings import FUNMT, prepared

SIZE = dict(width=32, ffn_width=48, encoder_layers=3, decoder_layers=2, max_updates=10)
WIDTH, FFN = SIZE["width"], SIZE["ffn_width"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("data"), pairs=200)


def counted(data, system=None, **recipe):
    arguments = data.arguments("model", system, **SIZE | recipe)
    return count_flops(arguments["training"], arguments["binary"])


def by_hand(data, decoders):
    """A product of an a x b and a b x c matrix takes 2abc, and its two gradients twice that."""
    sides = (read_lines(data.folder / "subwords" / f"train.{side}") for side in ("src", "tgt"))
    words = 4 + len(list(read_lines(data.folder / "binary/dict.tgt.txt")))
    products = 0
    for pair in zip(*sides, strict=True):
        s, t = (len(line.split()) + 1 for line in pair)
        encoder_layer = 4 * s * WIDTH**2 + 2 * s * s * WIDTH + 2 * s * WIDTH * FFN
        self_attention = 4 * t * WIDTH**2 + 2 * t * t * WIDTH
        source_attention = 2 * (s + t) * WIDTH**2 + 2 * s * t * WIDTH
        decoder = 2 * (self_attention + source_attention + 2 * t * WIDTH * FFN) + t * WIDTH * words
        products += 3 * encoder_layer + decoders * decoder
    return 6 * products


@pytest.mark.parametrize(("system", "decoders"), [({}, 1), (FUNMT, 2)])
def test_an_epoch_takes_what_a_calculation_by_hand_gives(data, system, decoders):
    flops = counted(data, system)
    assert flops.total(flops.updates_per_epoch) == pytest.approx(by_hand(data, decoders), rel=0.02)


@pytest.mark.slow
def test_the_count_is_that_of_the_mathematics_and_not_of_the_machine(data, monkeypatch):
    plain = counted(data)
    monkeypatch.setattr(onednn, "IS_FASTER", not onednn.IS_FASTER)
    assert counted(data, precision="fp16", dropout=0.3, attention_dropout=0.1) == plain
    assert counted(data, dict(module="right_to_left")) == plain  # through the tuned layers
    assert counted(data, dict(encoder="aapa", branches=2)) == plain
    assert counted(data, FUNMT | dict(second_decoder="forward")) == counted(data, FUNMT)


METHOD = """\
from nmt_repro_fairseq.method import Method

class Model(Method):
    def objective(self, target, memories, drafts):
        {}
        for _ in range(2):
            yield from super().objective(target, memories, drafts)
"""


@pytest.mark.slow
def test_a_users_method_is_counted_and_one_that_fails_on_the_cpu_says_why(data):
    Path("methods").mkdir()
    Path("methods/twice.py").write_text(METHOD.format("pass"))
    Path("methods/cuda.py").write_text(METHOD.format("raise RuntimeError('it needs a GPU')"))
    twice = counted(data, dict(module="twice"))
    assert counted(data).per_update * 1.4 < twice.per_update < counted(data, FUNMT).per_update
    assert counted(data, dict(module="cuda")).fault == "it needs a GPU"


def test_a_drafters_training_is_part_of_the_cost(data):
    arguments = data.arguments("model", dict(module="async_bidirectional"), **SIZE)
    drafter = data.arguments("drafter", dict(module="right_to_left"), **SIZE)["training"]
    training = arguments["training"].model_copy(update={"drafters": [drafter]})
    assert count_flops(training, arguments["binary"]).earlier == counted(data).total(10)


def test_a_training_records_its_count_and_the_updates_of_an_epoch_are_fairseqs(data):
    record = data.train("model", **SIZE | dict(max_updates=None, max_epochs=1, max_tokens=128))
    assert record.updates == record.flops.updates_per_epoch
    assert record.training_flops == pytest.approx(by_hand(data, 1), rel=0.02)
