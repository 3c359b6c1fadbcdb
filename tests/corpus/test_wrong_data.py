"""Data that is plainly wrong is named before any training, or gets its right score."""

import random
import re
from pathlib import Path

import pytest
import sacrebleu

from helpers import OWN_CORPUS, REFERENCE, config_of, runs_of, write_corpus
from nmt_repro.errors import UserError
from nmt_repro.evaluation.statistics import score_external
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import Statistics
from nmt_repro.text.metrics import score_of_rows
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.text.suspicions import are_swapped, profile_of
from nmt_repro.workflow.preflight import check_external, check_run
from preparations import dataset_config, prepare_own
from samples import SGML, TMX, TSV, WMT_XML

TRAIN = "{source: train.de, target: train.en}"


def warnings_of(config=OWN_CORPUS):
    return list(check_run(runs_of(config)["funmt"]))


def finished(test_set, translation):
    config = f"datasets: {{d: {{languages: [de, en], test: {{news: {test_set}}}}}}}\n"
    config += f"systems: {{a: {{translations: {{news: {translation}}}}}}}"
    return Plan(config_of(config)).external("d", "a")


def scored(external):
    """Its BLEU, the signature and the notes."""
    texts, output = {"news": external.translations["news"].text}, Path("statistics.json")
    score_external(external.key, "a", external.data.scoring(texts), texts, output)
    found = Statistics.load(output)
    return score_of_rows("bleu", found.scored[0].rows), found.scored[0].signature, found.notes


def lines_of(name):
    return list(read_lines(Path(name)))


@pytest.mark.parametrize(
    ("train", "named"),
    [
        ("{source: train.en, target: train.de}", "train.en and train.de"),
        (f"[{TRAIN}, backwards.tsv]", "backwards.tsv"),
    ],
)
def test_swapped_sides_are_named_for_each_part(train, named):
    write_corpus()
    pairs = zip(lines_of("train.en"), lines_of("train.de"), strict=True)
    write_lines(Path("backwards.tsv"), list(map("\t".join, pairs))[:20])
    assert warnings_of() == []
    [warning] = warnings_of(OWN_CORPUS.replace(TRAIN, train))
    assert warning.startswith(f"{named}: ") and "valid.de and valid.en" in warning
    assert "swapped" in warning


def test_real_text_is_taken_for_swapped_only_when_it_is(corpora):
    texts = [lines_of(file) for file in sorted(corpora.glob("ntrex/*.txt"))]
    captions = [lines_of(next(corpora.glob(f"multi30k/val.{side}*"))) for side in ("de", "en")]
    news = [lines_of(next(corpora.glob(f"ntrex/*.{side}*.txt"))) for side in ("deu", "eng")]
    rng = random.Random(1)

    def profiles(sides, size):
        start = rng.randrange(len(sides[0]) - size)
        return [profile_of(side[start : start + size]) for side in sides]

    for size in (1, 2, 5, 50, 200) * 20:
        sides = rng.sample(texts, 2)
        for one, other in ((sides, sides), (captions, news)):
            one, other = profiles(one, size), profiles(other, size)
            assert not are_swapped(one, other)
            assert size < 50 or are_swapped(one, other[::-1])


@pytest.mark.parametrize(("marker", "line"), [("@@", "the har@@ bour"), ("▁", "▁the ▁har bour")])
def test_subword_markers_are_named_wherever_they_are(marker, line):
    message = f"line 1: the text is split into subwords ({marker})"
    for name in ("train.de", "valid.en", "news.de"):
        write_corpus()
        write_lines(Path(name), [f"{line} {rest}" for rest in lines_of(name)])
        [warning] = warnings_of()
        assert warning.startswith(f"{name}, {message}")
    write_lines(Path("split"), [line, REFERENCE[1]])
    write_lines(Path("whole"), REFERENCE)
    for reference, translation in (("split", "whole"), ("whole", "split")):
        external = finished(f"{{target: {reference}}}", translation)
        [warning], [note] = check_external(external), scored(external)[2]
        assert warning.startswith(f"split, {message}") and f"subword markers ({marker})" in note


def test_a_stray_marker_in_a_corpus_is_text():
    write_corpus()
    write_lines(Path("train.de"), ["schreib an@@ mich", *lines_of("train.de")[1:]])
    assert warnings_of() == []


def test_an_empty_reference_beside_another_is_none():
    lines, second = [REFERENCE[0], "we ate"], ["a red boat has left port", ""]
    for name, text in dict(a=lines, one=REFERENCE, two=second).items():
        write_lines(Path(name), text)
    score, signature, [note] = scored(finished("{target: [one, two]}", "a"))
    assert score == sacrebleu.corpus_bleu(lines, [REFERENCE, [second[0], None]]).score
    assert round(score, 2) == 68.73  # all n-grams match: 100 exp(1 - 11 / 8)
    assert "nrefs:var" in signature
    assert note == "two, line 2: empty reference. The line is scored against its other references."


