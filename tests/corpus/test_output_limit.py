"""A limit on length that would cut translations off stops the run before any training."""

import re
from pathlib import Path

import pytest

from helpers import runs_of
from nmt_repro import paths
from nmt_repro.corpus.output_limit import check_limit
from nmt_repro.errors import UserError
from nmt_repro.text.reading.lines import write_lines
from preparations import prepare_dataset

CONFIG = """\
datasets:
  d:
    languages: [de, en]
    segmentation: word
    tokenizer: none
    remove_overlap: false
    train: valid.tsv
    valid: valid.tsv
    test: {news: news.tsv}
recipes:
  r: {extends: smoke, KEYS}
systems:
  drafted: {extends: async_bidirectional, OWN}
studies:
  mine: {datasets: [d], recipe: r, systems: [transformer, drafted]}
"""
# Three words and the end symbol allow 1.5 * 4 + 10 = 16 words, and a draft 18.
FITTING, LONG = [16] * 10, [16, 40, 16, 26]


def check(valid, news, system="transformer", recipe="", own=""):
    for name, lengths in (("valid", valid), ("news", news)):
        targets = (" ".join(f"w{n}" for n in range(length)) for length in lengths)
        write_lines(Path(f"{name}.tsv"), (f"a b c{n}\t{t}" for n, t in enumerate(targets)))
    run = runs_of(CONFIG.replace("KEYS", recipe).replace("OWN", own))[system]
    prepare_dataset(run.config, "d")
    for mark in map(Path, run.data_checks):
        limited, ratio, extra = mark.stem.split("_")
        stats = Path(paths.DATA_STATS.format(dataset="d"))
        check_limit(stats, limited, float(ratio), int(extra), mark)
    return run


@pytest.mark.parametrize(("name", "sets"), [("valid", (LONG, FITTING)), ("news", (FITTING, LONG))])
def test_the_error_names_the_line_and_a_ratio_that_is_enough(name, sets):
    message = (
        f"would cut off 2 of the 4 references in the set {name} of d, and 35% of their subwords. "
        "The first is in line 2, with 40 subwords for a source of 3. Set `max_output_ratio: 7.5`"
    )
    with pytest.raises(UserError, match=re.escape(message)):
        check(*sets)
    wider, cut = (check(*sets, recipe=k) for k in ("max_output_ratio: 7.5", "cut_outputs: true"))
    assert wider.training == cut.training and not cut.data_checks


def test_a_reference_that_says_more_than_its_source_passes_and_the_key_moves_no_hash():
    plain, stated = (check(FITTING, [*FITTING, 19], recipe=k) for k in ("", "cut_outputs: true"))
    assert all(Path(mark).exists() for mark in plain.data_checks) and plain.key == stated.key


def test_drafts_have_a_limit_of_their_own():
    with pytest.raises(UserError, match=r"length of a draft .* Set `draft_ratio: 7\.5`"):
        check(LONG, LONG, "drafted", "max_output_ratio: 8")
    usual = check(FITTING, FITTING, "drafted")
    wider = check(FITTING, LONG, "drafted", "max_output_ratio: 8", "draft_ratio: 7.5")
    assert wider.drafts != usual.drafts and wider.training.drafters == usual.training.drafters
    assert wider.training.fingerprint != usual.training.fingerprint


def test_a_reference_that_no_model_could_write_is_to_be_split():
    with pytest.raises(UserError, match="at most 1,023 subwords, so split the longer lines"):
        check(FITTING, [1200], recipe="max_output_extra: 5000")
