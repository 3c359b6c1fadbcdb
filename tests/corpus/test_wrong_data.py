"""Data that is plainly wrong is named before any training, or gets its right score."""

import random
import re
from itertools import islice
from pathlib import Path

import pytest
import sacrebleu

from helpers import OWN_CORPUS, REFERENCE, config_of, runs_of, write_corpus
from nmt_repro.corpus.grammar import sentence_pairs
from nmt_repro.errors import UserError
from nmt_repro.evaluation.statistics import score_external
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import Statistics
from nmt_repro.text.faults.direction import are_swapped, profile_of
from nmt_repro.text.metrics import score_of_rows
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.workflow.preflight import check_external, check_run
from preparations import dataset_config, prepare_own, prepare_with_moses
from samples import SGML, TMX, TSV, WMT_XML
from servers import serving

TRAIN = "{source: train.de, target: train.en}"


def warnings_of(config=OWN_CORPUS):
    return list(check_run(runs_of(config)["funmt"]))


def refusal_of(config=OWN_CORPUS):
    with pytest.raises(UserError) as raised:
        warnings_of(config)
    return str(raised.value)


def accepting(message, config=OWN_CORPUS):
    """Returns the config with the line that the message offers."""
    [line] = re.findall(r"set `(accept: .*?)` in datasets.own", message)
    return config.replace("    languages", f"    {line}\n    languages")


def finished(test_set, translation, more=""):
    config = f"datasets: {{d: {{languages: [de, en], {more} test: {{news: {test_set}}}}}}}\n"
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
    config = OWN_CORPUS.replace(TRAIN, train)
    message = refusal_of(config)
    assert message.startswith(f"{named}, compared with valid.de and valid.en: ")
    assert "swapped" in message and warnings_of(accepting(message, config)) == []


def test_the_scripts_tell_when_every_part_is_swapped():
    write_lines(Path("a"), [f"Повар покупает {n} чашек и одну лестницу." for n in range(50)])
    write_lines(Path("b"), [f"The cook buys {n} cups and one ladder." for n in range(50)])
    config = OWN_CORPUS.partition("    train")[0] + "    train: {source: a, target: b}\nstudies:"
    config += OWN_CORPUS.partition("studies:")[2]
    assert warnings_of(config.replace("[de, en]", "[ru, en]")) == []
    assert "a and b: the sides are swapped" in refusal_of(config.replace("[de, en]", "[en, ru]"))


@pytest.mark.parametrize("lost", [1, 3])
def test_training_text_that_is_shifted_is_refused_though_its_lines_add_up(lost):
    write_corpus()
    targets = lines_of("train.en")
    write_lines(Path("train.en"), [*targets[:100], *targets[100 + lost :], *targets[:lost]])
    message = refusal_of()
    assert message.startswith("train.en, line 101: from about here on") and "earlier" in message
    assert warnings_of(accepting(message)) == []


def test_a_file_that_is_its_own_translation_is_refused():
    write_corpus()
    message = refusal_of(OWN_CORPUS.replace("train.en", "train.de"))
    assert message.startswith("train.de: the source and the target are the same text")


def test_a_download_is_checked_before_it_is_trained_on():
    write_corpus()
    with serving({name: Path(name).read_bytes() for name in ("train.de", "train.en")}) as server:
        train = f"{{source: '{server.url}/train.en', target: '{server.url}/train.de'}}"
        settings = f"train: {train}, valid: {{source: valid.de, target: valid.en}}"
        with pytest.raises(UserError, match=r"train.de, compared with valid.de .* are swapped"):
            prepare_own(settings)
        prepare_own(f"{settings}, accept: swapped_sides")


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


