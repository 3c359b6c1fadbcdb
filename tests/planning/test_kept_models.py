"""No model is trained again because a default moved, or because a test set was added."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import create_model

from helpers import config_of, write_corpus
from nmt_repro.config.corpora import Preparation
from nmt_repro.config.schema import System
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.states import ModelState
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.workflow.preflight import check_run
from preparations import prepare_dataset

TRAIN = "train: {source: train.de, target: train.en}"
VALID = "valid: {source: valid.de, target: valid.en}"
NEWS, LATER = (f"{name}: {{source: {name}.de, target: {name}.en}}" for name in ("news", "later"))
GIVEN = f"{TRAIN}, {VALID}, test: {{{NEWS}}}"
WITH_LATER = f"{TRAIN}, {VALID}, test: {{{NEWS}, {LATER}}}"


@pytest.fixture(autouse=True)
def corpus(in_an_empty_folder):
    write_corpus(later=200)
    leak("news", 0)


def leak(name, *numbers):
    """Adds these lines of the training text to a set."""
    for side in ("de", "en"):
        train, own = (list(read_lines(Path(f"{stem}.{side}"))) for stem in ("train", name))
        write_lines(Path(f"{name}.{side}"), [*own, *(train[number] for number in numbers)])


def run_of(settings, languages="de, en", recipe="smoke", more=""):
    config = config_of(
        f"datasets: {{d: {{languages: [{languages}], {settings}}}}}\n{more}\n"
        f"studies: {{mine: {{datasets: [d], recipe: {recipe}, systems: [funmt]}}}}"
    )
    [run] = Plan(config).runs("mine")
    return run


def begin(training):
    ModelState(training.fingerprint).folder.mkdir(parents=True)


def refusal(run):
    with pytest.raises(UserError) as raised:
        list(check_run(run))
    return str(raised.value)


def lines_to(aim, message):
    [sentence] = re.findall(f"(?m)^To {aim}.*?(?:\\. |$)", message)
    return ", ".join(re.findall("`(.*?)`", sentence))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (GIVEN, f"{GIVEN}, segmentation: bpe, remove_overlap: false"),
        (f"{GIVEN}, segmentation: word", f"{GIVEN}, segmentation: word, remove_overlap: false"),
        (TRAIN, f"{TRAIN}, segmentation: bpe, remove_overlap: false"),
        (
            f"{TRAIN}, {VALID}",
            f"{TRAIN}, {VALID}, segmentation: bpe, remove_overlap: false, hold_out: {{sets: test}}",
        ),
        (f"{TRAIN}, test: {{{LATER}}}", TRAIN),
    ],
)
def test_the_run_stops_and_names_the_lines_that_keep_its_model_and_those_that_do_not(
    written, meant
):
    earlier = run_of(meant).training
    assert list(check_run(run_of(written))) == []
    begin(earlier)
    message = refusal(run_of(written))
    assert earlier.fingerprint in message and "in datasets.d" in message
    kept = run_of(f"{written}, {lines_to('keep', message)}")
    assert kept.training == earlier and list(check_run(kept)) == []
    anew = run_of(f"{written}, {lines_to('train again', message)}")
    assert anew.training == run_of(written).training and list(check_run(anew)) == []


def test_only_the_lines_that_make_a_difference_are_named():
    write_corpus()
    begin(run_of(f"{GIVEN}, segmentation: bpe, remove_overlap: false").training)
    assert lines_to("keep", refusal(run_of(GIVEN))) == "segmentation: bpe"


def test_overlap_that_was_removed_by_exact_matching_can_be_kept():
    begin(run_of(f"{GIVEN}, remove_overlap: exact").training)
    message = refusal(run_of(f"{GIVEN}, remove_overlap: true"))
    assert lines_to("keep", message) == "remove_overlap: exact"
    assert list(check_run(run_of(f"{GIVEN}, {lines_to('train again', message)}"))) == []


def test_a_run_that_has_its_model_goes_on():
    begin(run_of(f"{GIVEN}, segmentation: bpe").training)
    begin(run_of(GIVEN).training)
    assert list(check_run(run_of(GIVEN))) == []


def test_any_default_that_moves_is_noticed():
    run = run_of(GIVEN)
    begin(run.training)
    later = create_model("System", __base__=System, lambda_r=(float, 0.3))
    config = run.config.model_copy(update={"systems": {"funmt": later(reverse_decoder=True)}})
    message = refusal(replace(run, config=config))
    assert lines_to("keep", message) == "funmt: {extends: funmt, lambda_r: 0.5}, systems:"


def test_a_built_in_recipe_that_was_corrected_is_noticed():
    line = (
        "parallel_wmt14: {extends: parallel_wmt14, attention_dropout: 0.0, activation_dropout: 0.0}"
    )
    begin(run_of(GIVEN, recipe="parallel_wmt14", more=f"recipes: {{{line}}}").training)
    assert f"put `{line}` under `recipes:`" in refusal(run_of(GIVEN, recipe="parallel_wmt14"))


@pytest.mark.parametrize(
    ("languages", "stored", "way_on"),
    [
        ("deu, eng", dict(languages=("deu", "eng")), "set `languages: [de, en]`"),
        ("tr, en", dict(dotless_i=False), "retrain d/smoke/funmt/seed1"),
    ],
)
def test_a_model_from_before_the_rules_of_its_languages_is_not_trained_again_unasked(
    languages, stored, way_on
):
    run = run_of(f"{GIVEN}, lowercase: true", languages)
    preparation = run.training.preparation.part(Preparation, **stored)
    begin(run.training.model_copy(update={"preparation": preparation}))
    assert "No setting keeps that model" in refusal(run) and way_on in refusal(run)


def trained(settings):
    run = run_of(settings)
    prepare_dataset(run.config, "d")
    begin(run.training)
    return run.training


def test_a_later_set_costs_no_training_and_stops_the_run_if_it_overlaps():
    training = trained(GIVEN)
    assert run_of(WITH_LATER).training == training and list(check_run(run_of(WITH_LATER))) == []

    leak("later", 1)
    message = refusal(run_of(WITH_LATER))
    assert "later.de, line 201: this sentence is in the training text" in message
    kept = run_of(f"{WITH_LATER}, {lines_to('keep', message)}")
    assert kept.training == training and list(check_run(kept)) == []

    leak("later", *range(2, 50))
    message = refusal(run_of(WITH_LATER))
    assert "49 of the 249" in message and "take those lines out" in message
    assert "later.de, line 201" in refusal(run_of(f"{WITH_LATER}, remove_overlap: [valid, news]"))
    for line in (lines_to("train again", message), "remove_overlap: false"):
        assert list(check_run(run_of(f"{WITH_LATER}, {line}"))) == []


def test_taking_a_set_away_does_not_train_again_unasked():
    trained(WITH_LATER)
    without_news = run_of(f"{TRAIN}, {VALID}, test: {{{LATER}}}")
    assert "restore the sets valid, news, later as they were" in refusal(without_news)


@pytest.mark.parametrize(
    ("top", "keys", "line"),
    [
        (["English\tGerman"], ", header: true", "columns: [English, German]"),
        (["Pairs for our study.\tSaved in May.", "de\ten"], "", "header: false"),
    ],
)
def test_a_table_that_is_now_read_by_its_header_does_not_train_again_unasked(top, keys, line):
    sides = (read_lines(Path(f"train.{side}")) for side in ("de", "en"))
    write_lines(Path("t"), [*top, *map("{}\t{}".format, *sides)])
    accept = "accept: swapped_sides"
    begin(run_of(f"train: {{tsv: t{keys}, {line}}}, {accept}").training)
    message = refusal(run_of(f"train: {{tsv: t{keys}}}, {accept}"))
    assert f"To keep your models, add `{line}` to the part t." in message
