"""One update: what the host does in it, and the precisions in which it is made."""

from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from fairseq import utils

from nmt_repro.benchmark.operations import Counts
from nmt_repro.benchmark.training import real_batches
from nmt_repro.engine import checkpoints, precision
from nmt_repro.engine.speed import build_trainer
from nmt_repro.errors import UserError
from nmt_repro_fairseq.method import Method
from nmt_repro_fairseq.tuned.sublayers import product_dtype
from tiny_models import HALVES
from trainings import FUNMT, assert_same_weights, before_update, interrupt, prepared, saved, weights

pytestmark = pytest.mark.slow

SYSTEMS = {"transformer": {}, "funmt": FUNMT, "aapa": dict(encoder="aapa", branches=2)}
MIXED = dict(system=FUNMT, precision="mixed", max_updates=8, save_every=3)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("data"))


def warmed_up(data, system):
    """With the `cpu` recipe's layers, and a batch."""
    layers = dict(encoder_layers=3, clip_norm=1, max_updates=5000)
    training = data.arguments("model", SYSTEMS[system], **layers)["training"]
    trainer = build_trainer(training, data.folder / "binary")
    [batch] = real_batches(data.folder / "binary", 256, 1)
    trainer.train_step([batch])
    return trainer, batch


def test_operations_and_stalls_are_counted():
    x = torch.ones(3)
    with Counts() as counts:
        bool((x.view(1, 3) + 1).any()), x.nonzero()
    assert (counts.operations, counts.stalls) == (4, 2)


@pytest.mark.parametrize(("system", "most"), [("transformer", 310), ("funmt", 560)])
def test_an_update_has_few_operations_and_no_stall(data, system, most):
    trainer, batch = warmed_up(data, system)
    with Counts() as counts:
        trainer.train_step([batch])
    assert counts.stalls == 0 and 0.9 * most < counts.operations <= most


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_update_needs_the_value_of_no_tensor(data, monkeypatch, system):
    """Tensors on torch's `meta` device have none, and take the same paths as those on a GPU."""
    trainer, batch = warmed_up(data, system)
    trainer.model.to("meta")
    trainer._build_optimizer()
    monkeypatch.setattr(torch, "_fused_adamw_", lambda *_, **__: None)  # it has no meta kernel
    monkeypatch.setattr(torch.nn.utils, "get_total_norm", lambda tensors, **_: tensors[0].norm())
    trainer.train_step([utils.apply_to_sample(lambda tensor: tensor.to("meta"), batch)])
    with pytest.raises(NotImplementedError, match="meta tensor"):
        trainer.log_updates()


def test_a_divergence_between_two_logged_updates_is_never_saved(data, monkeypatch):
    before_update(monkeypatch, 4, lambda t: t.model.encoder.layer_norm.bias.data.fill_(torch.nan))
    with pytest.raises(UserError, match="diverged"):
        data.train("model", max_updates=5000, save_every=3)
    assert saved("model") == ["checkpoint_1_3.pt"]


@pytest.fixture
def old_card(monkeypatch):
    """It has no bf16. The loss scale is raised so steeply that it overflows again and again."""
    monkeypatch.setattr(precision, "mixed_dtype", lambda gpu: torch.half)
    monkeypatch.setattr(precision, "UPDATES_BETWEEN_RAISES", 1)
    monkeypatch.setattr(precision.LossScale.__init__, "__defaults__", (2**20,))


@pytest.mark.parametrize("half", ["bf16", "fp16"])
def test_mixed_precision_keeps_fp32_weights_and_resumes_exactly(data, monkeypatch, request, half):
    if half == "fp16":
        request.getfixturevalue("old_card")
    dtypes = set()

    def watch(trainer):
        layer = trainer.model.decoder.layers[0].final_layer_norm
        layer.register_forward_hook(lambda _, x, y: dtypes.add(product_dtype(layer.weight)))

    with monkeypatch.context() as patch:  # A hook takes its layer off the tuned path.
        before_update(patch, 0, watch)
        data.train("watched", **MIXED)
    unbroken = data.train("unbroken", **MIXED)
    before_update(monkeypatch, 5, interrupt)
    with pytest.raises(KeyboardInterrupt):
        data.train("model", **MIXED)
    resumed = data.train("model", **MIXED)
    assert_same_weights("model", "unbroken")
    assert resumed.curve == unbroken.curve
    assert (resumed.restarts, resumed.precision) == (1, f"mixed {half}")
    assert dtypes == {HALVES[half]}
    matrix = weights("model")["decoder.layers.0.fc1.weight"]
    assert matrix.dtype == torch.float32 and not torch.equal(matrix, matrix.to(*dtypes).float())


def test_an_overflow_skips_no_batch(data, old_card):
    settings = MIXED | dict(dropout=0, lr=1e-3)
    mixed = data.train("mixed", **settings)
    full = data.train("full", **settings | dict(precision="fp32"))
    state = checkpoints.load(Path("mixed/checkpoint_last.pt"))["extra_state"]
    assert state["loss_scale"] < 2**20
    assert saved("mixed") == saved("full")  # they name the place in the epoch
    assert mixed.curve != full.curve
    for ours, exact in zip(mixed.curve, full.curve, strict=True):
        assert ours.values == pytest.approx(exact.values, abs=0.01)


@pytest.mark.parametrize(
    ("capability", "switch", "asked", "used"),
    [
        ((8, 0), "", "fp32", "tf32"),
        ((8, 0), "0", "fp32", "fp32"),
        ((7, 0), "", "fp32", "fp32"),
        ((9, 0), "", "mixed", "mixed bf16"),
        ((7, 5), "", "mixed", "mixed fp16"),
    ],
)
def test_a_card_uses_the_tensor_cores_that_it_has(monkeypatch, capability, switch, asked, used):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", switch)
    assert precision.arithmetic(asked, gpu=True) == used
    with precision.tensor_cores(gpu=True):
        assert torch.backends.cuda.matmul.allow_tf32 == (capability >= (8, 0) and switch != "0")
    assert not torch.backends.cuda.matmul.allow_tf32


@pytest.mark.parametrize("compares_sentences", [False, True])
def test_a_batch_is_split_only_if_the_loss_is_a_sum_over_sentences(data, compares_sentences):
    def objective(target, memories, drafts):
        if model.training and len(target) > 4:
            raise MemoryError
        yield from Method.objective(model, target, memories, drafts)
        means = memories[0].mean()
        yield (means @ means.T if compares_sentences else means.square()).sum()

    training = data.arguments("model", dict(module="right_to_left"), max_updates=9)["training"]
    trainer = build_trainer(training, data.folder / "binary")
    trainer.task.load_dataset("train")
    pairs, model = trainer.task.dataset("train"), trainer.get_model()
    model.objective = objective
    with pytest.raises(UserError, match="no sum over") if compares_sentences else nullcontext():
        trainer.train_step([pairs.collater([pairs[n] for n in range(8)])])
    assert trainer.get_num_updates() == (not compares_sentences)
