"""Any language: its code, its casing, its script, and what a preparation loses of it."""

import re
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import pytest
import sacrebleu

from nmt_repro.config.corpora import Preparation, Tokenization
from nmt_repro.config.frozen import read_stored
from nmt_repro.config.languages import is_unspaced, standard_code
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.hashes import digest
from nmt_repro.text.metrics import score_of_rows, sentence_statistics
from nmt_repro.text.reading.lines import write_lines
from nmt_repro.text.words import Words
from preparations import dataset_config, prepare_own, prepare_with_moses

FILES = "{source: text.src, target: text.tgt}"
GIVEN = f"train: {FILES}, valid: {FILES}, test: {{news: {FILES}}}"
THAI = ["แมวของเขานอนอยู่บนหลังคา", "เด็กสองคนวิ่งไปที่โรงเรียน"]
ENGLISH = ["His cat is asleep on the roof.", "Two children are running to the school."]
TURKISH = ["İnce Işık ılık", "ILIK İKİ İNCİ"]


def write_text(sources, targets):
    write_lines(Path("text.src"), sources * 3)
    write_lines(Path("text.tgt"), targets * 3)


def preparation_of(languages, settings=""):
    return Plan(dataset_config(f"{GIVEN}, {settings}", languages)).data["d"].preparation


def scored(metric, language, lines, references, **settings):
    settings = Tokenization(languages=("en", language), **settings)
    rows, signature = sentence_statistics(metric, settings, lines, [references])
    return score_of_rows(metric, rows), signature


@pytest.mark.parametrize(
    ("written", "meant"),
    dict(eng_Latn="en", tha_Thai="th", ger="de", arb_Arab="ar", lvs_Latn="lv", zho_Hant="zh",
         tgl="tl", yue_Hant="yue", tl="tl", iw="iw", src="src", qqq="qqq").items(),
)  # fmt: skip
def test_a_long_code_acts_as_its_short_one_and_a_short_one_stays(written, meant):
    assert preparation_of(f"{written}, en").languages == (meant, "en")


def test_every_code_of_three_letters_has_a_standard_form_that_stays():
    for code in map("".join, product(ascii_lowercase, repeat=3)):
        assert standard_code(standard_code(code)) == standard_code(code)
    assert all(map(is_unspaced, ["th", "km", "lo", "my", "bo", "dz", "shn", "yue", "zh", "ja"]))
    assert not any(map(is_unspaced, ["ko", "vi", "hi", "am", "und", "qqq"]))


@pytest.mark.parametrize(
    "stored", [{"languages": ["eng", "tha"]}, {"languages": ["en", "tr"], "lowercase": True}]
)
def test_a_stored_preparation_keeps_the_rules_that_it_was_made_with(stored):
    assert digest(read_stored(Preparation, stored)) == digest(stored)


def test_the_dotless_i_counts_only_where_it_changes_the_text():
    stored = {"languages": ["en", "tr"]}
    assert digest(preparation_of("en, tr", "segmentation: bpe")) == digest(stored)
    assert preparation_of("en, tr", "lowercase: true").dotless_i


@pytest.mark.parametrize("key", ["literal_codes", "dotless_i"])
def test_no_key_turns_the_rules_of_a_language_off(key):
    with pytest.raises(UserError, match=f"unknown key '{key}'"):
        preparation_of("en, tr", f"{key}: false")


@pytest.mark.parametrize(
    ("language", "tokenizer", "line", "reference"),
    [
        ("tha", "char", THAI[0], THAI[0].replace("เขา", "เธอ")),
        ("dzo_Tibt", "char", "ང་ཁྱིམ་ནང་འགྱོ་དོ།", "ཁོ་ཁྱིམ་ནང་འགྱོ་དོ།"),
        ("yue_Hant", "zh", "佢今日唔想去飲茶。", "我今日唔想去飲茶。"),
    ],
)
def test_bleu_splits_a_script_without_spaces(language, tokenizer, line, reference):
    score, signature = scored("bleu", language, [line], [reference])
    assert score == sacrebleu.corpus_bleu([line], [[reference]], tokenize=tokenizer).score > 50
    assert f"tok:{tokenizer}|" in signature


@pytest.mark.parametrize("segmentation", ["bpe", "sentencepiece"])
def test_turkish_is_lower_cased_by_its_own_rules_and_english_beside_it_is_not(segmentation):
    write_text(["It Is", "I Sit"], TURKISH)
    prepared = prepare_with_moses(
        f"{GIVEN}, lowercase: true, segmentation: {segmentation}", "en, tur"
    )
    assert prepared.lines("news.tok.ref1")[:2] == ["ince ışık ılık", "ılık iki inci"]
    assert prepared.lines("news.tok.src")[:2] == ["it is", "i sit"]


