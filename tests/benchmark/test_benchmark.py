"""The benchmark's parts, on tiny models. No speed is asserted here."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from helpers import reproduce
from nmt_repro.benchmark.decoding import compare_decoding, compare_selection
from nmt_repro.benchmark.operations import Products
from nmt_repro.benchmark.rows import Row, stock_environment
from nmt_repro.benchmark.run import compare_branches
from nmt_repro.benchmark.training import compare_steps, real_batches
from nmt_repro.config.schema import Search
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Member
from nmt_repro.storage.records import SelectionRecord
from nmt_repro.text.reading.lines import read_lines
from nmt_repro_fairseq.export import without_reverse_decoder
from trainings import FUNMT, prepared

EOLE = os.environ.get("NMT_REPRO_EOLE", "")


def test_a_ratio_is_the_median_of_the_turns_and_higher_is_better():
    row = Row.of("name", 60, "tokens", ours=[1, 2, 3], peer=[2, 2, 11])
    assert (row.ours, row.peer, row.ratio, row.ratio_low) == (10, 4, 2, 1.5)


def test_the_products_of_both_passes_are_noted():
    layer = torch.nn.Linear(3, 5)
    with Products() as products:
        layer(torch.ones(7, 3, requires_grad=True)).sum().backward()
    assert sorted(left[0].numel() * right[0][-1] for left, right in products.shapes) == [105] * 3
    assert products.seconds() > 0


@pytest.mark.slow
def test_the_target_needs_two_short_trainings_and_no_decoding(tmp_path):
    jobs = reproduce(tmp_path, "-n", "benchmark")
    assert re.search(r"^train_model +2$", jobs, re.MULTILINE)
    assert "measure_speed" in jobs and "select_weights" not in jobs


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("data"), pairs=300)


@pytest.mark.slow
def test_both_sides_take_steps_on_the_same_batches(data, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    binary = data.folder / "binary"
    training = data.arguments("", dict(encoder="aapa"), max_updates=99)["training"]
    turns = [[batch] for batch in real_batches(binary, 256, 3)]
    rows = compare_steps({"ours": training}, binary, turns, False, Path(), 2, counted=["ours"])
    row, alone, operations, stalls = rows
    assert operations.peer > operations.ours > stalls.peer > stalls.ours == 0
    assert (row.name, alone.name, alone.peer) == ("ours", "ours_alone", row.peer)
    assert min(row.ours, row.peer, row.ours_peak_mb, row.peer_peak_mb, row.matmul_share) > 0
    assert compare_branches("branches", training, binary, False).ratio > 0


@pytest.mark.slow
def test_decoding_and_selection_get_their_rows(data):
    data.train("model", max_updates=2)
    files = dict(training=Path("model/training.json"), selection=Path(), folder=Path())
    search = Search(beam=1, max_output_ratio=0, max_output_extra=3)
    member, valid = Member(system="", seed=1, search=search, **files), data.text("valid")
    decoding = compare_decoding(member, member, valid, False)
    selection = compare_selection(member, valid, data.folder / "binary", False, Path())
    assert (decoding.name, selection.name) == ("funmt_decode", "select_checkpoint")
    assert min(decoding.ratio, selection.ratio, selection.ours_peak_mb) > 0
    assert SelectionRecord.load(Path("selection.json")).chosen["overall"].updates == [2]


@pytest.mark.slow
@pytest.mark.skipif(not EOLE, reason="NMT_REPRO_EOLE names no Python that has Eole")
def test_eole_takes_steps_with_a_model_of_the_same_size_and_no_other(data):
    binary = data.folder / "binary"
    turns = [[batch] for batch in real_batches(binary, 256, 3)]

    def rows(**recipe):
        training = data.arguments("", {}, max_updates=99, **recipe)["training"]
        return list(compare_steps({"ours": training}, binary, turns, False, Path(), eole=EOLE))

    stock, eole = rows(normalize_before=True)
    assert (eole.name, eole.ours) == ("ours_eole", stock.ours) and eole.peer != stock.peer
    with pytest.raises(UserError, match="another size"):
        rows(normalize_before=True, share_embeddings="none")


@pytest.mark.slow
@pytest.mark.parametrize("system", [{}, FUNMT], ids=["transformer", "funmt"])
def test_stock_fairseq_alone_translates_as_the_workflow_does(data, system):
    late = {"agreement_start_fraction": 0.9} if system else {}  # early, it slows a tiny model
    data.train("model", system | late, max_updates=80, dropout=0)
    search = Search(beam=3, max_output_ratio=0, max_output_extra=12)
    translator = Translator(Path("model/training.json"), search)
    [last] = translator.checkpoints[-1:]
    state = torch.load(last)
    torch.save(without_reverse_decoder(state) if system else state, "plain.pt")
    command = [sys.executable, "-m", "fairseq_cli.generate", data.folder / "binary", "--cpu"]
    options = [
        "--path=plain.pt",
        "--gen-subset=valid",
        "--beam=3",
        "--max-len-b=12",
        "--remove-bpe",
    ]
    printed = subprocess.check_output(
        command + options, env=stock_environment() | {"PYTHONPATH": ""}, text=True
    )
    rows = [line[2:].split("\t") for line in printed.splitlines() if line.startswith("H-")]
    stock = [row[2] for row in sorted(rows, key=lambda row: int(row[0]))]
    ours = translator.translate(list(read_lines(data.files("valid")[0])), [last]).tokens
    assert ours == stock and len(set(ours)) > 1
