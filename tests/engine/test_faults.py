"""A training under faults. Slurm's own, and a killed driver, are in test_slurm and test_reruns."""

import errno
import multiprocessing
import os
import shutil
import signal
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from fairseq.trainer import Trainer

from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.selection import select
from nmt_repro.engine.train import _commit
from nmt_repro.engine.worker import _diagnose
from nmt_repro.errors import UserError
from nmt_repro.storage.records import Failure
from trainings import FUNMT, assert_same_weights, before_update, prepared, saved, weights

pytestmark = pytest.mark.slow

# Agreement starts with update 6. An epoch has four updates.
SETTINGS = dict(system=FUNMT | dict(agreement_start_fraction=0.5), max_updates=12, save_every=3)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = prepared(tmp_path_factory.mktemp("data"))
    data.train(data.folder / "unbroken", **SETTINGS)
    return data


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed(action):
    def child():
        torch.set_num_threads(1)  # a fork forgets it, and other threads would round differently
        action()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(timeout=120)
    process.terminate()
    assert process.exitcode == -signal.SIGKILL


def resumes_from(data, update):
    assert (
        checkpoints.updates_of(checkpoints.load(checkpoints.resume_point(Path("model")))) == update
    )
    data.train("model", **SETTINGS)
    assert f"@ {update} updates)" in Path("model/train.log").read_text()
    assert_same_weights("model", data.folder / "unbroken")
    assert saved("model") == saved(data.folder / "unbroken")
    assert not [*Path("model").glob("*.tmp"), *Path("model").glob("failure.json")]


@pytest.mark.parametrize(("update", "last_save"), [(5, 3), (8, 6)])
def test_sigkill(data, monkeypatch, update, last_save):
    def attempt():
        before_update(monkeypatch, update, die)
        data.train("model", **SETTINGS)

    killed(attempt)
    resumes_from(data, last_save)


