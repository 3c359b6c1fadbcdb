"""No model is trained on the sentences that it is tested on, unless its user says so."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import write_corpus
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.text.overlap import comparable
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.workflow.preflight import check_data
from preparations import dataset_config, prepare_own
from servers import serving


def part(name, folder=""):
    return f"{{source: '{folder}{name}.de', target: '{folder}{name}.en'}}"


TRAIN, VALID = f"train: {part('train')}", f"valid: {part('valid')}"
GIVEN = f"{TRAIN}, {VALID}, test: {{news: {part('news')}}}"


@pytest.fixture(autouse=True)
def corpus(in_an_empty_folder):
    write_corpus()


def pairs_of(name):
    return list(zip(*(read_lines(Path(f"{name}.{side}")) for side in ("de", "en")), strict=True))


def write_pairs(name, pairs):
    for language, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
        write_lines(Path(f"{name}.{language}"), lines)


def data_of(settings):
    return Plan(dataset_config(settings)).data["d"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("„Das Boot fährt“, sagt er.", 'das boot fährt , " sagt er !'),
        ("Die STRASSE", "die Straße"),
        ("Fa\u0308hre", "Fähre"),
        ("geht &apos;s", "Geht’s?"),
        ("İNCE IŞIK", "ince ışık"),
        ("京都は、１２００年の都。", "京都 は 1200 年 の 都"),
    ],
)
def test_case_punctuation_and_spaces_do_not_make_another_sentence(one, other):
    assert comparable(one) == comparable(other)


@pytest.mark.parametrize(
    ("one", "other"), [("schon", "schön"), ("5 €", "5 $"), ("?", "..."), ("เขา", "เข่า")]
)
def test_letters_marks_and_symbols_do(one, other):
    assert comparable(one) != comparable(other)


@given(st.text(st.characters(categories=["Lu", "Ll", "Nd"], max_codepoint=0x24F), min_size=1))
def test_a_sentence_is_found_however_it_is_dressed(text):
    assert comparable(f" «{text.lower()}» ! ") == comparable(text)


def test_the_sentences_of_the_sets_are_removed_by_default():
    train = pairs_of("train")
    dressed = [(f"«{source.upper()}»", "Another translation.") for source, _ in train[:3]]
    write_pairs("news", [*dressed, *pairs_of("news")])
    write_pairs("valid", [train[3], *pairs_of("valid")])
    removed = prepare_own(GIVEN)
    assert removed.train() == train[4:]
    assert (removed.stats.pairs["not_in_sets"], removed.stats.sets["news"].sentences) == (296, 18)
    kept = prepare_own(f"{GIVEN}, remove_overlap: false")
    assert kept.train() == train and kept.stats.sets["news"].sources_in_train == 3
    assert prepare_own(f"{GIVEN}, remove_overlap: exact").train() == [*train[:3], *train[4:]]


def test_they_are_removed_from_a_download_too():
    train = pairs_of("train")
    write_pairs("news", [(train[0][0].lower(), "Another."), *pairs_of("news")])
    with serving({name: Path(name).read_bytes() for name in ("train.de", "train.en")}) as server:
        remote = GIVEN.replace(part("train"), part("train", f"{server.url}/"))
        assert prepare_own(remote).train() == train[1:]
        with pytest.raises(UserError, match=r"news.de, line 1: this sentence is in the training"):
            prepare_own(f"{remote}, remove_overlap: [valid]")


def test_a_held_out_sentence_leaves_no_variant_of_itself_behind():
    train = pairs_of("train")
    write_pairs("train", [*train, *((f"{s.lower()}!", f"Again: {t}") for s, t in train)])
    prepared = prepare_own(TRAIN)
    valid, test = ({*map(comparable, prepared.lines(f"{n}.src"))} for n in ("valid", "test"))
    assert len(valid) == len(test) == 30 and valid.isdisjoint(test)
    assert len(prepared.train()) == 600 - 2 * 60
    assert (valid | test).isdisjoint(comparable(source) for source, _ in prepared.train())


def test_a_training_depends_on_the_removed_sentences_and_not_on_the_sets():
    untouched = data_of(f"{GIVEN}, remove_overlap: false").train.identity
    assert data_of(GIVEN).train.identity == untouched
    write_pairs("news", [pairs_of("train")[0], *pairs_of("news")])
    write_pairs("later", [pairs_of("train")[0], ("Etwas Neues.", "Something new.")])
    with_later = GIVEN.replace("news:", f"later: {part('later')}, news:")
    assert data_of(with_later).train.identity == data_of(GIVEN).train.identity != untouched


def test_a_test_set_that_repeats_the_validation_set_is_refused():
    news, valid = pairs_of("news"), pairs_of("valid")
    write_pairs("news", [*news, valid[0]])
    assert list(check_data(data_of(GIVEN))) == []
    write_pairs("news", [*news, *((source.lower(), target) for source, target in valid[:6])])
    for check in (lambda settings: list(check_data(data_of(settings))), prepare_own):
        with pytest.raises(UserError, match=r"news.de, line 16: .* 6 of its 21 .*overlap: false"):
            check(GIVEN)
        check(f"{GIVEN}, remove_overlap: false")


def test_giving_a_validation_set_keeps_the_test_set_and_the_training_text():
    before, after = prepare_own(TRAIN).lines("test.src"), prepare_own(f"{TRAIN}, {VALID}")
    assert after.lines("test.src") == before and after.lines("valid.src") == [
        source for source, _ in pairs_of("valid")
    ]
    assert data_of(f"{TRAIN}, {VALID}").train.identity == data_of(TRAIN).train.identity


def test_no_set_is_held_out_with_a_sentence_of_a_given_one():
    drawn = prepare_own(TRAIN).lines("test.src")
    write_pairs("valid", [(drawn[0], "The same."), *pairs_of("valid")])
    assert prepare_own(f"{TRAIN}, {VALID}").lines("test.src") == drawn[1:]


@pytest.mark.parametrize(
    ("value", "message"), [("[new]", "unknown set 'new'"), ("loose", "should be true, false")]
)
def test_the_value_of_the_key_is_checked(value, message):
    with pytest.raises(UserError, match=f"remove_overlap: {message}"):
        dataset_config(f"{GIVEN}, remove_overlap: {value}")
