"""Systems that are modules: in the config, with drafts, and in the real workflow."""

import json
import re
import shutil
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, read_csv, reproduce, runs_of, stamps, write_corpus
from nmt_repro.config.schema import Search
from nmt_repro.engine.drafts import draft
from nmt_repro.engine.train import train
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.paths import PROJECT
from nmt_repro.storage.records import Drafts
from nmt_repro.workflow import preflight
from nmt_repro_fairseq.method_task import MMapIndexedDataset
from trainings import assert_same_weights, before_update, interrupt, prepared

RIVALS = ["future_cost", "future_kd", "async_bidirectional", "sync_bidirectional"]


def runs_with(systems, entries="{}", recipes="{}"):
    write_corpus()
    study = f"studies: {{mine: {{extends: mine, systems: [{', '.join(systems)}]}}}}"
    return runs_of(OWN_CORPUS, f"{study}\nsystems: {entries}\nrecipes: {recipes}")


def test_drafters_are_shared_and_part_of_the_fingerprint():
    def fingerprints(*changes):
        return {n: r.training.fingerprint for n, r in runs_with(RIVALS, *changes).items()}

    runs = runs_with(["transformer", *RIVALS])
    one, two = runs["async_bidirectional"], runs["sync_bidirectional"]
    assert two.training.drafters == [runs["transformer"].training, *one.training.drafters]
    before = fingerprints()
    assert fingerprints("{}", "{smoke: {extends: smoke, beam: 7}}") == before
    assert fingerprints("{future_kd: {extends: future_kd, options: {weight: 1}}}") == before
    deeper = fingerprints("{right_to_left: {extends: right_to_left, decoder_layers: 3}}")
    assert [name for name in RIVALS if deeper[name] != before[name]] == RIVALS[2:]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{module: future_cots}", "systems.x.module: .*future_cost"),
        ("{extends: future_kd, options: {wieght: 1}}", "systems.x.options: .*'wieght'.*weight"),
        ("{extends: future_cost, options: {weight: 1}}", "needs a value for 'gate'"),
        ("{module: right_to_left, options: {weight: 1}}", "systems.x.options"),
        ("{drafts: [transformer]}", "systems.x.drafts: has no effect"),
        ("{extends: async_bidirectional, drafts: [x]}", "on no drafts itself"),
        ("{extends: async_bidirectional, drafts: [nobody]}", "systems.x.drafts: .*nobody"),
        ("{extends: funmt_dropnet, module: future_kd}", "cannot be combined"),
        ("{module: broken}", "methods/broken.py, line 2"),
    ],
)
def test_a_faulty_entry_stops_the_run_before_any_work(entry, message):
    Path("methods").mkdir()
    Path("methods/broken.py").write_text("x = 1\nclass Model\n")
    with pytest.raises(UserError, match=message):
        list(preflight.check_run(runs_with(["x"], f"{{x: {entry}}}")["x"]))