def test_a_folder_that_takes_no_symbolic_links(data, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    def attempt():
        before_update(monkeypatch, 8, die)
        data.train("model", **SETTINGS)

    monkeypatch.setattr(Path, "symlink_to", refuse)
    killed(attempt)
    resumes_from(data, 6)
    assert not any(map(Path.is_symlink, Path("model").iterdir()))


def test_gpus_that_disagree_on_the_gradients_are_worth_a_retry(monkeypatch):
    """The error is the one that fairseq's own check raises."""
    monkeypatch.setattr("fairseq.distributed.utils.all_reduce", lambda norms, group: norms.add_(1))
    trainer = Mock(_grad_norm_buf=torch.zeros(2), data_parallel_rank=0, **{"cfg.common.amp": False})
    with pytest.raises(FloatingPointError) as raised:
        Trainer._check_grad_norms(trainer, 1.0)
    failure = _diagnose(raised.value, Path())
    assert (failure.cause, failure.repeats) == ("GPUs disagreed", False)


@pytest.mark.parametrize("update", [3, 6])
def test_a_kill_in_the_middle_of_a_save(data, monkeypatch, update):
    def write_half(_state, file):
        file.write(b"PK half of a checkpoint")
        file.flush()
        die()

    def attempt():
        before_update(monkeypatch, update, lambda _: setattr(torch, "save", write_half))
        data.train("model", **SETTINGS)

    killed(attempt)
    assert list(Path("model").glob("checkpoint*.tmp"))
    resumes_from(data, update)


def test_a_kill_between_a_save_and_the_link_to_it(data, monkeypatch):
    def attempt():
        before_update(monkeypatch, 4, lambda _: setattr(checkpoints, "tidy", die))
        data.train("model", **SETTINGS)

    killed(attempt)
    resumes_from(data, 6)


def killed_after_update_seven(data, monkeypatch):
    def attempt():
        before_update(monkeypatch, 7, die)
        data.train("model", **SETTINGS)

    killed(attempt)


def test_a_truncated_newest_checkpoint_costs_the_updates_since_the_one_before(data, monkeypatch):
    killed_after_update_seven(data, monkeypatch)
    os.truncate("model/checkpoint_2_6.pt", 5000)
    resumes_from(data, 3)


def test_without_a_whole_state_the_loss_is_named_and_nothing_starts_afresh(data, monkeypatch):
    killed_after_update_seven(data, monkeypatch)
    for name in saved("model"):
        os.truncate(f"model/{name}", 0)
    with pytest.raises(
        UserError, match=r"checkpoint_last\.pt is damaged.*All its updates are lost"
    ):
        data.train("model", **SETTINGS)


@pytest.mark.parametrize("lost", [-1, 1])
@pytest.mark.parametrize("fault", [os.unlink, lambda path: os.truncate(path, 5000)])
def test_no_other_checkpoint_takes_the_place_of_a_lost_one(data, fault, lost):
    model = shutil.copytree(data.folder / "unbroken", Path("model"), symlinks=True)
    fault(model / (name := saved(model)[lost]))
    search, valid = Search(selections=["last", "last_five"]), data.text("valid")
    with pytest.raises(UserError, match=f"{name} is (missing|damaged)"):
        select(model / "training.json", search, False, "bleu", valid, Path("out.json"), Path("out"))


def test_a_model_that_has_translated_is_never_replaced_unasked(data):
    Path("results/models/f/decoded/search").mkdir(parents=True)
    Path("results/models/f/decoded/search/selection.json").touch()
    with pytest.raises(UserError, match=r"checkpoint_last\.pt is missing.* retrain"):
        data.train("results/models/f", **SETTINGS)


def test_an_installation_from_git_records_its_commit(monkeypatch):
    origin = Path("nmt_repro-0.1.0.dist-info/direct_url.json")
    origin.parent.mkdir()
    origin.write_text('{"url": "x", "vcs_info": {"vcs": "git", "commit_id": "0123456789abcdef"}}')
    monkeypatch.setattr("nmt_repro.paths.PROJECT", Path("nmt_repro_workflow").absolute())
    assert _commit() == "0123456"


def test_ten_time_limits_shorter_than_the_saving_interval(data, monkeypatch):
    def attempt():
        before_update(monkeypatch, update, die)
        data.train("model", placement=dict(seconds_between_saves=0), **SETTINGS)

    for update in range(1, 11):  # noqa: B007
        killed(attempt)
    resumes_from(data, 10)


@pytest.mark.parametrize(("update", "name"), [(3, "checkpoint_2_6"), (6, "checkpoint_3_9")])
def test_a_full_disk(data, monkeypatch, update, name):
    partial = Path(f"model/{name}.pt.{os.getpid()}.tmp")
    before_update(monkeypatch, update, lambda _: partial.symlink_to("/dev/full"))
    with pytest.raises(UserError, match="The disk of model is full"):
        data.train("model", **SETTINGS)
    resumes_from(data, update)


def test_divergence_is_a_failure_with_its_cause(data):
    with pytest.raises(UserError, match=r"diverged \(gradients are Nan/Inf\)"):
        data.train("model", max_updates=12, lr=1e30)
    assert Failure.load(Path("model/failure.json")).repeats
    assert not Path("model/training.json").exists() and not Path("model/crash.pt").exists()


def cuda_out_of_memory(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.mark.parametrize("allocate", [cuda_out_of_memory, lambda *_: torch.empty(2**60)])
def test_a_sentence_that_does_not_fit_stops_the_training(data, monkeypatch, allocate):
    before_update(monkeypatch, 4, lambda t: t.model.encoder.register_forward_hook(allocate))
    with pytest.raises(UserError, match="smaller batches do not help"):
        data.train("model", **SETTINGS)
    resumes_from(data, 3)


@pytest.mark.parametrize("system", [None, SETTINGS["system"]])
def test_a_batch_that_does_not_fit_is_split_and_gives_the_same_updates(data, monkeypatch, system):
    def limit_memory(trainer):
        def in_the_backward_pass(_module, _inputs, output):
            if output["encoder_out"][0].requires_grad and output["encoder_out"][0].size(1) > 3:
                output["encoder_out"][0].register_hook(cuda_out_of_memory)

        trainer.model.encoder.register_forward_hook(in_the_backward_pass)

    # With so large an epsilon, Adam does not blow up the rounding of a gradient that is nearly 0.
    settings = SETTINGS | dict(system=system, dropout=0, adam_eps=1e-3)
    whole = data.train("whole", **settings)
    before_update(monkeypatch, 2, limit_memory)
    split = data.train("split", **settings)
    assert "a batch goes in 4 parts" in Path("split/train.log").read_text()
    assert (split.fingerprint, split.updates) == (whole.fingerprint, 12)
    torch.testing.assert_close(weights("split"), weights("whole"), atol=1e-4, rtol=0)


@pytest.mark.parametrize("cards", [1, 2])
def test_a_job_that_cannot_use_its_gpus_fails_at_once(data, cards):
    with pytest.raises(UserError, match=rf"should have {cards} GPUs? .* not compiled with CUDA"):
        data.train("model", placement=dict(gpu=True, processes_per_node=cards), **SETTINGS)
    assert not Path("model/train.log").exists()


@pytest.mark.parametrize(("precision", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.half)])
def test_half_precision_follows_full_precision(data, monkeypatch, precision, dtype):
    """On the CPU, so it shows that the setting reaches fairseq, and nothing of a GPU's kernels."""
    monkeypatch.setattr(torch.cuda, "current_device", lambda: None)  # the CPU's index
    settings = dict(system=FUNMT, max_updates=4, dropout=0, lr=1e-3)
    full, half = (data.train(p, precision=p, **settings) for p in ("fp32", precision))
    assert half.settings["recipe"]["precision"] == precision
    stored = checkpoints.load(Path(precision, "checkpoint_last.pt"))["model"]
    matrix = stored["decoder.layers.0.fc1.weight"]
    assert torch.equal(matrix, matrix.to(dtype).float())
    assert half.curve[-1].values == pytest.approx(full.curve[-1].values, abs=0.05)
