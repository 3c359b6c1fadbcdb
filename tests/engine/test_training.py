"""The engine on real fairseq, in this process: saving, resuming, selecting and decoding."""

import shutil
from importlib import metadata
from pathlib import Path

import pytest
import sacrebleu
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.decode import decode
from nmt_repro.engine.prune import prune
from nmt_repro.engine.selection import select
from nmt_repro.engine.translator import Translator
from nmt_repro.engine.updates import TunedTrainer
from nmt_repro.errors import UserError
from nmt_repro.storage.records import PreparationRecord, SelectionRecord, TrainingRecord
from nmt_repro.storage.selections import contenders, refuse_pruned
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import read_lines, write_lines
from trainings import FUNMT, Data, assert_same_weights, before_update, interrupt, prepared, saved

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("data"))


def test_every_interval_and_the_end_get_a_numbered_checkpoint(data):
    record = data.train("model", max_updates=9, save_every=2)
    assert saved("model") == [
        *("checkpoint_1_2.pt", "checkpoint1.pt", "checkpoint_2_6.pt", "checkpoint2.pt"),
        "checkpoint_3_9.pt",
    ]
    assert [point.update for point in record.curve if point.split == "valid"] == [2, 4, 6, 8, 9]
    assert (record.updates, record.epochs, record.restarts) == (9, 3, 0)
    files = checkpoints.saved_checkpoints(Path("model"))
    assert ["last_optimizer_state" in checkpoints.load(f) for f in files] == [False] * 4 + [True]
    board = EventAccumulator("model/tensorboard/valid").Reload().Scalars("nll_loss")
    logged = [point.values["nll_loss"] for point in record.curve if point.split == "valid"]
    assert [event.value for event in board] == pytest.approx(logged)

    search = Search(beam=1, selections=["last", "averaged"])
    select(
        Path("model/training.json"),
        search,
        False,
        "bleu",
        data.text("valid"),
        Path("s.json"),
        Path(),
    )
    selection = SelectionRecord.load(Path("s.json"))
    assert selection.chosen["averaged"].updates == [2, 4, 6, 8, 9]
    assert selection.chosen["last"].updates == [9]
    assert "had 5 of the 10 checkpoints" in selection.notes[0]
    assert selection.decoding_parameters == record.parameters


def test_a_python_without_the_japanese_dictionary_trains_and_records_what_it_has(data, monkeypatch):
    find = metadata.distribution
    monkeypatch.setattr(metadata, "distribution", lambda n: find(n.replace("ipadic", "absent")))
    versions = data.train("model", max_updates=1).versions
    assert "ipadic" not in versions
    assert versions["sacrebleu"] == sacrebleu.__version__


def test_checkpoints_are_averaged_in_the_order_of_their_numbers():
    for name, weight in {"9": 1, "10": 2, "11": 6, "_last": 6, "_best": 1}.items():
        torch.save({"model": {"w": torch.tensor([float(weight)])}}, f"checkpoint{name}.pt")
    assert checkpoints.average_weights(checkpoints.saved_checkpoints(Path())[-2:])["w"] == 4


def test_there_are_twelve_candidates():
    saves = list(range(1, 16))
    assert contenders(saves, "last") == [(15,)]
    assert sorted(contenders(saves, "best")) == [(n,) for n in range(6, 16)]
    assert contenders(saves, "averaged") == [tuple(range(11, 16)), tuple(range(6, 16))]
    assert contenders(saves, "last_ten") == [tuple(range(6, 16))]
    assert len(contenders(saves, "overall")) == 12


@pytest.mark.parametrize(
    ("budget", "first_with_agreement"),
    [(dict(max_updates=12, save_every=2), 6), (dict(max_updates=None, max_epochs=4), 5)],
    ids=["updates", "epochs"],
)
def test_a_restart_on_either_side_of_the_start_of_agreement_changes_nothing(
    data, monkeypatch, budget, first_with_agreement
):
    monkeypatch.setattr("nmt_repro.engine.arguments.log_interval", lambda _: 1)
    system = FUNMT | dict(agreement_start_fraction=0.5, dropnet_rate=0.5)
    unbroken = data.train("unbroken", system, **budget)
    for update in (4, 9):
        before_update(monkeypatch, update, interrupt)
        with pytest.raises(KeyboardInterrupt):
            data.train("broken", system, **budget)
    broken = data.train("broken", system, **budget)

    assert_same_weights("broken", "unbroken")
    assert broken.restarts == 2
    for record in (broken, unbroken):
        logged = {p.update: p.values["lambda_a"] for p in record.curve if p.split == "train"}
        assert logged == {n: n >= first_with_agreement for n in range(1, record.updates + 1)}


def test_patience_stops_at_the_same_update_through_a_restart(data, monkeypatch):
    budget = dict(max_updates=200, save_every=2, patience=3, lr=0.3)
    unbroken = data.train("unbroken", **budget)
    losses = [point.values["nll_loss"] for point in unbroken.curve if point.split == "valid"]
    waits = [n - losses.index(min(losses[: n + 1])) for n in range(len(losses))]
    assert waits.index(3) == len(losses) - 1 and unbroken.updates < 200

    before_update(monkeypatch, unbroken.updates - 1, interrupt)  # two of the three have passed
    with pytest.raises(KeyboardInterrupt):
        data.train("broken", **budget)
    assert data.train("broken", **budget).updates == unbroken.updates
    assert_same_weights("broken", "unbroken")
    monkeypatch.setattr(TunedTrainer, "train_step", lambda *_, **__: pytest.fail("it trains again"))
    assert data.train("unbroken", **budget) == unbroken


