"""Several processes on the CPU against one. Dropout is off, since each process draws its own."""

import os
import sys
from pathlib import Path

import pytest
import torch

from nmt_repro.engine.train import train
from nmt_repro.errors import UserError
from nmt_repro.planning.method_identity import identify
from nmt_repro.storage.records import TrainingRecord
from trainings import FUNMT, before_update, interrupt, prepared, weights

pytestmark = pytest.mark.slow

# Ten batches make three updates an epoch, and the third leaves one process an empty batch after a
# real one. Adam's large epsilon keeps it from blowing rounding errors up to whole steps.
SETTINGS = dict(tokens_per_update=512, max_tokens=128, max_updates=8, save_every=1)
SETTINGS |= dict(dropout=0, adam_eps=1e-3)
AGREEING_HALFWAY = FUNMT | dict(agreement_start_fraction=0.5)
TWO = dict(processes_per_node=2)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("data"), pairs=48)


def assert_matches_one_process(data, record, system):
    alone = data.train("one", system, **SETTINGS)
    assert (record.processes, alone.processes) == (2, 1)
    torch.testing.assert_close(weights("two"), weights("one"), rtol=0, atol=2e-5)
    for ours, theirs in zip(record.curve, alone.curve, strict=True):
        if ours.split == "train":
            assert ours.values == pytest.approx(theirs.values, abs=2e-3)


@pytest.mark.parametrize(
    "system",
    [AGREEING_HALFWAY | dict(agreement="kl"), dict(encoder="aapa", branches=2)],
    ids=["kl", "aapa"],
)
def test_two_processes_match_one(data, system):
    assert_matches_one_process(data, data.train("two", system, TWO, **SETTINGS), system)


METHOD = """
from nmt_repro_fairseq.method import Method, Term

class Model(Method):
    def objective(self, target, memories, drafts):
        yield from super().objective(target, memories, drafts)
        yield Term(f"size{target.size(1) % 2}", memories[0].mean().square().sum(), 0.01)
"""


def test_two_processes_match_one_for_a_method_on_funmt_whose_terms_vary(data, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("methods").mkdir()
    Path("methods/varying.py").write_text(METHOD)
    system, records = AGREEING_HALFWAY | dict(module="varying"), {}
    for name, placement in (("two", TWO), ("one", None)):
        arguments = data.arguments(name, system, placement, **SETTINGS)
        train(**arguments | {"training": identify(arguments["training"]).training})
        records[name] = TrainingRecord.load(arguments["output"])
    torch.testing.assert_close(weights("two"), weights("one"), rtol=0, atol=2e-5)
    for two, one in zip(records["two"].curve, records["one"].curve, strict=True):
        if two.split == "train":
            assert two.values == pytest.approx(one.values, abs=2e-3)
    assert {"term/size0", "term/size1"} <= {key for p in records["two"].curve for key in p.values}


def test_one_process_resumes_as_two_on_two_nodes(data, monkeypatch):
    """This srun starts both "nodes" here. The rest is the real path, torchrun's rendezvous too."""
    srun = Path("srun").absolute()
    srun.write_text(
        '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\n"$@" &\n"$@" && wait $!\n'
    )
    srun.chmod(0o755)
    monkeypatch.setenv("PATH", f"{srun.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setattr("socket.gethostname", lambda: "localhost")

    before_update(monkeypatch, 4, interrupt)  # in the middle of an epoch
    with pytest.raises(KeyboardInterrupt):
        data.train("two", AGREEING_HALFWAY, **SETTINGS)
    record = data.train("two", AGREEING_HALFWAY, dict(nodes=2), **SETTINGS)
    assert_matches_one_process(data, record, AGREEING_HALFWAY)


def test_a_workers_failure_keeps_its_cause(data):
    with pytest.raises(UserError, match="diverged"):
        data.train("two", None, TWO, **SETTINGS, lr=1e30)
