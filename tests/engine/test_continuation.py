"""A raised budget goes on from the shorter training, and ends as an unbroken one would."""

from pathlib import Path

import pytest

from nmt_repro.engine import checkpoints
from nmt_repro.jobs.continuation import finished_trainings, shorter_training
from nmt_repro.storage.states import ModelState
from trainings import FUNMT, assert_same_weights, before_update, prepared, saved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("data"))


def folder_of(data, **settings):
    return ModelState(data.arguments("", **settings)["training"].fingerprint).folder


def trained(data, **settings):
    return data.train(folder_of(data, **settings), **settings)


def starting(fraction):
    return FUNMT | dict(agreement_start_fraction=fraction)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (dict(max_updates=6, save_every=3), dict(max_updates=11, save_every=3)),
        (dict(max_updates=6, patience=9), dict(max_updates=11, patience=9)),  # within an epoch
        (dict(max_epochs=1, save_every=3), dict(max_epochs=3, save_every=3)),
        (dict(max_updates=4, system=starting(0.5)), dict(max_updates=8, system=starting(0.25))),
    ],
)
def test_it_ends_with_the_checkpoints_of_an_unbroken_training(data, monkeypatch, short, long):
    unbroken, first = data.train("unbroken", **long), trained(data, **short)
    before_update(monkeypatch, first.updates - 1, lambda _: pytest.fail("it repeats an update"))
    record, folder = trained(data, **long), folder_of(data, **long)
    assert (record.continues, record.restarts) == (first.fingerprint, 0)
    assert saved(folder) == saved("unbroken")
    assert_same_weights(folder, "unbroken")
    assert all(point in record.curve for point in unbroken.curve)
    losses = (
        checkpoints.load(Path(model, "checkpoint_last.pt"))["extra_state"]["valid_losses"]
        for model in (folder, "unbroken")
    )
    assert next(losses) == next(losses)
    assert ModelState(first.fingerprint).facts == first


def test_a_torn_copy_is_made_again(data, monkeypatch):
    trained(data, max_updates=6, save_every=2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(checkpoints, "write", lambda *_: 1 / 0)
        trained(data, max_updates=8, save_every=2)
    record = trained(data, max_updates=8, save_every=2)
    assert record.continues and len(record.checkpoints) == 4


@pytest.mark.parametrize(
    ("settings", "obstacle"),
    [
        (dict(schedule="linear"), "a linear schedule"),
        (dict(system=starting(0.5)), "agreement starts"),
        (dict(precision="bf16"), "rounded weights"),
    ],
)
def test_other_updates_are_not_continued_and_the_reason_is_given(data, settings, obstacle):
    trained(data, max_updates=4, **settings)
    longer = data.arguments("", max_updates=8, **settings)["training"]
    assert obstacle in shorter_training(longer, finished_trainings()).obstacle
    assert not trained(data, max_updates=8, **settings).continues


def test_neither_another_setting_nor_a_retraining_is_continued(data):
    trained(data, max_updates=2)
    longer, other = (data.arguments("", max_updates=4, lr=lr)["training"] for lr in (0.01, 0.02))
    assert shorter_training(longer, finished_trainings())
    Path(f"results/retired/{longer.fingerprint}-20260101").mkdir(parents=True)
    assert not any(shorter_training(one, finished_trainings()) for one in (longer, other))
