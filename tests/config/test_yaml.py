"""Names that look like numbers, and configs that are made to exhaust the reader."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import OWN_CORPUS, config_of
from nmt_repro.config.loading import load_config, parse_overrides
from nmt_repro.errors import UserError


@pytest.mark.parametrize("name", ["2024_01", "1.10", "007", "1e3", "0x1F", "2024-01-05"])
def test_a_name_that_looks_like_a_number_stays_as_it_is_written(name):
    config = config_of(
        f"run: [{name}]\nrecipes: {{{name}: {{extends: smoke}}, b: {{extends: {name}}}}}\n"
        f"studies: {{{name}: {{extends: demo, recipe: {name}}}}}"
    )
    assert config.run == [name] and config.studies[name].recipe == name
    assert load_config(["mine.yaml"], parse_overrides([f"run={name}"])).run == [name]


def test_a_number_is_a_number_however_it_is_written():
    config = config_of(
        "recipes: {a: {max_updates: 10_000, warmup_updates: 1e3, lr: 1.000}}\n"
        "studies: {s: {extends: demo, sweep: {system: funmt, setting: lambda_a, values: [0.50]}}}"
    )
    recipe = config.recipes["a"]
    assert (recipe.max_updates, recipe.warmup_updates, recipe.lr) == (10_000, 1000, 1)
    assert list(config.studies["s"].sweep.systems) == ["funmt-lambda_a-0.5"]


def test_a_dot_between_thousands_is_refused():
    with pytest.raises(UserError, match=r"line 2: recipes\.a\.max_updates: 10\.000 would be 10\."):
        config_of("recipes:\n  a: {max_updates: 10.000}")


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))


@pytest.mark.parametrize(
    "text", [BOMB, CHAIN, "run: &a [*a]", "run: " + "[" * 5000 + "]" * 5000], ids=range(4)
)
def test_a_config_without_an_end_is_refused_at_a_stated_limit(text):
    with pytest.raises(UserError, match=r"mine\.yaml, line \d+: .* 200,000 values, nested 50 deep"):
        config_of(text)


PIECES = [*"[]{}:,&*!?|>-#'\"\n\t%@ 1", "!!int ", "!!set ", "<<: ", "&a ", "*a", "extends", "null"]
PIECES += ["true", ".nan", ".inf", "0x", "1e999", "\ufeff", "\x00", "seeds", "---\n", "!!binary "]
edits = st.tuples(st.integers(0, len(OWN_CORPUS)), st.integers(0, 12), st.sampled_from(PIECES))


def read_edited(changes):
    text = OWN_CORPUS
    for start, length, piece in changes:
        text = text[:start] + piece + text[start + length :]
    with suppress(UserError):
        return config_of(text)


@settings(max_examples=150)
@given(st.lists(edits, min_size=1, max_size=4))
def test_any_edit_gives_a_config_or_a_message(changes):
    config = read_edited(changes)
    assert config is None or "demo" in config.studies
