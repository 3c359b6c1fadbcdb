"""The probe finds the future in a model that is given it, and not in one that is not."""

from pathlib import Path

import pytest
import torch

from nmt_repro.config.schema import Search
from nmt_repro.engine import probe
from nmt_repro.engine.selection import select
from nmt_repro.jobs.arguments import Member
from nmt_repro.storage.records import Probe
from trainings import prepared

# The first layer of this decoder reads token j + 2 where it should read token j - 1.
PEEKING = """\
from nmt_repro_fairseq.method import Method, Predictions

class Model(Method):
    def objective(self, target, memories, drafts):
        yield Predictions(self.features(target.roll(-2, dims=1), memories, None), target)
"""


@pytest.fixture(autouse=True)
def fewer_steps(monkeypatch):
    monkeypatch.setattr(probe, "STEPS", 150)
    monkeypatch.setattr(probe, "BATCH", 128)


def chains(sentences=400, words=8):
    """Each token is the one before it plus 0 or 1, so it holds one new bit."""
    generator = torch.Generator().manual_seed(1)
    steps = torch.randint(2, (sentences, 12), generator=generator)
    return (torch.randint(words, (sentences, 1), generator=generator) + steps.cumsum(1)) % words


def test_knowing_token_j_counts_only_for_probes_that_are_not_given_it():
    tokens = chains()
    found = probe.probe_states(list(torch.eye(8)[tokens]), list(tokens), 1)
    assert found.frequencies == pytest.approx([3] * 5, abs=0.05)
    # The entropies of a binomial with 1 to 4 draws.
    assert found.token == pytest.approx([1, 1.5, 1.81, 2.03], abs=0.08)
    assert found.state == pytest.approx([0, 1, 1.5, 1.81, 2.03], abs=0.1)
    assert found.future_bits == pytest.approx(0, abs=0.03)


def test_a_state_that_holds_the_next_token_saves_its_bits():
    tokens = chains()
    found = probe.probe_states(list(torch.eye(8)[tokens.roll(-1, dims=1)]), list(tokens), 1)
    assert found.state_and_token == pytest.approx([0, 1, 1.5, 1.81], abs=0.1)


@pytest.mark.slow
def test_a_model_that_is_given_the_future_stands_out_from_one_that_is_not(tmp_path):
    data, search, found = prepared(tmp_path, pairs=300), Search(beam=1, selections=["last"]), {}
    Path("methods").mkdir()
    Path("methods/peeking.py").write_text(PEEKING)
    for name, system in {"plain": {}, "peeking": dict(module="peeking")}.items():
        data.train(name, system, width=32, max_updates=2)
        files = dict(training=Path(name, "training.json"), selection=Path(name, "selection.json"))
        valid = data.text("valid")
        select(files["training"], search, False, "bleu", valid, files["selection"], Path(name))
        member = Member(system=name, seed=1, search=search, folder=Path(name), **files)
        probe.write_probe(member, "last", 1, data.text("train"), False, Path("probe.json"))
        record = Probe.load(Path("probe.json"))
        found[name] = [a - b for a, b in zip(record.token, record.state_and_token, strict=True)]
    assert found["peeking"][1] > found["plain"][1] + 2
    assert found["peeking"][1] == max(found["peeking"])
