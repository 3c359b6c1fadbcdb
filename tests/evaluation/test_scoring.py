"""Scores and significance of finished translations, from the files to the study's CSVs."""

import json
import random
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import sacrebleu

from helpers import REFERENCE, config_of, read_csv
from nmt_repro.config.corpora import Tokenization
from nmt_repro.errors import UserError
from nmt_repro.evaluation.bootstrap import Sample, compare, scores_of_totals
from nmt_repro.evaluation.lengths import by_length
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.text.metrics import score_of_totals, sentence_statistics
from nmt_repro.text.reading.lines import write_lines
from nmt_repro.text.subwords import join_subwords
from nmt_repro.text.words import Words
from releases import lines_of
from studies import score_study

INTO_ENGLISH = Tokenization(languages=("de", "en"))
ONE_SET = """
datasets:
  d: {languages: [de, LANGUAGE], test: {news: {target: reference}}}
systems: {a: {translations: {news: a}}, b: {translations: {news: b}}}
studies: {s: {datasets: [d], systems: [a, b]}}
"""


def bleu_row(lines, reference, language="en", metric="bleu", settings=""):
    for name, content in {"a": lines, "b": lines, "reference": reference}.items():
        write_lines(Path(name), content)
    config = ONE_SET.replace("LANGUAGE]", f"{language}], {settings} metrics: {metric}")
    [row] = read_csv(score_study(config_of(config)) / "scores.csv", system="a")
    return row


def final_text(pieces):
    return [Words(INTO_ENGLISH, 1).join(join_subwords(pieces.split()))]


@pytest.mark.parametrize(
    ("lines", "reference", "expected"),
    [
        ([REFERENCE[0], ""], REFERENCE, 43.46),
        (["", ""], REFERENCE, 0),
        (REFERENCE, [REFERENCE[0], ""], 56.77),
        (REFERENCE, ["\ufeff" + REFERENCE[0] + "\r", REFERENCE[1] + "\r"], 100),
        (final_text("we saw <unk> near the lake"), ["we saw herons near the lake"], 25.85),
        (
            final_text("the light@@ house keep@@ er slept badly"),
            ["the lighthouse keeper slept well"],
            66.87,
        ),
        (
            final_text("Ann &apos;s well @-@ known R &amp; D &#91; lab &#93; is shut ."),
            ["Ann's well-known R&D [lab] is shut."],
            100,
        ),
    ],
)
def test_final_text_is_scored_line_for_line(lines, reference, expected):
    assert float(bleu_row(lines, reference)["score"]) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("language", ["zh", "ZH-cn"])
def test_the_tokeniser_suits_the_target_language(language):
    row = bleu_row(["我今天想喝绿茶。"], ["我今天想喝红茶。"], language)
    assert float(row["score"]) == pytest.approx(59.46, abs=0.005)
    assert "tok:zh" in row["signature"]


@pytest.mark.parametrize(("settings", "expected"), [("", 100), ("decode_entities: false,", 68.42)])
def test_entities_in_a_reference_are_decoded_unless_asked_not_to(settings, expected):
    texts = ["salt & pepper on toast"], ["salt &amp; pepper on toast"]
    row = bleu_row(*texts, metric="chrf", settings=settings)
    assert float(row["score"]) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("metric", "line", "reference", "expected"),
    [
        ("uncased_bleu", "The Red boat left", "the red boat left", 100),
        # Of the five tokens with the full stop, 4/5, 3/4, 2/3 and 1/2 match.
        ("tokenized_bleu", "a well-known boat left.", "the well-known boat left.", 100 / 5**0.25),
        # The hyphen is now a token between two others: 6/7, 5/6, 4/5 and 3/4.
        (
            "compound_bleu",
            "a well-known boat left.",
            "the well-known boat left.",
            100 * (3 / 7) ** 0.25,
        ),
    ],
)
def test_the_papers_scorers_by_hand(metric, line, reference, expected):
    assert float(bleu_row([line], [reference], metric=metric)["score"]) == pytest.approx(expected)


def test_character_bleu_is_a_mean_over_sentences_and_counts_spaces():
    row = bleu_row(["ab cd", "a long one"], ["ab ce", "a long one"], metric="sentence_char_bleu")
    assert float(row["score"]) == pytest.approx((100 / 5**0.25 + 100) / 2)


@pytest.mark.parametrize("metric", ["tokenized_bleu", "compound_bleu"])
def test_hyphens_that_were_split_for_training_change_no_score(metric):
    line, reference = "an up-to-date e-mail came at noon", "an up-to-date e-mail came at ten"
    unsplit = sentence_statistics(metric, INTO_ENGLISH, [line], [[reference]])
    split = Tokenization(languages=("de", "en"), split_hyphens=True)
    tokens = " ".join(Words(split, 1).split(line))
    assert sentence_statistics(metric, split, [line], [[reference]], [tokens]) == unsplit
    assert sentence_statistics(metric, split, [line], [[reference]]) == unsplit
    assert unsplit[0][0][0] == {"tokenized_bleu": 6, "compound_bleu": 12}[metric]


