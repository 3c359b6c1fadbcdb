"""Every kind of model on a real GPU, against the CPU and stock fairseq: ./run-tests --gpu."""

from functools import partial
from pathlib import Path

import pytest
import torch
from fairseq import utils
from torch.testing import assert_close

from nmt_repro.benchmark.run import fill_dictionaries
from nmt_repro.benchmark.training import real_batches
from nmt_repro.config.loading import load_config
from nmt_repro.config.schema import Search
from nmt_repro.engine.drafts import draft
from nmt_repro.engine.speed import build_trainer
from nmt_repro.engine.train import train
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.text.reading.lines import read_lines
from replay import assert_searches_agree
from tiny_models import HALVES, PRE_NORM, SYSTEMS, after_half_precision_updates, stock_and_tuned
from trainings import before_update, interrupt, prepared

pytestmark = pytest.mark.gpu

GPU = dict(gpu=True)
BUDGET = dict(width=32, dropout=0, lr=5e-3, max_updates=24, save_every=8)
TRAINED = [
    *("transformer", "funmt", "funmt_kl", "funmt_dropnet", "apa6", "aapa2", "acpa5"),
    *("future_cost", "future_kd", "async_bidirectional", "sync_bidirectional"),
]
# How far a validation loss may be from the CPU's. fp32 is TF32 where the card has it.
BITS = {"fp32": 0.03, "mixed": 0.1, "fp16": 0.1, "bf16": 0.1}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = prepared(tmp_path_factory.mktemp("data"), pairs=200)
    fill_dictionaries(data.folder / "binary", 2560, data.folder / "binary")
    return data


@pytest.mark.parametrize("norm", ["", PRE_NORM], ids=["post", "pre"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_losses_and_gradients_are_those_of_the_stock_layers(system, norm):
    stock, tuned = stock_and_tuned(system, norm)
    for tiny in (stock, tuned):
        tiny.model.cuda()
    assert tuned.log() == pytest.approx(stock.log(), rel=1e-5, abs=1e-5)
    assert_close(tuned.gradients(), stock.gradients(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("precision", HALVES)
def test_half_precision_updates_are_those_of_fairseqs_optimizer(precision):
    assert_close(*after_half_precision_updates(precision, "cuda"), rtol=0, atol=0)


@pytest.mark.parametrize("name", TRAINED)
def test_it_trains_resumes_and_decodes_as_on_the_cpu(data, monkeypatch, name):
    systems = load_config().systems
    drafts = [Path(each, "drafts/x/drafts.json") for each in systems[name].drafts]
    for each, record in zip(systems[name].drafts, drafts, strict=True):
        data.train(each, systems[each].model_dump(), GPU, **BUDGET)
        draft(Path(each, "training.json"), data.folder / "binary", True, record)

    def trained(folder, placement, precision):
        settings = BUDGET | dict(precision=precision)
        arguments = data.arguments(folder, systems[name].model_dump(), placement, **settings)
        train(**arguments | dict(drafts=drafts))
        return TrainingRecord.load(arguments["output"])

    def translate(folder, device):
        translator = Translator(Path(folder, "training.json"), Search(beam=3), device)
        lines = list(read_lines(data.files("valid")[0]))[:8]  # one batch on both devices
        return translator.translate(lines, translator.checkpoints[-1:]).text

    def losses(record):
        return [point.values["nll_loss"] for point in record.curve if point.split == "valid"]

    expected = losses(trained("cpu", {}, "fp32"))
    assert expected[-1] < expected[0] - 0.2
    for precision, bits in BITS.items():
        before_update(monkeypatch, 12, interrupt)
        with pytest.raises(KeyboardInterrupt):
            trained(precision, GPU, precision)
        record = trained(precision, GPU, precision)
        assert (record.restarts, record.device) == (1, torch.cuda.get_device_name())
        # The synchronous decoder draws on the device, so its random numbers are others.
        bits = 0.1 if name == "sync_bidirectional" else bits
        assert losses(record)[-1] == pytest.approx(expected[-1], abs=bits)

        texts = assert_searches_agree(
            monkeypatch, *(partial(translate, precision, d) for d in ("cpu", "cuda"))
        )
        assert all(texts)


def test_a_sentence_that_does_not_fit_stops_the_training(data, monkeypatch):
    def allocate(*_):
        torch.empty(2**40, device="cuda")

    before_update(monkeypatch, 4, lambda t: t.model.encoder.register_forward_hook(allocate))
    with pytest.raises(UserError, match="smaller batches do not help"):
        data.train("model", {}, GPU, **BUDGET)


@pytest.mark.parametrize("name", ["transformer", "funmt", "aapa2"])
def test_the_host_never_waits_between_logged_updates(data, name):
    training = data.arguments("model", load_config().systems[name].model_dump(), max_updates=5000)
    trainer = build_trainer(training["training"], data.folder / "binary", gpu=True)
    first, second = real_batches(data.folder / "binary", 256, 2)
    trainer.train_step([first])
    second = utils.move_to_cuda(second)
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.train_step([second])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.get_num_updates() == 2


def test_a_job_with_too_few_cards_fails_at_once(data):
    cards = torch.cuda.device_count() + 1
    with pytest.raises(UserError, match=f"should have {cards} GPUs .* invalid device"):
        data.train("model", {}, GPU | dict(processes_per_node=cards), **BUDGET)
