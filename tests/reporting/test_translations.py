"""translations.html in a real browser, with 7,000 sentences and with markup in them."""

import gzip
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
from sacrebleu import sentence_chrf

from browser import chromium
from helpers import config_of
from nmt_repro.corpus.grammar import sentence_pairs
from nmt_repro.evaluation.collect import collect
from nmt_repro.evaluation.statistics import score_external
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.translations import write_translations
from nmt_repro.text.reading.lines import write_lines
from nmt_repro.workflow.lookup import Lookup
from nmt_repro.workflow.text_inputs import TextInputs

CONFIG = """
datasets:
  d: {languages: [de, en], metrics: [chrf], decode_entities: false,
      test: {t: {source: source, target: reference}}}
systems:
  base: {translations: {t: base}}
  ours: {label: "</script><b>Ours", translations: {t: ours}}
studies:
  s: {datasets: [d], systems: [base, ours]}
"""
MARKUP = '</script><!-- <img src=x onerror="document.title=1"> &lt; {{ 7*7 }}  <b>'
PLANTED = {  # by line: the source, the reference, the baseline and ours
    11: (MARKUP, f"{MARKUP} cat", f"{MARKUP} cat", f"{MARKUP} dog"),
    5000: ("ÄRGER im Hafen", "the red boat left", "zzz", "the red boat left"),
    6000: ("Hafen", "we ate soup", "we ate soup", ""),
    7000: ("Katzen im Hafen", "我们喜欢猫", "我们喜欢狗", "我们喜欢猫"),
}
CELLS = """[...document.querySelectorAll("#rows tr")].map(row => [...row.cells].map(%s))"""
TEXTS = CELLS % "cell => (cell.querySelector('p') ?? cell).textContent"
MARKS = CELLS % "cell => [...cell.querySelectorAll('mark')].map(m => m.className + m.textContent)"


@pytest.mark.slow
def test_a_reader_finds_where_a_system_gains_and_loses():
    rows = [(de, en, en, en) for de, en in islice(sentence_pairs(seed=3), 7000)]
    for line, row in PLANTED.items():
        rows[line - 1] = row
    for name, lines in zip(
        ("source", "reference", "base", "ours"), zip(*rows, strict=True), strict=True
    ):
        write_lines(Path(name), lines)
    plan, record, page = Plan(config_of(CONFIG)), Path("study.json.gz"), Path("page.html")
    for external in (externals := list(plan.externals("s"))):
        files = {"t": external.translations["t"].text}
        scoring = external.data.scoring(files)
        score_external("k", external.system, scoring, files, Path(external.statistics))
    collect("k", plan.outline("s"), [Path(e.statistics) for e in externals], [], [], record)
    arguments = TextInputs(Lookup(plan, print)).page(SimpleNamespace(study="s"))
    write_translations(record, output=page, **arguments)
    assert b"boat" not in gzip.decompress(record.read_bytes())

    def lines():
        return [int(row[0]) for row in tab.value(TEXTS)]

    with chromium() as tab:
        tab.open(page)
        assert lines()[:3] == [5000, 7000, 1] and len(lines()) == 50
        assert tab.value("$('count').textContent") == (
            "1 to 50 of 7,000. </script><b>Ours has the higher chrF in 2 and base in 2."
        )
        assert tab.value(MARKS)[1][3:] == [["狗"], ["shared猫"]]
        score = sentence_chrf("我们喜欢狗", ["我们喜欢猫"]).score
        assert f"chrF {score:.1f}" in tab.value("$('rows').rows[1].cells[3].textContent")

        tab.press("order", "ArrowDown", 40)
        assert lines()[:2] == [6000, 11]
        assert tab.value(TEXTS)[1] == ["11", *PLANTED[11]]
        assert tab.value(MARKS)[1][3:] == [["sharedcat"], ["dog"]]
        tab.press("next", "Enter", 13)
        assert lines()[0] == 50

        for query, found in {"ärger": [5000], "<IMG src": [11], ".*": [], "zzz": [5000]}.items():
            tab.type("search", query)
            assert lines() == found
        tab.type("search", "ED BO")
        hits = "[...document.querySelectorAll('#rows .hit')].map(hit => hit.textContent).join('')"
        assert tab.value(hits) == "ed bo" * 2  # in the reference and in one translation
        tab.type("search", "")
        tab.type("shortest", "3")
        tab.type("longest", "4")
        count = sum(len(row[0].split()) in (3, 4) for row in rows)
        assert f" of {count:,}." in tab.value("$('count').textContent")

        assert tab.value("[document.title, document.images.length]") == [
            "s: translations · nmt-repro",
            0,
        ]
        events = [event["method"] for event in tab.events]
        assert events.count("Network.requestWillBeSent") == 1

        tab.type("longest", "30")
        tab.press("next", "Enter", 13)
        shown, address = lines(), tab.value("location.hash")
        tab.open(page, address)
        assert lines() == shown and tab.value("$('count').textContent").startswith("51 to ")
        tab.call(
            "Emulation.setDeviceMetricsOverride",
            width=390,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        assert tab.value("document.documentElement.scrollWidth") <= 390
        assert "Runtime.exceptionThrown" not in [event["method"] for event in tab.events]
