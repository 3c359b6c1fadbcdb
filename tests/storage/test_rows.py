"""Packed rows are the rows that were given, and a large record's key is read without them."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from nmt_repro.storage import records
from nmt_repro.storage.rows import Rows
from planted import statistics

NUMBERS = st.integers(-(10**9), 10**9)
TABLES = st.integers(0, 4).flatmap(lambda n: st.lists(st.lists(NUMBERS, min_size=n, max_size=n)))


@given(TABLES | st.lists(st.lists(NUMBERS)))
def test_packing_loses_nothing(rows):
    assert list(Rows(Rows(rows).packed())) == rows


def test_the_key_is_read_from_the_head_of_a_large_record(monkeypatch):
    statistics("funmt", 1, 30).save(path := Path("record.json.gz"))
    monkeypatch.setattr(records, "HEAD_BYTES", 100)
    assert records.View.key_of(path) == "k"
