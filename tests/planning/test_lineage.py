"""Systems with a `dataset` of their own, and those that start from another's weights."""

from pathlib import Path

import pytest

from helpers import OWN_CORPUS, config_of, write_corpus
from nmt_repro import paths
from nmt_repro.corpus.inheritance import check_parents
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.text_origin import TEXT_ORIGIN
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.workflow.preflight import check_run
from pipeline import prepare_data

SYSTEMS = """\
datasets:
  general: {languages: [de, en], train: {source: general.de, target: general.en}}
recipes:
  long: {extends: smoke, max_updates: 50}
systems:
  more: {dataset: general}
  adapted: {init_from: {dataset: general, recipe: long, system: transformer}}
  adapted_funmt: {extends: adapted, reverse_decoder: true}
  twice: {init_from: {dataset: own, recipe: smoke, system: adapted}}
studies:
  mine: {extends: mine, systems: [transformer, more, adapted, adapted_funmt, twice], seeds: [1, 2]}
"""


@pytest.fixture(autouse=True)
def corpus():
    write_corpus(train=40, general=80, later=10)


def plan_with(change="{}"):
    return Plan(config_of(OWN_CORPUS, SYSTEMS, change))


def run_of(system, change="{}"):
    return plan_with(change).all_runs[f"own/smoke/{system}/seed1"]


def leak(name, into):
    for language in ("de", "en"):
        lines = [*read_lines(Path(f"{into}.{language}")), *read_lines(Path(f"{name}.{language}"))]
        write_lines(Path(f"{into}.{language}"), lines)


def test_each_seed_has_one_parent_for_all_its_children_which_comes_first():
    labels = [run.label for run in plan_with().trainings("mine")]
    parents = [label for label in labels if label.startswith("general/")]
    assert parents == [f"general/long/transformer/seed{seed}" for seed in (1, 2)]
    assert len(labels) == 12 and labels.index(parents[1]) < labels.index("own/smoke/adapted/seed2")
    assert run_of("twice").training_data.prepared == run_of("adapted").training_data.prepared
    notes = plan_with().outline("mine").system_notes
    assert notes["more"] == "trained on general." and "started from transformer" in notes["adapted"]


@pytest.mark.parametrize(
    ("change", "affected"),
    [
        ("recipes: {long: {extends: long, lr: 0.001}}", "general adapted adapted_funmt twice"),
        ("recipes: {long: {extends: long, beam: 7}}", ""),
        ("systems: {twice: {extends: twice, recipe: {lr: 0.1}}}", "twice"),
        (
            "datasets: {general: {extends: general, bpe_merges: 99}}",
            "general more adapted adapted_funmt twice",
        ),
        ("datasets: {own: {extends: own, bpe_merges: 99}}", "transformer"),
    ],
)
def test_a_change_trains_a_model_and_its_children_again_and_nothing_else(change, affected):
    before = {run.training.fingerprint for run in plan_with().trainings("mine")}
    changed = [
        r for r in plan_with(change).trainings("mine") if r.training.fingerprint not in before
    ]
    names = {run.system if run.data.name == "own" else run.data.name for run in changed}
    assert names == set(affected.split())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("recipes: {long: {extends: long, width: 64}}", "`width: 64`, and adapted has 32"),
        ("systems: {twice: {extends: twice, decoder_layers: 3}}", "twice.init_from: .*decoder_la"),
        ("systems: {twice: {extends: twice, encoder: aapa}}", "`encoder: stacked`, and twice has"),
        ("datasets: {general: {extends: general, lowercase: true}}", "more.dataset: .*lowercase"),
        ("datasets: {general: {extends: general, languages: [en, de]}}", r"has \[de, en\]"),
        ("systems: {more: {dataset: genral}}", "more.dataset: unknown dataset 'genral'. Did you"),
        ("systems: {more: {extends: async_bidirectional, dataset: general}}", "same `dataset`"),
        (
            "systems: {more: {init_from: {dataset: own, recipe: smoke, system: more}}}",
            "from itself",
        ),
        ("systems: {more: {init_from: {dataset: own, recipe: lng, system: funmt}}}", "'long'"),
        (
            "systems: {more: {}}\ndatasets: {general: {extends: general, lowercase: true}}",
            "subwords of general have no capitals",
        ),
    ],
)
def test_what_does_not_fit_is_refused_with_the_config(change, message):
    with pytest.raises(UserError, match=message):
        plan_with(change)


def test_the_studys_sentences_are_removed_and_a_later_set_does_not_retrain_unasked():
    plain = "studies: {other: {datasets: [general], recipe: smoke, systems: [transformer]}}"
    runs = plan_with(plain).all_runs
    assert runs["own/smoke/more/seed1"].training == runs["general/smoke/transformer/seed1"].training

    leak("news", into="general")
    leak("later", into="general")
    run = run_of("more")
    prepare_data(run.training_data)
    trained = {source for source, _ in run.training_data.train.text.rows()}
    assert trained.isdisjoint(read_lines(Path("news.de")))
    assert trained.intersection(read_lines(Path("later.de")))

    ModelState(run.training.fingerprint).folder.mkdir(parents=True)
    stats = Path(paths.DATA_STATS.format(dataset=run.training_data.name))
    run.training_data.corpus.origin.save(stats.with_name(TEXT_ORIGIN))
    sets = "{news: {source: news.de, target: news.en}, b: {source: later.de, target: later.en}}"
    with pytest.raises(UserError, match=r"sets of own have changed .* retrain own/smoke/more/"):
        list(check_run(run_of("more", f"datasets: {{own: {{extends: own, test: {sets}}}}}")))


def test_a_parent_that_has_seen_the_studys_sentences_is_refused():
    def check(run):
        prepare_data(run.parent.parent.training_data)
        trained = {name: split.text for name, split in run.parents_texts.items()}
        sets = {name: split.text for name, split in run.data.corpus.sets.items()}
        check_parents(run.system, trained, sets, Path(run.parents_check))

    check(run_of("twice"))
    leak("news", into="general")
    assert not Path(run_of("twice").parents_check).exists()
    with pytest.raises(UserError, match=r"trained on general.* news\.de, line \d+: this sentence"):
        check(run_of("twice"))
    allowed = "{dataset: general, recipe: long, system: transformer, allow_overlap: true}"
    assert not run_of("adapted", f"systems: {{adapted: {{init_from: {allowed}}}}}").parents_check


def test_subwords_that_cannot_spell_the_childs_text_are_refused():
    write_lines(Path("train.de"), (f"Καλημέρα κόσμε {n}" for n in range(40)))
    change = "datasets: {general: {extends: general, segmentation: bpe}}"
    with pytest.raises(UserError, match=r"no subwords for \d+% of the source side of train\.de"):
        prepare_data(run_of("adapted", change).training_data)