def test_scoring_in_chunks_changes_neither_a_row_nor_the_signature(monkeypatch):
    texts = [REFERENCE[::-1], [REFERENCE, ["", "we ate soup"]]]
    whole = sentence_statistics("bleu", INTO_ENGLISH, *texts)
    monkeypatch.setattr("nmt_repro.text.metrics.CHUNK", 1)
    assert sentence_statistics("bleu", INTO_ENGLISH, *texts) == whole
    assert "nrefs:var" in whole[1]


def test_identical_systems_do_not_differ():
    row = bleu_row(["the red boat left the port", "we ate soup at night"], REFERENCE)
    assert float(row["score"]) == pytest.approx(72.27, abs=0.005)
    assert (row["recipe"], row["seed"], row["selection"]) == ("", "", "")
    tests = read_csv("s/significance.csv")
    assert [[t[k] for k in ("delta", "ci_low", "ci_high", "p_value")] for t in tests] == [
        ["0.0", "0.0", "0.0", "1.0"]
    ]


def sentences(rng, count):
    return [" ".join(rng.choices("abcdefgh", k=rng.randint(5, 25))) for _ in range(count)]


def garbled(rng, lines, rate):
    return [" ".join(w if rng.random() > rate else "x" for w in line.split()) for line in lines]


def test_scores_equal_sacrebleus_for_each_set_and_pooled():
    rng = random.Random(1)
    texts = {"one": sentences(rng, 30), "two": sentences(rng, 20)}
    texts |= {f"{name}.{kind}": garbled(rng, texts[name], 0.2) for name in texts for kind in "ar"}
    for name, lines in texts.items():
        write_lines(Path(name), lines)
    folder = score_study(
        config_of("""
datasets:
  d:
    languages: [de, en]
    test: {one: {source: one, target: [one, one.r]}, two: {source: two, target: two}}
systems: {a: {translations: {one: one.a, two: two.a}}, part: {translations: {two: two.r}}}
studies: {s: {datasets: [d], systems: [a, part]}}
""")
    )
    corpora = {
        "one": (texts["one.a"], [texts["one"], texts["one.r"]]),
        "two": (texts["two.a"], [texts["two"]]),
        "pooled": (
            texts["one.a"] + texts["two.a"],
            [texts["one"] + texts["two"], texts["one.r"] + [None] * 20],
        ),
    }
    for name, corpus in corpora.items():
        for label, metric in {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF()}.items():
            [row] = read_csv(folder / "scores.csv", system="a", test_set=name, metric=label)
            assert float(row["score"]) == pytest.approx(
                metric.corpus_score(*corpus).score, abs=1e-6
            )
            assert row["signature"] == str(metric.get_signature())
    assert {row["test_set"] for row in read_csv(folder / "significance.csv")} == {"two"}

    members = [n for n, source in enumerate(texts["two"]) if 11 <= len(source.split()) <= 20]
    lines, reference = ([texts[name][n] for n in members] for name in ("two.a", "two"))
    where = dict(system="a", test_set="two", metric="bleu", min_length="11", max_length="20")
    [row] = read_csv(folder / "by_length.csv", **where)
    assert int(row["sentences"]) == len(members)
    assert float(row["score"]) == pytest.approx(sacrebleu.corpus_bleu(lines, [reference]).score)


def test_buckets_hold_ten_lengths_and_no_score_that_means_nothing():
    lines = ["a b", "a b c d", "a b c d", "a b c d"]
    rows, _ = sentence_statistics("bleu", INTO_ENGLISH, lines, [lines])
    buckets = [
        (*b[:3], b.score and round(b.score)) for b in by_length("bleu", rows, [10, 11, 20, 99])
    ]
    assert buckets[:3] == [(1, 10, 1, None), (11, 20, 2, 100), (21, 30, 0, None)]
    assert buckets[6:] == [(61, None, 1, 100)]


def sample(lines, reference):
    return Sample("bleu", sentence_statistics("bleu", INTO_ENGLISH, lines, [reference])[0])


def test_the_bootstrap_is_calibrated_and_two_sided():
    rng = random.Random(2)
    reference = sentences(rng, 100)
    equals = [sample(garbled(rng, reference, 0.3), reference) for _ in range(40)]
    p_values = np.array([compare(a, b).p_value for n, a in enumerate(equals) for b in equals[:n]])
    assert 0.02 < np.mean(p_values < 0.05) < 0.085  # one-sided would give 0.10

    worse = sample(garbled(rng, reference, 0.45), reference)
    down, up = compare(worse, equals[0]), compare(equals[0], worse)
    assert down.ci_low < down.delta < down.ci_high < 0
    assert down.p_value == up.p_value < 0.01