@pytest.mark.slow
def test_drafts_come_from_sources_alone_and_a_training_on_them_resumes(tmp_path, monkeypatch):
    data = prepared(tmp_path)
    data.train("first", dict(module="right_to_left"), max_updates=30)
    shutil.copytree("binary", "sources", ignore=shutil.ignore_patterns("*.tgt.bin", "*.tgt.idx"))
    monkeypatch.setattr("nmt_repro.engine.drafts.SHARD", 30)
    record = Path("first/drafts/x/drafts.json")
    draft(Path("first/training.json"), Path("sources"), False, record)

    # A stopped job takes up the missing shard, and each draft is its own sentence's.
    kept = stamps(record.parent, "train.000000.*")
    Path("first/drafts/x/train.000001.idx").unlink()
    draft(Path("first/training.json"), Path("sources"), False, record)
    assert stamps(record.parent, "train.000000.*") == kept
    decoder = Translator(Path("first/training.json"), Search()).decoder
    decoder.load([Path("first/checkpoint_last.pt")])
    sources = MMapIndexedDataset("sources/train.src-tgt.src")
    shard = MMapIndexedDataset("first/drafts/x/train.000001")
    alone = [decoder.drafts([sources[30 + n]])[0].tolist() for n in range(12)]
    assert [shard[n].tolist() for n in range(len(shard))] == alone

    system = dict(module="sync_bidirectional", options=dict(weight=0.1, other_dropout=0.3))
    whole, stopped = (
        data.arguments(name, system, max_updates=9, save_every=3) | {"drafts": [record] * 2}
        for name in ("whole", "stopped")
    )
    train(**whole)
    before_update(monkeypatch, 5, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(**stopped)
    written = record.read_text()
    Drafts(drafter="later", seconds=1).save(record)
    with pytest.raises(UserError, match="has been trained again since"):
        train(**stopped)
    record.write_text(written)
    train(**stopped)
    assert_same_weights("whole", "stopped")

    Path("sources/dict.src.txt").write_text("other 1\n")
    with pytest.raises(UserError, match="other subwords"):
        draft(Path("first/training.json"), Path("sources"), False, record)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "least"), [("smoke", 0), pytest.param("demo", 50, marks=pytest.mark.thorough)]
)
def test_each_rival_and_the_method_of_the_docs_on_the_demo_corpus(tmp_path, recipe, least):
    page = (PROJECT / "docs/adding-a-method.md").read_text(encoding="utf-8")
    code, config = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    Path("methods").mkdir()
    Path("methods/two_ahead.py").write_text(code)
    Path("mine.yaml").write_text(config)
    systems = ["transformer", "two_ahead", "adapted", *RIVALS[1:]]
    systems += RIVALS[:1] if recipe == "demo" else []
    parent = {"dataset": "demo", "recipe": recipe, "system": "transformer"}
    entries = {"systems": {"adapted": {"dataset": "other", "init_from": parent}}}
    study = {"extends": "mine", "recipe": recipe, "systems": systems, "figures": []}
    small = {"extends": "demo", "generated": {"train": 300, "valid": 12, "test": 12}}
    datasets = {"demo": small} if recipe == "smoke" else {}
    datasets["other"] = {"extends": "demo", "generated": small["generated"] | {"seed": 2}}
    entries |= {"studies": {"mine": study}, "datasets": datasets}
    Path("more.yaml").write_text(json.dumps(entries))
    options = ["--configfile", "mine.yaml", "more.yaml"]
    assert reproduce(tmp_path, "plan", *options).count(f"{recipe}/right_to_left/seed1") == 1

    reproduce(tmp_path, *options)
    assert len(list(Path("results/models").iterdir())) == len(systems) + 1
    folder = Path("results/studies/mine")
    rows = read_csv(folder / "scores.csv", metric="bleu", test_set="test", selection="last")
    assert [row["system"] for row in rows if float(row["score"]) >= least] == systems
    assert "Future distillation: an approximation" in (folder / "tables/scores.md").read_text()
    costs = {row["system"]: row for row in read_csv(folder / "tables/trainings.csv")}
    own, in_all = (float(costs[RIVALS[3]][key]) for key in ("minutes", "minutes_in_all"))
    assert in_all > own + float(costs["transformer"]["minutes"])
    flops = {row["system"]: float(row["training_flops"]) for row in read_csv(folder / "costs.csv")}
    assert flops["adapted"] == pytest.approx(2 * flops["transformer"], rel=0.1)

    Path("methods/two_ahead.py").write_text(f"{code}\nWEIGHT = 2\n")
    printed = " ".join(reproduce(tmp_path, "-n", *options).split())
    assert re.findall(r"Training demo/\w+/(\w+)", printed) == ["two_ahead"]
    assert "now means another training (a method's code changed)" in printed
    Path("methods/two_ahead.py").write_text(f"{code}\n# A comment costs nothing.\n")

    # Finished models need neither the drafts nor the prepared data again.
    for each in [
        *Path().glob("results/models/*/drafts"),
        *Path().glob("results/prepared/*/binary"),
    ]:
        shutil.rmtree(each)
    assert "Everything is up to date." in reproduce(tmp_path, *options)
    told = reproduce(tmp_path, "retrain", f"demo/{recipe}/right_to_left/seed1", *options)
    assert re.findall(r"(\w+)/seed1 has trained on", told) == RIVALS[2:]
