"""Spoilt text is told from sound text, in many languages and on real corpora."""

import json
import random
import unicodedata

import pytest

from helpers import config_of
from nmt_repro.planning.plan import Plan
from nmt_repro.text.faults.alignment import find_shift
from nmt_repro.text.faults.damage import damage_in
from nmt_repro.workflow.preflight import check_data, check_external
from releases import lines_of

SOUND = [
    "Die Fähre fährt über den Fluß.",
    "„Gruß“, sagte er. Das ist »süß«.",
    "C’est l’été à l’école.",
    "Não há maçã em SÃO JOÃO.",
    "Příliš žluťoučký kůň.",
    "Повар покупает лампу.",
    "我今天想喝绿茶。",
    "من نمی\u200cدانم.",
    "Ġużeppi mar Għawdex.",
    "Tiếng Việt rất khó.",
]


def kinds(line, is_target=True):
    return [kind for kind, _ in damage_in(line, is_target)]


@pytest.mark.parametrize(
    "line",
    [*SOUND, "l’école", "Gruß“", "Use <b> or <unk>, ## and C#.", "Mail a@@b.", "Café\u00a0!"],
)
def test_sound_text_has_no_fault(line):
    assert kinds(line) == []


@pytest.mark.parametrize(
    "code_page", ["cp1252", "latin-1", "cp1250", "cp1251", "mac_roman", "cp437"]
)
def test_text_that_was_read_in_a_code_page_is_found(code_page):
    for line in SOUND:
        misread = "".join(bytes([b]).decode(code_page, "ignore") or chr(b) for b in line.encode())
        assert "mojibake" in kinds(misread), line
    assert kinds(SOUND[0].encode("latin-1").decode(errors="replace")) == ["mojibake"]


@pytest.mark.parametrize("line", [SOUND[0], SOUND[-1], "한국어", "がっこう"])
def test_decomposed_letters_are_found(line):
    assert kinds(unicodedata.normalize("NFD", line)) == ["decomposed_accents"]


@pytest.mark.parametrize(
    "line",
    [
        "<pad> Ja.</s>",
        "deu_Latn Ja.",
        "de_DE Ja.",
        "__de__ Ja.",
        ">>deu<< Ja.",
        "<2de> Ja.",
        "Ja.<|endoftext|>",
        "[CLS] Ja. [SEP]",
        "Ja.<end_of_turn>",
    ],
)
def test_special_tokens_are_found_in_a_target_and_allowed_in_a_source(line):
    assert (kinds(line), kinds(line, is_target=False)) == (["special_tokens"], [])


@pytest.mark.parametrize(
    "line", ["a hou@@ se", "▁a ▁hou se", "a hou ##se", "a hou￭ se", "A Ġb Ġc Ġd"]
)
def test_the_markers_of_each_toolkit_are_found(line):
    assert kinds(line) == ["subword_markers"]


def test_a_line_lost_from_a_real_output_is_found_near_its_place(corpora):
    folder, rng = corpora / "wmt/wmt17-systems", random.Random(1)
    references = lines_of(folder / "newstest2017-ende-ref.de")[:400]
    for file in sorted(folder.glob("newstest2017.*")):
        lines, lost = lines_of(file)[:400], rng.randrange(385)
        index, offset = find_shift([*lines[:lost], *lines[lost + 1 :], "More."], references)
        assert offset == 1 and abs(index - lost) <= 5


def real_datasets(corpora):
    def part(pattern, *sides):
        source, target = (str(next(corpora.glob(pattern.format(side)))) for side in sides)
        return dict(source=source, target=target)

    def dataset(languages, train, valid, test, **settings):
        train, valid, test = (part(pattern, *languages) for pattern in (train, valid, test))
        return dict(languages=languages, train=train, valid=valid, test={"t": test}, **settings)

    ted = (
        "iwslt14/sample/train.tok.{}.gz",
        *(f"iwslt14/expected/{n}.tok.{{}}" for n in ("valid", "test")),
    )
    captions = (f"multi30k/{name}.{{}}.gz" for name in ("train", "val", "test_2016_flickr"))
    return {
        "captions": dataset(["de", "en"], *captions),
        "talks": dataset(["de", "en"], *ted),
        "kyoto": dataset(["en", "ja"], *(f"kftt/{n}.{{}}.gz" for n in ("train", "dev", "test"))),
        **{
            f"news_{code}": dict(languages=["en", code], train=part("ntrex/*.{}*.txt", "eng", code))
            for code in ("deu", "jpn", "zho")
        },
    }


@pytest.mark.slow
def test_real_corpora_pass_with_no_key(corpora):
    datasets = real_datasets(corpora)
    plan = Plan(config_of(json.dumps({"datasets": datasets})))
    assert [warning for name in datasets for warning in check_data(plan.data[name])] == []
    assert len(plan.data["kyoto"].corpus.shared_sources["t"]) >= 22


def test_real_outputs_pass_with_no_key(corpora):
    folder = corpora / "wmt/wmt17-systems"
    files = sorted(folder.glob("newstest2017.*"))
    test = {"news": {"target": str(folder / "newstest2017-ende-ref.de")}}
    config = {
        "datasets": {"d": {"languages": ["en", "de"], "test": test}},
        "systems": {f"s{n}": {"translations": {"news": str(f)}} for n, f in enumerate(files)},
    }
    plan = Plan(config_of(json.dumps(config)))
    assert [list(check_external(plan.external("d", name))) for name in config["systems"]] == [
        []
    ] * 6