def test_a_model_from_before_those_rules_still_gets_its_own_spelling():
    stored = Preparation(languages=("tr", "en"), lowercase=True)
    assert Words.of_both_sides(stored)[0].split("İki Işık") == ["i\u0307ki", "işık"]


@pytest.mark.parametrize(
    ("metric", "lowercase"), [("uncased_bleu", False), ("bleu", True), ("chrf", True)]
)
def test_uncased_scores_lower_turkish_in_the_same_way(metric, lowercase):
    lines, references = ["ince ışık ılık ılık iki inci"], [" ".join(TURKISH)]
    score, signature = scored(metric, "az", lines, references, lowercase=lowercase)
    assert score == pytest.approx(100) and "case:lc-dotless" in signature
    assert scored(metric, "de", lines, references, lowercase=lowercase)[0] < 70


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("fr", "L’eau d’ici n’est qu’un rêve à 9:45."),
        ("fa", "من نمی\u200cدانم او کجا می\u200cرود."),
    ],
)
def test_a_loss_in_the_round_trip_is_told_and_sentencepiece_has_none(language, line):
    write_text(ENGLISH[:1], [line])
    words = Words(Tokenization(languages=("en", language)), 1)
    loss = 100 - sacrebleu.corpus_bleu([words.join(words.split(line))] * 3, [[line] * 3]).score
    warning = prepare_with_moses(GIVEN, f"en, {language}").stats.warnings[-1]
    assert f"of news would lose {loss:.1f} of" in warning and "segmentation: sentencep" in warning
    prepared = prepare_with_moses(f"{GIVEN}, segmentation: sentencepiece", f"en, {language}")
    assert prepared.stats.warnings == [] and prepared.lines("news.tok.ref1")[0] == line


def test_plain_english_gets_no_warning():
    write_text(ENGLISH, ENGLISH)
    assert prepare_with_moses(GIVEN).stats.warnings == []


@pytest.mark.parametrize("languages", ["en, th", "tha, en"])
def test_max_ratio_refuses_to_count_words_that_a_script_does_not_mark(languages):
    sides = [ENGLISH, THAI] if languages.startswith("en") else [THAI, ENGLISH]
    settings = f"{GIVEN}, max_ratio: 3, bpe_merges: 10"
    write_text(*sides)
    with pytest.raises(UserError, match=re.escape("6 of 6 training pairs (100%). It counts words")):
        prepare_with_moses(settings, languages)
    for advice in ("segmentation: sentencepiece", "clean: subwords"):
        assert prepare_with_moses(f"{settings}, {advice}", languages).stats.pairs["kept"] == 6
    write_text(*([*side, "OK"] for side in sides))
    with pytest.raises(UserError, match=re.escape("drops 6 of 9 training pairs (67%)")):
        prepare_with_moses(settings, languages)
    stats = prepare_with_moses(f"{settings}, accept: word_ratio", languages).stats
    assert stats.pairs["kept"] == 3 and "drops 6 of 9 training pairs" in stats.warnings[0]
    write_text(*sides)
    assert prepare_own(f"{settings}, remove_overlap: false", languages).stats.pairs["kept"] == 6


def test_the_length_of_a_source_does_not_depend_on_its_segmentation():
    for language, unit in dict(de="words", zh="words", th="characters", yue="characters").items():
        settings = preparation_of(f"{language}, en", "segmentation: sentencepiece")
        assert settings.part(Tokenization) == Tokenization(languages=(language, "en"))
        assert settings.length_unit == unit


def test_separate_vocabularies_get_a_sentencepiece_model_each():
    write_text(ENGLISH, THAI)
    folder = prepare_with_moses(
        f"{GIVEN}, segmentation: sentencepiece, vocabulary: separate", "en, th"
    ).subwords
    source, target = ((folder / f"dict.{side}.txt").read_text() for side in ("src", "tgt"))
    assert "ม" in target and "ม" not in source and "cat" in source and "cat" not in target


def test_sentencepiece_refuses_the_keys_that_change_text():
    with pytest.raises(UserError, match=r"min_count: changes the text"):
        preparation_of("de, en", "segmentation: sentencepiece, min_count: 2")


@pytest.mark.parametrize(("segmentation", "share"), [("word", 1 / 2), ("sentencepiece", 2 / 4)])
def test_the_share_of_unknown_tokens_is_counted(segmentation, share):
    write_text(["a b"], ["a b"])
    write_lines(Path("news"), ["a я"])  # in pieces: ▁a, ▁ and two bytes
    sets = f"valid: {FILES}, test: {{news: {{source: news, target: news}}}}"
    stats = prepare_with_moses(f"train: {FILES}, {sets}, segmentation: {segmentation}").stats
    assert stats.sets["news"].unknown == dict(source=share, target=share)
    assert stats.sets["valid"].unknown == dict(source=0, target=0)
