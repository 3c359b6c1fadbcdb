"""The examples of the docs, each as it is written there, with recipes of a few updates."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import write_corpus
from nmt_repro import paths
from nmt_repro.cli.commands.finished import find_run
from nmt_repro.config.loading import load_config
from nmt_repro.engine import checkpoints
from nmt_repro.engine.export import export
from nmt_repro.engine.selection import select
from nmt_repro.engine.translate import translate
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.evaluation.runs import record_run
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.text.reading.lines import read_lines, write_lines
from pipeline import train_run
from trainings import assert_same_weights, before_update, interrupt, weights

pytestmark = pytest.mark.slow

TINY = dict(width=16, ffn_width=16, heads=2, encoder_layers=1, decoder_layers=2, lr=0.01, beam=1)
TINY |= dict(warmup_updates=2, tokens_per_update=256, max_updates=4, save_every=2)
TINY |= dict(selections=["last"])
SMALL = {
    "recipes": dict.fromkeys(["smoke", "cpu", "cpu_short"], TINY),
    "datasets": {"demo": {"extends": "demo", "generated": {"train": 60, "valid": 4, "test": 4}}},
}


@pytest.fixture(autouse=True)
def files_of_the_docs(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest keeps its own SIGPIPE
    Path("methods").mkdir()
    for page in ("adding-a-method.md", "data-and-fine-tuning.md"):
        text = (paths.DOCS / page).read_text(encoding="utf-8")
        for name, content in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", text, re.DOTALL):
            Path(name).write_text(content)
    Path("small.yaml").write_text(str(SMALL))
    write_corpus(train=60, valid=4, news=4, mono=20, general=100)


def runs_of(example, study="mine", more="{}"):
    Path("more.yaml").write_text(more)
    plan = Plan(load_config(list(map(Path, ["small.yaml", f"{example}.yaml", "more.yaml"]))))
    return {run.system: run for run in plan.runs(study) if run.seed == 1}


def finished(run):
    training, selection = train_run(run), run.member.selection
    select(training, run.search, False, "bleu", run.data.valid.text, selection, Path("valid"))
    facts = (run.key, run.names, run.settings, run.data.valid.identity, False)
    record_run(*facts, training, selection, None, Path(paths.RUN_RECORD.format(**run.names)))
    return find_run(run.label, Path(), None, None)


def test_windowed_attention_sees_only_its_window_and_cannot_be_exported():
    run = finished(runs_of("windowed")["windowed"])
    encoder = Translator(run.training, run.search).decoder.load(run.weights).model.encoder
    one, other = (encoder(torch.tensor([[4, 5, 6, last, 2]]))["encoder_out"][0] for last in (7, 8))
    assert [torch.equal(*states) for states in zip(one, other, strict=True)] == [True] + [False] * 4
    with pytest.raises(UserError, match="cannot be exported: its method changes the encoder"):
        export(run, "fairseq", Path("exported"))


def test_rdrop_on_funmt_logs_both_methods_terms_and_is_exported_as_a_transformer():
    run = finished(planned := runs_of("rdrop")["both"])
    curve = TrainingRecord.load(run.training).curve
    train, valid = ([p.values for p in curve if p.split == split] for split in ("train", "valid"))
    assert all(point["term/kl"] > 0 and point["reverse_loss"] > 0 for point in train)
    assert [point["term/kl"] for point in valid] == [0, 0]  # Validation has no dropout.
    board = Path(paths.TENSORBOARD.format(**planned.names, **planned.hashes), "train_inner")
    events = EventAccumulator(str(board)).Reload().Scalars("term/kl")
    assert [event.value for event in events] == pytest.approx([point["term/kl"] for point in train])

    translate(run, False, Path("news.de"), Path("ours.en"))
    export(run, "fairseq", Path("exported"))
    with Path("news.de").open() as source:
        output = subprocess.check_output([sys.executable, "exported/translate.py"], stdin=source)
    assert output.decode() == Path("ours.en").read_text()


def test_back_translated_text_is_trained_on_without_the_studys_sentences():
    backward = finished(runs_of("back_translation", "backward")["transformer"])
    translate(backward, False, Path("mono.en"), Path("mono.de"))
    leaked = next(read_lines(Path("news.de"))).upper()
    sources = [line or "leer" for line in read_lines(Path("mono.de"))]
    write_lines(Path("mono.de"), [leaked, *sources[1:]])

    plain = "datasets: {small_plus: {extends: small_plus, remove_overlap: false}}"
    runs = runs_of("back_translation", more=plain)
    more_data = runs["more_data"]
    assert finished(more_data).record.dataset == "small"
    pairs = list(more_data.training_data.train.text.rows())
    assert len(pairs) == 60 + 19 and leaked not in {source for source, _ in pairs}
    assert more_data.training.data != runs["transformer"].training.data


def test_a_child_starts_from_its_parent_with_its_subwords_and_resumes_exactly(monkeypatch):
    child = runs_of("fine_tuning")["adapted"]
    parent = train_run(child.parent).parent
    started = []
    before_update(
        monkeypatch,
        0,
        lambda t: started.append(t.get_model().state_dict()["decoder.layers.0.fc1.weight"].clone()),
    )
    folder = train_run(child).parent
    assert torch.equal(*started, weights(parent)["decoder.layers.0.fc1.weight"])
    for file in (parent / paths.VOCABULARY).iterdir():
        assert file.read_bytes() == (folder / paths.VOCABULARY / file.name).read_bytes()
    own, before = (TrainingRecord.load(each / "training.json") for each in (folder, parent))
    assert own.updates == 4 and own.flops.earlier == before.training_flops > 0
    assert not (folder / paths.PARENT).exists()

    folder.rename("whole")
    for done in (1, 3):  # before its first checkpoint, and after it
        before_update(monkeypatch, done, interrupt)
        with pytest.raises(KeyboardInterrupt):
            train_run(child)
    assert_same_weights("whole", train_run(child).parent)
    assert len(checkpoints.saved_checkpoints(folder)) == 2