@pytest.mark.parametrize("budget", [dict(max_updates=3), dict(max_epochs=2, save_every=3)])
def test_a_finished_training_is_not_continued(data, monkeypatch, budget):
    first = data.train("model", **budget)
    Path("model/training.json").unlink()  # as Snakemake does when it is forced
    monkeypatch.setattr(TunedTrainer, "train_step", lambda *_, **__: pytest.fail("it trains again"))
    assert data.train("model", **budget) == first


def test_a_training_does_not_resume_on_other_subwords(data, monkeypatch):
    before_update(monkeypatch, 2, interrupt)
    with pytest.raises(KeyboardInterrupt):
        data.train("model", max_updates=4, save_every=1)
    changed = Data(shutil.copytree(data.folder, Path("changed")))
    record = Path("changed/subwords/preparation.json")
    PreparationRecord.load(record).model_copy(update={"digest": "other"}).save(record)
    with pytest.raises(UserError, match="was begun on other subwords"):
        changed.train("model", max_updates=4, save_every=1)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """A model that has learnt enough for its translations to differ from line to line."""
    data = prepared(tmp_path_factory.mktemp("learned"), pairs=1000)
    recipe = dict(width=32, ffn_width=64, dropout=0, warmup_updates=20, max_updates=180)
    data.train(data.folder / "model", FUNMT, save_every=12, **recipe)
    return data, data.folder / "model" / "training.json"


def test_line_i_of_the_output_answers_line_i(learned, monkeypatch):
    data, training = learned
    monkeypatch.setattr("nmt_repro.engine.decoder.BATCH_TOKENS", {"cpu": 100})
    translator = Translator(training, Search(beam=2, max_output_ratio=0, max_output_extra=15))
    lines = list(read_lines(data.files("news")[0]))
    lines[3:3] = ["", " "]
    last = translator.checkpoints[-1:]
    together = translator.translate(lines, last).text
    assert together == [translator.translate([line], last).text[0] for line in lines]
    assert together[3:5] == ["", ""]
    assert len(set(together)) > 10
    assert not any("@@" in line or " ." in line for line in together)


def test_weights_are_chosen_on_validation_data_alone(learned):
    data, training = learned
    search = Search(beam=1, selections=["last", "best", "averaged", "overall"])
    translator = Translator(training, search)
    assert len(translator.checkpoints) == 10
    sources = data.files("valid")[0]

    # Make the oldest checkpoint the best by construction: its own output is the reference.
    oldest = translator.checkpoints[:1]
    write_lines(Path("reference"), translator.translate(list(read_lines(sources)), oldest).text)
    valid = Bitext.of_lines(sources, Path("reference"))
    select(training, search, False, "bleu", valid, Path("s.json"), Path("valid"))
    record = SelectionRecord.load(Path("s.json"))
    assert len(record.candidates) == 12 and not record.notes
    assert record.chosen["overall"].updates == record.chosen["best"].updates == [72]
    assert record.chosen["last"].updates == [180]
    means = [each for each in record.candidates if len(each.updates) > 1]
    assert record.chosen["averaged"].score == max(each.score for each in means)
    for name, candidate in record.chosen.items():
        lines, reference = (list(read_lines(Path(p))) for p in (f"valid/{name}.txt", "reference"))
        assert candidate.score == pytest.approx(sacrebleu.corpus_bleu(lines, [reference]).score)

    news = data.text("news")
    decode(training, search, False, Path("s.json"), news, Path("news"))
    expected = translator.translate(news.columns()[0], oldest).text
    assert list(read_lines(Path("news/overall.txt"))) == expected
    assert list(read_lines(Path("news/last.txt"))) != expected


def test_selection_scores_chinese_with_its_own_tokeniser(learned):
    data, training = learned
    record = TrainingRecord.load(training)
    record.settings["preparation"]["languages"] = ["de", "zh"]
    copy = shutil.copytree(training.parent, Path("model")) / training.name
    record.save(copy)
    search = Search(beam=1, selections=["last"])
    select(copy, search, False, "bleu", data.text("valid"), Path("s.json"), Path())
    assert "tok:zh" in SelectionRecord.load(Path("s.json")).signature


def test_a_pruned_model_translates_as_before_and_never_selects_among_fewer(learned):
    data, training = learned
    folder = shutil.copytree(training.parent, Path("model"), symlinks=True)
    training, news = folder / training.name, data.text("news")
    search, record = (
        Search(beam=1, selections=["last", "averaged"]),
        folder / "decoded/a/selection.json",
    )
    prune(folder)
    assert len(saved(folder)) == 10  # nothing has been chosen yet

    select(training, search, False, "bleu", data.text("valid"), record, Path("valid"))
    decode(training, search, False, record, news, Path("before"))
    size = sum(path.lstat().st_size for path in folder.glob("*.pt"))
    for _ in range(2):
        prune(folder)
    assert sum(path.lstat().st_size for path in folder.glob("*.pt")) < size / 4
    decode(training, search, False, record, news, Path("after"))
    for name in ("last.txt", "averaged.txt"):
        assert Path("after", name).read_text() == Path("before", name).read_text()

    # The same selection is still there when its record is lost. Another would lack candidates.
    chosen = record.read_text()
    record.unlink()
    select(training, search, False, "bleu", data.text("valid"), record, Path("again"))
    assert record.read_text() == chosen
    assert Path("again/averaged.txt").read_text() == Path("valid/averaged.txt").read_text()
    other = folder / "decoded/b/selection.json"
    with pytest.raises(UserError, match=r"'overall' .* still possible \(last, last_(five|ten)\)"):
        select(training, Search(beam=2), False, "bleu", data.text("valid"), other, Path())
    select(training, Search(selections=["last"]), False, "bleu", data.text("valid"), other, Path())
    with pytest.raises(UserError, match="has deleted some of its candidates"):
        refuse_pruned("run", folder, other, ["best"])  # as if it had chosen among those left
