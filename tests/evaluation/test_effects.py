"""A study's effects over seeds, and the looks at which it gets more of them."""

from itertools import islice, product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from helpers import OWN_CORPUS, REFERENCE, config_of, read_csv, write_corpus
from nmt_repro import paths
from nmt_repro.config.looks import planned_looks
from nmt_repro.corpus.grammar import sentence_pairs
from nmt_repro.errors import UserError
from nmt_repro.evaluation.collect import collect
from nmt_repro.evaluation.effects import Effect, Gain
from nmt_repro.evaluation.rule import conclusion
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.report import redraw
from nmt_repro.storage.remarks import remarks
from nmt_repro.storage.rows import Rows
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.text.reading.lines import write_lines
from planted import rows_scoring, statistics
from studies import score_study

FOLDER = Path("results/studies/mine")
STUDY = """studies:
  mine: {extends: mine, systems: [transformer, funmt, aapa2], seeds: [1, 2, 3], max_seeds: 10}"""


@pytest.mark.parametrize(
    ("seeds", "most", "looks"),
    [
        ([1, 2, 3], None, [[1, 2, 3]]),
        ([1, 2, 3], 10, [[1, 2, 3], [*range(1, 6)], [*range(1, 11)]]),
        ([7, 2], 3, [[7, 2], [7, 2, 8]]),
    ],
)
def test_the_looks_are_fixed_by_the_config(seeds, most, looks):
    assert planned_looks(seeds, most) == looks


@pytest.mark.parametrize(("shared", "own"), [(0, 0.3), (0.2, 0.3), (0.2, 0)])
def test_only_the_noise_that_all_seeds_share_is_added_to_their_spread(shared, own):
    rng = np.random.default_rng(1)
    common = rng.normal(0, shared**0.5, 20_000)
    gains = {seed: Gain(seed, common + rng.normal(0, own**0.5, 20_000)) for seed in (1, 2, 3)}
    assert Effect.over(gains, [1, 2, 3]).sentence_variance == pytest.approx(shared, abs=0.01)


@pytest.mark.parametrize(("shared", "own"), [(0, 0.3), (0.2, 0.3), (0.2, 0)])
def test_seeds_that_agree_by_chance_still_have_the_noise_of_the_test_set(shared, own):
    rng = np.random.default_rng(1)
    resampled = rng.normal(0.25, shared**0.5, 20_000) + rng.normal(0, own**0.5, (3, 20_000))
    gains = {seed: Gain(0.25 + seed / 1000, each) for seed, each in enumerate(resampled)}
    half = (stats.t.ppf(0.975, 2) ** 2 * own / 3 + 1.96**2 * shared) ** 0.5
    expected = (0.25 - half, 0.25 + half)
    assert Effect.over(gains, [0, 1, 2]).interval() == pytest.approx(expected, abs=0.03)


def test_against_a_single_file_the_interval_is_that_of_a_prediction():
    values = [0.3, 1.1, 0.8, 0.2]
    gains = {seed: Gain(value, has_single_file=True) for seed, value in enumerate(values)}
    expected = stats.t.interval(0.95, 3, np.mean(values), np.std(values, ddof=1) * 1.25**0.5)
    assert Effect.over(gains, range(4)).interval() == pytest.approx(expected)


def test_without_noise_from_the_sentences_the_interval_is_students():
    values = [0.3, 1.1, 0.8, 0.2]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert Effect.of(values, 0, 4).interval() == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("values", "planned", "expected"),
    [
        ([1, 1.1, 1.2], 3, "better"),
        ([-0.1, -0.11, -0.12], 3, "worse"),
        ([-0.1, 0, 0.1], 3, "equivalent"),
        ([-1, 0, 1], 3, "undecided"),
        ([9, 9.1], 3, "undecided"),
        ([9], 1, "undecided"),
    ],
)
def test_the_conclusion(values, planned, expected):
    assert conclusion(Effect.of(values, 0, planned), margin=0.5) == expected


