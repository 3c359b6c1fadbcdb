"""Tables as spreadsheets, pandas and people save them need no key."""

import csv
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.text.reading.bitext import Bitext
from preparations import dataset_config

PAIRS = [
    ["Das Boot fährt, wenn es hell wird.", "The boat leaves at dawn."],
    ['"Ja", sagte er; dann ging er.', '"Yes," he said, and left.'],
    ["Es schneit.", "It snows."],
]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
BACKWARDS = "".join(f"{target}\t{source}\n" for source, target in PAIRS)


def rows_of(name, content=None, languages=("de", "en"), **part):
    if content is not None:
        Path(name).write_text(content, encoding="utf-8")
    return list(Bitext(parts=[Part(tsv=name, **part)], languages=languages).rows())


def refused(message):
    return pytest.raises(UserError, match=re.escape(message))


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    "headings",
    [
        "en\tde",
        "EN-gb\tde_DE",
        "eng_Latn\tdeu_Latn",
        "English\tGerman",
        "Englisch [en-GB]\tDeutsch [de-DE]",
        "translation.en\ttranslation.de",
        "text_en\ttext_de",
        "Source text in English\tTarget text in German",
        "English:\tGerman:",
        "target\tsource",
        "translation\ttext",
    ],
)
def test_a_header_that_names_the_columns_decides_their_order(headings, header):
    assert rows_of("t", f"{headings}\n{BACKWARDS}", header=header) == PAIRS
    assert rows_of("t", "\t".join(headings.split("\t")[::-1]) + f"\n{TSV}", header=header) == PAIRS


def test_one_table_serves_both_directions_and_may_have_other_columns():
    rows = "".join(f"{n}\t{en}\tOui.\t{de}\n" for n, (de, en) in enumerate(PAIRS))
    assert rows_of("t", f"id\ten\tfr\tde\n{rows}") == PAIRS
    assert rows_of("t", languages=("en", "de")) == [pair[::-1] for pair in PAIRS]
    assert rows_of("t", "id\tind\teng\n7\tYa.\tYes.\n", ("id", "en")) == [["Ya.", "Yes."]]


def test_in_a_known_header_one_language_is_enough():
    with refused("t, line 1: this may be a header"):
        rows_of("t", f"Anglais\tAllemand\n{BACKWARDS}")
    assert rows_of("t", header=True) == PAIRS


def test_numbers_that_contradict_the_header_are_refused_and_names_are_obeyed():
    with refused("t, line 1: the header has the source in column 2"):
        rows_of("t", f"en\tde\n{BACKWARDS}", columns=[1, 2], header=True)
    assert rows_of("t", columns=["en", "de"]) == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize(
    "title", ["Our corpus\n", "Our corpus\t\n\nSaved on 3 May\t\n", "Version\t2\n"]
)
@pytest.mark.parametrize("keys", [{}, dict(header=True), dict(columns=["de", "en"])])
def test_a_title_above_the_header_is_no_pair(title, keys):
    assert rows_of("t", f"{title}en\tde\n{BACKWARDS}", **keys) == PAIRS


def test_a_title_above_other_headings_is_no_pair_either():
    with refused("t, line 2: this may be a header"):
        rows_of("t", f"Our corpus\t\nSatz\tÜbersetzung\n{TSV}")
    assert rows_of("t", header=True) == PAIRS


@pytest.mark.parametrize(
    "first", ["(Applaus)\t(Applause)", "Wir essen Suppe\tWe eat soup", "Deutsch.\tEnglish."]
)
def test_a_short_first_pair_is_no_header(first):
    assert rows_of("t", f"{first}\n{TSV}") == [first.split("\t"), *PAIRS]


@pytest.mark.parametrize("columns", [["de", "en"], ["src", "tgt"], None])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.csv", {}),
        ("t.csv.gz", dict(sep=";", encoding="utf-8-sig", lineterminator="\r\n")),
        ("t.txt", dict(quoting=csv.QUOTE_ALL)),
        ("t.tsv", dict(sep="\t")),
    ],
)
def test_what_pandas_saves_needs_no_key(name, options, columns):
    table = pd.DataFrame(PAIRS, columns=columns)
    table.to_csv(name, **options)
    assert rows_of(name) == PAIRS
    table.to_csv(name, **options, index=False, header=bool(columns))
    assert rows_of(name) == PAIRS


def test_the_index_of_pandas_is_never_taken_for_the_source():
    pd.DataFrame(PAIRS, columns=["de", "en"]).to_csv("t.csv")
    with refused("t.csv, line 1: column 1 has no name and numbers the rows"):
        rows_of("t.csv", columns=[1, 2], header=True)
    assert rows_of("t.csv", columns=[2, 3], header=True) == PAIRS


def test_excels_line_that_names_the_separator_is_obeyed():
    assert rows_of("t.csv", "sep=;\nde;en\nJa, gut.;Yes, fine.\n") == [["Ja, gut.", "Yes, fine."]]


def test_sentences_with_commas_are_not_taken_for_a_table():
    with refused("t, line 1: no '\\t' parts its cells"):
        rows_of("t", "Ja, so ist es.\nNein.\nGut, dann, bis bald.\n")


CELL = st.text("ab ,;\"'|", max_size=8).map("Ein {} Satz.".format)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(CELL, min_size=2, max_size=2), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_a_spreadsheet(pairs, separator):
    pd.DataFrame(pairs, columns=["de", "en"]).to_csv("t.csv", sep=separator, index=False)
    assert rows_of("t.csv") == pairs


def test_a_downloaded_table_is_another_text_for_other_languages():
    def identities(settings):
        plans = (Plan(dataset_config(settings, pair)) for pair in ("de, en", "en, de"))
        return {plan.data["d"].corpus.subset_id for plan in plans}

    assert len(identities("train: https://corpus.example/t.csv")) == 2
    by_position = "train: https://corpus.example/t.csv, remove_overlap: false"
    assert len(identities(by_position)) == 1
    [part] = Plan(dataset_config(by_position)).data["d"].corpus.given_train.text.parts
    assert part.columns == [1, 2]


def test_a_table_between_tabs_whose_cells_are_all_quoted_needs_no_key():
    assert rows_of("t", '"de"\t"en"\n"Es schneit."\t"It snows."\n') == PAIRS[-1:]