def test_two_sentences_are_never_significant():
    worse = ["the red boat left a port", "we ate soup by night"]
    assert compare(sample(REFERENCE, REFERENCE), sample(worse, REFERENCE)).p_value == 0.5


@pytest.mark.slow
def test_wmt17_systems_get_their_published_bleu(corpora):
    folder = corpora / "wmt" / "wmt17-systems"
    table = [line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()[1:]]
    systems = {
        row[0].split(".")[1]: {"translations": {"news": str(folder / row[0])}} for row in table
    }
    reference = str(folder / "newstest2017-ende-ref.de")
    results = score_study(
        config_of(f"""
datasets: {{d: {{languages: [en, de], metrics: bleu, test: {{news: {{target: {reference!r}}}}}}}}}
systems: {systems}
studies: {{s: {{datasets: [d], systems: {list(systems)}, baseline: LIUM-NMT}}}}
""")
    )
    ours = [round(float(row["score"]), 2) for row in read_csv(results / "scores.csv")]
    assert ours == [float(row[1]) for row in table]
    p = {row["system"]: float(row["p_value"]) for row in read_csv(results / "significance.csv")}
    assert max(p.pop("C-3MA"), p.pop("uedin-nmt")) < 0.01
    assert len(p) == 3 and min(p.values()) > 0.05


@pytest.mark.slow
def test_iwslt14_output_gets_its_tokenised_bleu(corpora):
    folder = corpora / "iwslt14" / "expected"
    Path("reference").symlink_to(folder / "test.tok.en")
    for name in "ab":
        Path(name).symlink_to(folder / "system-output.en")
    settings = "en], metrics: tokenized_bleu, tokenizer: none"
    results = score_study(config_of(ONE_SET.replace("LANGUAGE]", settings)))
    assert round(float(read_csv(results / "scores.csv")[0]["score"]), 2) == 34.26
    assert read_csv(results / "significance.csv")[0]["p_value"] == "1.0"


def real_texts(corpora, language):
    """A translation and its references."""
    if language == "de":
        rows = [line.split("\t") for line in lines_of(corpora / "wmt/wmt14-en-de.extra_refs.gz")]
        kinds = ["T", *(f"R{n}" for n in range(1, 11))]
        return [[text for key, text in rows if key.startswith(f"{kind}-")] for kind in kinds]
    name = {"zh": "zho-CN", "ja": "jpn"}[language]
    lines = lines_of(corpora / f"ntrex/newstest2019-ref.{name}.txt")
    return [[line[:9] + line[12:] + line[2:5] for line in lines], lines]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["de", "zh", "ja"])
def test_scores_equal_sacrebleus_command_line(corpora, language):
    lines, *references = real_texts(corpora, language)
    names = [f"reference{n}" for n in range(len(references))]
    for name, text in zip(["a", "b", *names], [lines, lines, *references], strict=True):
        write_lines(Path(name), text)
    config = ONE_SET.replace("LANGUAGE", language).replace("reference}", f"{names}}}")
    ours = read_csv(score_study(config_of(config)) / "scores.csv", system="a")
    options = ["-i", "a", "-l", f"en-{language}", "-m", "bleu", "chrf", "-w", "4"]
    printed = subprocess.check_output([sys.executable, "-m", "sacrebleu", *names, *options])
    for row, theirs in zip(ours, json.loads(printed), strict=True):
        assert (round(float(row["score"]), 4), row["signature"]) == (
            theirs["score"],
            theirs["signature"],
        )
        assert 30 < theirs["score"] < 99


def test_separate_accents_are_scored_as_they_are_only_on_request():
    composed = ["they met there at noon", "they met at the café then"]
    separate = [unicodedata.normalize("NFD", line) for line in composed]
    for lines, reference, file, subject in [
        (separate, composed, "a", "the translations of news by a"),
        (composed, separate, "reference", "news of d"),
    ]:
        with pytest.raises(UserError, match=f"{file}, line 2: .* apart from their accents"):
            bleu_row(lines, reference)
        row = bleu_row(lines, reference, settings="accept: decomposed_accents,")
        assert float(row["score"]) < 100
        [record] = Path().rglob("study.json.gz")
        [note] = StudyRecord.load(record).statistics[0].notes
        assert note.startswith(f"In {subject}, in 50% of the lines, letters are stored apart")


@pytest.mark.parametrize(("metric", "width"), [("bleu", 10), ("tokenized_bleu", 10), ("chrf", 18)])
@pytest.mark.parametrize("least", [0, 1])
def test_many_scores_at_once_are_those_of_sacrebleu(metric, width, least):
    totals = np.random.default_rng(1).integers(least, 40, (300, width))
    expected = [score_of_totals(metric, row) for row in totals.tolist()]
    assert scores_of_totals(metric, totals.astype(float)) == pytest.approx(expected, rel=1e-12)