def scored(scores, config=STUDY):
    """Plants these scores, by system and seed. Returns the seeds that the plan then has."""
    write_corpus()
    outline = Plan(config_of(OWN_CORPUS, config)).study_outline("mine")
    planted = [
        statistics(system, seed, score, ("valid", "news"), "own")
        for system, by_seed in scores.items()
        for seed, score in enumerate(by_seed, 1)
    ]
    record = StudyRecord(key="k", **outline.model_dump(), data={}, statistics=planted)
    record.save(FOLDER / "study.json.gz")
    write_scores(FOLDER / "study.json.gz")
    return seeds_of(config)


def seeds_of(config):
    return {run.system: run.seed for run in Plan(config_of(OWN_CORPUS, config)).runs("mine")}


def effect(system):
    [row] = read_csv(FOLDER / "effects.csv", system=system)
    return row["conclusion"], int(row["seeds"]), round(float(row["effect"]), 2)


@pytest.mark.slow
def test_an_undecided_system_gets_more_seeds_at_each_look_and_a_decided_one_none():
    scores = {"transformer": [30] * 10, "funmt": [29, 30, 32, 31, 31, *[32] * 5]}
    scores["aapa2"] = [20, 21, 20, 90, 90]
    for count, wanted in [(2, 3), (3, 5), (4, 5), (5, 10), (10, 10)]:
        seeds = scored({system: by_seed[:count] for system, by_seed in scores.items()})
        assert seeds == {"transformer": wanted, "funmt": wanted, "aapa2": 3}
        if count == 4:  # between two looks, the last one stands
            assert effect("funmt") == ("undecided", 3, 0.33)
    assert effect("funmt") == ("better", 10, 1.3)
    assert effect("aapa2") == ("worse", 3, -9.67)  # its later seeds are no further look

    redraw(FOLDER / "study.json.gz")
    page = (FOLDER / "report.html").read_text()
    assert page.index("FUNMT is better than Transformer on news: +1.30 BLEU (99.17% interval") < (
        page.index("<h2")
    )
    rows = read_csv(FOLDER / "effects_by_length.csv", system="funmt")
    assert [(r["min_length"], r["sentences"], r["effect"]) for r in rows] == [
        *[("1", "30", "1.3"), ("21", "10", "1.3")]
    ]
    # The looks were of other models.
    assert set(seeds_of(f"{STUDY}\nrecipes: {{smoke: {{extends: smoke, lr: 1}}}}").values()) == {3}


def test_without_the_key_the_seeds_stay_and_the_only_advice_keeps_the_error_rate():
    config = STUDY.replace(", max_seeds: 10", "")
    seeds = scored({"transformer": [30] * 3, "funmt": [30, 31, 32]}, config)
    assert set(seeds.values()) == {3}
    redraw(FOLDER / "study.json.gz")
    page = (FOLDER / "report.html").read_text()
    assert "Effects below −1.48 and above +3.48 are ruled out." in page
    assert "plan a new study with other `seeds`" in page and "more seeds" not in page


def test_a_seed_that_lies_far_from_the_others_is_pointed_out():
    config = STUDY.replace(", max_seeds: 10", "")
    scored({"transformer": [30, 31, 32], "funmt": [31, 26, 31]}, config)
    found = remarks(StudyRecord.load(FOLDER / "study.json.gz"), FOLDER)
    [remark] = [each for each in found if "far from" in each]
    assert "Seed 2 of FUNMT on own" in remark and "26.00 against 31.00 to 31.00" in remark


def test_finished_seeds_that_the_study_does_not_list_are_named():
    write_corpus()
    for seed in (1, 2, 3, 4):
        member = statistics("funmt", seed, 30, ("valid", "news"), "own")
        member.run.settings = {"recipe": {"lr": 1 if seed == 4 else 2}}
        member.run.save(Path(paths.RUN_RECORD.format(**dict(member.run))))
        member.save(Path(f"{seed}.json"))
    outline = Plan(config_of(OWN_CORPUS)).study_outline("mine")
    collect("k", outline, [Path("1.json"), Path("3.json")], [], [], FOLDER / "study.json.gz")
    [remark] = StudyRecord.load(FOLDER / "study.json.gz").unlisted
    assert "FUNMT on own has finished seeds that this study leaves out: 2." in remark