@pytest.mark.parametrize(
    ("kind", "start"),
    [
        ("subword_markers", "the har@@ bour"),
        ("subword_markers", "▁the ▁har bour"),
        ("special_tokens", "</s>eng_Latn"),
        ("mojibake", "The cafÃ©:"),
        ("decomposed_accents", "The cafe\u0301:"),
    ],
)
def test_spoilt_text_is_refused_wherever_it_is(kind, start):
    for name in ("train.en", "valid.en", "news.en"):
        write_corpus()
        write_lines(Path(name), [f"{start} {rest}" for rest in lines_of(name)])
        message = refusal_of()
        assert message.startswith(f"{name}, line 1: in 100% of") and f"[{kind}]" in message
        assert warnings_of(accepting(message)) == []
    write_lines(Path("spoilt"), [f"{start} {REFERENCE[0]}", REFERENCE[1]])
    write_lines(Path("sound"), REFERENCE)
    for reference, translation in (("spoilt", "sound"), ("sound", "spoilt")):
        refused_everywhere(finished(f"{{target: {reference}}}", translation), "spoilt, line 1: ")
        external = finished(f"{{target: {reference}}}", translation, f"accept: {kind},")
        [note] = scored(external)[2]
        assert list(check_external(external)) == [] and "in 50% of the lines" in note


def refused_everywhere(external, message):
    """Before any job starts, and by the job that scores, which alone sees a download."""
    for check in (lambda: list(check_external(external)), lambda: scored(external)):
        with pytest.raises(UserError, match=re.escape(message)):
            check()


def english(count=60):
    return [target for _, target in islice(sentence_pairs(seed=2), count)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: [*lines[:20], *lines[21:], ""], "a, line 21: the translations of a stretch"),
        (lambda lines: [*lines[:58], lines[59], ""], "a, line 59: the translations of a stretch"),
        (lambda lines: [*lines[:20], "", *lines[20:-1]], "belong one line earlier"),
        (lambda lines: [*lines[:9], *lines[11:30], "a", "b", *lines[30:]], "belong 2 lines later"),
        (lambda lines: [*lines[:52], *[""] * 8], "a, line 53: the last 8 lines are blank"),
        (lambda lines: [f"{line[:-1]} ." for line in lines], "a: the translations are tokenised"),
    ],
)
def test_translations_that_do_not_fit_their_references_are_not_scored(spoil, message):
    write_lines(Path("reference"), english())
    write_lines(Path("a"), spoil([line.replace(" the ", " a ") for line in english()]))
    refused_everywhere(finished("{target: reference}", "a"), message)


@pytest.mark.parametrize("edited", ["a", "reference"])
def test_translations_are_compared_once_and_again_after_an_edit(edited, monkeypatch):
    for name in ("a", "reference"):
        write_lines(Path(name), english())
    assert list(check_external(finished("{target: reference}", "a"))) == []
    with monkeypatch.context() as patched:
        patched.delattr("nmt_repro.inspection.text_summary.find_in_translation")
        assert list(check_external(finished("{target: reference}", "a"))) == []
    write_lines(Path(edited), [*english()[:20], *english()[21:], "The end."])
    refused_everywhere(finished("{target: reference}", "a"), "the translations of a stretch")


def test_a_system_may_leave_single_sentences_out():
    write_lines(Path("reference"), english())
    write_lines(Path("a"), ["" if n % 10 == 9 else line for n, line in enumerate(english())])
    external = finished("{target: reference}", "a")
    assert list(check_external(external)) == [] and scored(external)[2] == []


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


def test_references_in_a_script_that_their_code_does_not_have_get_no_bleu():
    write_lines(Path("a"), ["แมวของเขานอนอยู่บนหลังคา"])
    refused_everywhere(finished("{target: a}", "a"), "a script without spaces, unlike 'en'")
    assert list(check_external(finished("{target: a}", "a", "metrics: chrf,"))) == []


def test_tokenised_references_are_not_tokenised_again():
    write_lines(Path("a"), [f"{line[:-1]} ." for line in english()])
    on_tokens = "metrics: tokenized_bleu,"
    refused_everywhere(finished("{target: a}", "a", on_tokens), "needs `tokenizer: none`")
    assert scored(finished("{target: a}", "a", f"{on_tokens} tokenizer: none,"))[0] > 99.9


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
    prepared = prepare_with_moses("train: m.tmx, valid: m.tmx, test: {news: m.tmx}")
    assert prepared.train()[0] == ("Das Boot fährt .", "The boat leaves .")
    Path("m.tsv").write_text(TSV)
    assert (
        prepare_with_moses("train: m.tsv, valid: m.tsv, test: {news: m.tsv}").binary
        == prepared.binary
    )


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
