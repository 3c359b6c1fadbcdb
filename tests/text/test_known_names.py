"""A metric or a file format that the config accepts has code of its own, and no other has any."""

from pathlib import Path
from typing import get_args

import pytest

from helpers import REFERENCE
from nmt_repro.config.corpora import COMET, MetricName, Part, Tokenization
from nmt_repro.labels import METRICS
from nmt_repro.text.metrics import DEFINITIONS, is_meaningful, score_of_rows, sentence_statistics
from nmt_repro.text.reading.bitext import READERS, Bitext

SETTINGS = Tokenization(languages=("de", "en"))


def test_each_metric_has_a_definition_and_a_label():
    assert set(get_args(MetricName)) == {*DEFINITIONS, COMET} == METRICS.keys()


def test_each_file_format_has_a_reader():
    formats, _none = get_args(Part.model_fields["format"].annotation)
    assert {*get_args(formats), "tsv"} == READERS.keys()


def test_an_unknown_metric_is_not_scored_as_another():
    rows, _ = sentence_statistics("bleu", SETTINGS, REFERENCE, [REFERENCE])
    with pytest.raises(KeyError, match="unheard_of"):
        sentence_statistics("unheard_of", SETTINGS, REFERENCE, [REFERENCE])
    for function in (score_of_rows, is_meaningful):
        with pytest.raises(KeyError, match="unheard_of"):
            function("unheard_of", rows)


def test_an_unknown_file_format_is_not_read_as_another():
    Path("text").write_text("A line.\n")
    part = Part(source="text", target="text").model_copy(update={"format": "unheard_of"})
    with pytest.raises(KeyError, match="unheard_of"):
        Bitext(parts=[part]).columns()