def test_no_further_set_is_called_better_while_the_pooled_sets_are_undecided():
    outline = Plan(config_of("run: [multi30k]")).outline("multi30k")
    members = []
    for system, seed in product(("transformer", "funmt"), (1, 2, 3)):
        sets, kinds = ("test2016", "test2017"), [("overall", "bleu")]
        members.append(member := statistics(system, seed, 30, sets, "multi30k", kinds))
        if system == "funmt":
            for each, score in zip(member.scored, (35, 5 + 10 * seed), strict=True):
                each.rows = Rows(rows_scoring(score))
    record = StudyRecord(key="k", **outline.model_dump(), data={}, statistics=members)
    record.save(FOLDER / "study.json.gz")
    write_scores(FOLDER / "study.json.gz")
    rows = read_csv(FOLDER / "effects.csv")
    assert float(rows[0]["ci_low"]) > 0 and {row["conclusion"] for row in rows} == {"undecided"}


LISTS = """\
datasets: {d: {languages: [de, en], test: {news: {target: news.en}}, metrics: [chrf]}}
systems:
  a: {translations: {news: [a1, a2, a3]}}
  b: {translations: {news: [b1, b2]}}
  vendor: {translations: {news: a1}}
studies: {s: {datasets: [d], systems: [a, b, vendor]}}
"""


def test_finished_translations_may_be_a_list_with_one_file_for_each_seed():
    write_lines(Path("news.en"), REFERENCE)
    for cut, name in enumerate(["b1", "a1", "b2", "a3", "a2"]):
        write_lines(Path(name), [line[cut:] for line in REFERENCE])
    folder = score_study(config_of(LISTS))
    score = {(r["system"], r["seed"]): float(r["score"]) for r in read_csv(folder / "scores.csv")}
    assert list(score) == [
        ("a", "1"),
        ("a", "2"),
        ("a", "3"),
        ("b", "1"),
        ("b", "2"),
        ("vendor", ""),
    ]
    b, vendor = read_csv(folder / "effects.csv")
    assert (b["seeds"], b["recipe"], vendor["seeds"]) == ("2", "", "3")
    mean = sum(score["b", seed] - score["a", seed] for seed in "12") / 2
    assert float(b["effect"]) == pytest.approx(mean, abs=1e-5)
    assert [r["seed"] for r in read_csv(folder / "significance.csv", system="b")] == ["1", "2"]

    with pytest.raises(UserError, match=r"a file for each of the seeds \[1, 2, 3\], so list"):
        mixed = "studies: {s: {extends: demo, systems: [transformer, a]}}"
        config_of(mixed, "systems: {a: {translations: {test: [a1, a2, a3]}}}")
    with pytest.raises(UserError, match="as many files"):
        config_of(LISTS.replace("[b1, b2]", "[b1, b2], d/news: b1"))


def write_outputs(wrong, copies=1):
    """Each file lacks the last words of the lines that `wrong` has for it."""
    lines = [english for _, english in islice(sentence_pairs(seed=5), 40)]
    write_lines(Path("news.en"), lines * copies)
    for name, numbers in wrong.items():
        cut = [line[: len(line) // 2] if n in numbers else line for n, line in enumerate(lines)]
        write_lines(Path(name), cut * copies)


def test_copies_of_one_output_are_one_seed_also_where_a_line_differs():
    write_outputs({"a1": range(30), "a2": range(30), "a3": range(31), "b1": [1], "b2": [1]})
    folder = score_study(config_of(LISTS))
    [effect] = read_csv(folder / "effects.csv", system="b")
    assert (effect["conclusion"], effect["seeds"], effect["ci_low"]) == ("undecided", "1", "")
    found = remarks(StudyRecord.load(folder / "study.json.gz"), folder)
    assert sum("has the same translations as its seed 1" in remark for remark in found) == 3


def test_a_set_that_repeats_its_sentences_is_no_more_evidence_than_one_that_does_not():
    results = []
    for copies in (1, 3):
        wrong = {"a1": range(9), "a2": range(3, 12), "a3": range(5, 20), "b1": [30], "b2": range(4)}
        write_outputs(wrong, copies)
        folder = score_study(config_of(LISTS))
        rows = read_csv(folder / "significance.csv") + read_csv(folder / "effects.csv")
        rows += read_csv(folder / "words.csv", measure="position")
        results.append([row["ci_high"] for row in rows])
    assert results[0] == results[1] and any(results[0])