def test_references_in_a_script_that_their_code_does_not_have_get_a_note():
    write_lines(Path("a"), ["แมวของเขานอนอยู่บนหลังคา"])
    [note] = scored(finished("{target: a}", "a"))[2]
    assert "are in a script without spaces, unlike 'en'" in note


def test_finished_translations_in_sgml_are_matched_by_their_ids():
    start, lake, hill = re.split("(?=<doc )", SGML.replace("</refset>\n", ""))
    Path("ref.sgm").write_text(SGML)
    Path("a.sgm").write_text(start + hill + lake)
    external = finished("{target: ref.sgm}", "a.sgm")
    assert list(check_external(external)) == [] and scored(external)[0] == pytest.approx(100)

    key = external.key
    Path("a.sgm").write_text(start + hill.replace('"hill"', '"dale"') + lake)
    external = finished("{target: ref.sgm}", "a.sgm")
    assert external.key != key
    with pytest.raises(UserError, match=r"a.sgm lacks document hill, segment 1, which ref.sgm"):
        list(check_external(external))


def test_one_file_of_wmt_gives_the_source_the_references_and_an_output():
    Path("n.xml").write_text(WMT_XML)
    external = finished("{source: n.xml, target: n.xml, references: 2}", "n.xml")
    references = [["It leaves.", "R&D", "It snows."], ["Off it sails.", None, None]]
    theirs = sacrebleu.corpus_bleu(["It goes.", "Salt", "Snow."], references)
    scored(external)
    rows = Statistics.load(Path("statistics.json")).scored[0].rows
    totals = [sum(column) for column in zip(*rows, strict=True)]
    assert totals == [theirs.sys_len, theirs.ref_len, *theirs.counts, *theirs.totals]


def test_a_memory_is_the_same_corpus_as_its_table():
    Path("m.tmx").write_text(TMX)
    prepared = prepare_own("train: m.tmx, valid: m.tmx, test: {news: m.tmx}")
    assert prepared.train()[0] == ("Das Boot fährt .", "The boat leaves .")
    Path("m.tsv").write_text(TSV)
    assert prepare_own("train: m.tsv, valid: m.tsv, test: {news: m.tsv}").binary == prepared.binary


def test_a_downloaded_memory_is_another_text_for_other_languages():
    settings = "test: {news: https://corpus.example/m.tmx}"
    plans = [Plan(dataset_config(settings, languages)) for languages in ("de, en", "en, de")]
    assert len({plan.data["d"].corpus.sets["news"].source_identity for plan in plans}) == 2


@pytest.mark.parametrize(
    "train", [TRAIN, "{tsv: t.csv, quoted: true}", "{tsv: t.csv, quoted: true}, sample: 999"]
)
def test_a_nul_byte_costs_one_pair_of_the_training_text(train):
    write_corpus()
    sources = lines_of("train.de")
    write_lines(Path("train.de"), [*sources[:6], "ka\0putt", *sources[7:]])
    pairs = zip(lines_of("train.en"), Path("train.de").read_text().splitlines(), strict=True)
    write_lines(Path("t.csv"), (f"{source}\t{target}" for target, source in pairs))
    sets = (
        "valid: {source: valid.de, target: valid.en}, test: {n: {source: news.de, target: news.en}}"
    )
    prepared = prepare_own(f"train: {train}, {sets}")
    assert [prepared.stats.pairs[step] for step in ("read", "without_nul", "kept")] == [
        300,
        299,
        299,
    ]
    assert not any("putt" in source for source, _ in prepared.train())
    [warning] = warnings_of()
    assert warning.startswith("train.de, line 7: holds a NUL byte") and "1 of 300" in warning


def test_no_pair_with_a_nul_byte_is_held_out():
    write_corpus()
    sources = [line + "\0" * (n % 2) for n, line in enumerate(lines_of("train.de"))]
    write_lines(Path("train.de"), sources)
    for hold_out in ("{size: 20}", "{every: 3, sets: valid}, test: {n: {target: news.en}}"):
        assert "\0" not in "".join(
            prepare_own(f"train: {TRAIN}, hold_out: {hold_out}").lines("valid.src")
        )


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("train.de", lambda text: text.encode("utf-16-le")),
        ("news.de", lambda text: f"\0{text}".encode()),
    ],
)
def test_utf_16_and_a_nul_byte_in_a_set_are_still_refused(name, encode):
    write_corpus()
    Path(name).write_bytes(encode(Path(name).read_text()))
    with pytest.raises(UserError, match=f"{name}, line 1: holds a NUL byte"):
        warnings_of()
