from functools import partial

import numpy as np
import pytest

from nmt_repro.config.claims import Claim
from nmt_repro.config.looks import planned_looks
from nmt_repro.evaluation.bootstrap import Sample
from nmt_repro.evaluation.effects import Effect, Gain, stopping_look
from nmt_repro.evaluation.rule import DIFFERENT, conclusion, is_concluded, judge, judge_size
from nmt_repro.paths import PROJECT
from nmt_repro.planning.power import Noise, simulate

SENTENCES = 150


def claim(**bounds):
    return Claim(text="", where="", study="", system="", **bounds)


def around(mean, half):
    """Three equal seeds, whose interval is that of the sentences alone."""
    return Effect.of([mean] * 3, (half / 1.959964) ** 2, 3)


def test_the_interval_by_hand():
    # 4.303 is Student's t for two degrees of freedom: sqrt(4.303^2 * 1 / 3 + 1.96^2 * 0.25).
    assert Effect.of([1, 2, 3], 0.25, 3).interval() == pytest.approx(
        (2 - 2.6705, 2 + 2.6705), abs=1e-3
    )


@pytest.mark.parametrize(
    ("bounds", "effects", "verdict"),
    [
        (dict(above=0, claimed=1), [around(0.3, 0.1)], "supported"),  # smaller, but a gain
        (dict(above=0, claimed=1), [around(0.3, 0.4)], "inconclusive"),
        (dict(above=0, claimed=1), [around(0, 0.4)], "inconclusive"),
        (dict(above=0), [around(-0.5, 0.4)], "contradicted"),
        (dict(below=0), [around(0.5, 0.4)], "contradicted"),
        (dict(above=-0.5, below=0.5), [around(0, 0.4)], "supported"),
        (dict(above=-0.5, below=0.5), [around(0, 0.6)], "inconclusive"),  # no evidence is not none
        (dict(above=-0.5, below=0.5), [around(1, 0.4)], "contradicted"),
        (dict(above=0), [around(1, 0.4), around(2, 3)], "inconclusive"),
        (dict(above=0), [around(1, 0.4), around(-0.42, 0.4)], "inconclusive"),  # one of two
        (dict(above=0), [around(1, 0.4), around(-0.6, 0.4)], "contradicted"),
        (dict(above=0), [Effect.of([9], 0, 1)], "inconclusive"),
        (dict(above=0), [Effect.of([9, 9], 0, 3)], "inconclusive"),
    ],
)
def test_the_rule(bounds, effects, verdict):
    assert judge(claim(**bounds), effects) == (verdict, effects[-1])


@pytest.mark.parametrize(
    ("bounds", "effect", "size"),
    [
        (dict(above=0, claimed=1), around(0.3, 0.1), "smaller than claimed"),
        (dict(above=0, claimed=1), around(0.9, 0.4), "as claimed"),
        (dict(above=0, claimed=1), around(2, 0.4), "larger than claimed"),
        (dict(above=0, claimed=1), around(0.1, 0.4), "ruled out"),
        (dict(above=0, claimed=1), around(-0.5, 0.4), "ruled out"),
        (dict(above=0, claimed=1), around(0.5, 0.7), "not ruled out"),
        (dict(below=0, claimed=-1), around(-0.3, 0.1), "smaller than claimed"),
        (dict(above=-0.5, below=0.5, claimed=0.1), around(-0.3, 0.1), ""),
        (dict(above=0, claimed=1), Effect.of([0, 0], 0, 3), ""),
    ],
)
def test_the_claimed_size_is_judged_too(bounds, effect, size):
    assert judge_size(claim(**bounds), *judge(claim(**bounds), [effect])) == size


def power(true_effect, seeds=3, max_seeds=10, noise=None, trials=4000):
    """The paper is right about a true gain, and claims +1.0 where there is none."""
    looks = planned_looks(range(seeds), max_seeds)
    return simulate(
        claim(above=0, claimed=true_effect or 1), true_effect, looks, noise or Noise(), trials
    )


def test_planned_looks_find_true_gains_and_rule_out_false_ones():
    assert power(1).supported >= 0.95 and power(0.5).supported >= 0.4
    assert power(0).ruled_out >= 0.95


@pytest.mark.parametrize("seed_sd", [0, 0.3, 0.6])
@pytest.mark.parametrize("shared_variance", [0, 0.02, 0.3])
def test_planned_looks_rarely_support_a_gain_that_is_not_there(seed_sd, shared_variance):
    assert power(0, noise=Noise(seed_sd, shared_variance), trials=6000).supported <= 0.05


def concluded(systems, looks, shared, seed_sd, gain=0, single_file=False, trials=2000):
    """The share of studies that call any system better or worse. All share the baseline's luck."""
    rng, own, found = np.random.default_rng(1), Noise().own_variance, 0
    for _ in range(trials):
        scores = rng.normal(0, (seed_sd**2 + own / 2) ** 0.5, (1 + systems, len(looks[-1])))
        scores += rng.normal(0, (shared / 2) ** 0.5, (1 + systems, 1))
        # A single file's own luck with the sentences is in every seed, so the bootstrap has it.
        baseline, known = (scores[0, 0], shared + own / 2) if single_file else (scores[0], shared)

        def effects_at(values, seeds, alpha, known=known):
            effect = Effect.of(values[: len(seeds)], known, len(seeds), alpha, own)
            return [effect._replace(has_single_file=single_file)]

        stops = (
            stopping_look(looks, partial(effects_at, v), partial(is_concluded, 0.5), systems)
            for v in (scores[1:] + gain - baseline).tolist()
        )
        found += any(conclusion(look.effects[0], 0.5) in DIFFERENT for look in stops)
    return found / trials


@pytest.mark.parametrize("max_seeds", [None, 10])
@pytest.mark.parametrize("systems", [1, 5, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("shared", [0, 0.02, 0.3])
def test_a_study_without_any_effect_rarely_concludes_one(systems, max_seeds, shared):
    looks = planned_looks(range(3), max_seeds)
    assert concluded(systems, looks, shared, seed_sd=0.3) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("single_file", [False, True])
@pytest.mark.parametrize(("seeds", "max_seeds"), [(3, 10), (10, None)])
def test_nor_does_one_with_very_noisy_seeds_or_a_single_file(seeds, max_seeds, single_file):
    """Here the interval is Student's own, so the rate is 5% but for the simulation's own noise."""
    looks = planned_looks(range(seeds), max_seeds)
    assert concluded(1, looks, 0, seed_sd=1, single_file=single_file, trials=20_000) <= 0.053


def test_a_study_of_one_system_finds_a_true_gain_of_one_point():
    assert concluded(1, planned_looks(range(3), 10), 0.02, seed_sd=0.3, gain=1) >= 0.95


def test_the_docs_have_the_table_of_the_simulation():
    rows = []
    for name, plan in {
        "3 seeds": (3, None),
        "5 seeds": (5, None),
        "`max_seeds: 10`": (3, 10),
    }.items():
        found = [power(effect, *plan) for effect in (0, 0.3, 0.5, 1, 1.6)]
        cells = [f"{p.supported:.0%}" + (f" ({p.seeds:.1f})" if plan[1] else "") for p in found]
        rows.append(f"| {name} | {' | '.join(cells)} | {found[0].ruled_out:.0%} |")
    assert "\n".join(rows) in (PROJECT / "docs/verdicts.md").read_text(), "\n".join(rows)


def simulated(rng, gain, seeds, seed_sd, sentence_sd):
    """BLEU statistics of two systems. Each has its luck by seed, and by sentence in all seeds."""
    lengths = rng.integers(10, 30, SENTENCES)
    totals = lengths[:, None] - np.arange(4)
    difficulty = rng.normal(0, 0.08, (SENTENCES, 1))

    def system(quality):
        own = quality + difficulty + rng.normal(0, sentence_sd, (SENTENCES, 1))
        for seed in range(seeds):
            matches = rng.binomial(totals, (own + rng.normal(0, seed_sd)).clip(0, 1))
            yield seed, Sample("bleu", np.column_stack([lengths, lengths, matches, totals]))

    gains = {
        seed: Gain(ours.score - theirs.score, ours.resampled_scores - theirs.resampled_scores)
        for (seed, ours), (_, theirs) in zip(list(system(0.4 + gain)), system(0.4), strict=True)
    }
    return judge(claim(above=0), [Effect.over(gains, range(seeds))])[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gain", "seeds", "seed_sd", "sentence_sd", "least", "most"),
    [
        (0, 2, 0.05, 0, 0, 0.05),
        (0, 3, 0.05, 0, 0, 0.05),
        (0, 3, 0, 0.2, 0, 0.05),
        (0, 3, 0.01, 0.1, 0, 0.05),
        (0.07, 3, 0.005, 0.05, 0.9, 1),
    ],
)
def test_the_rule_finds_a_planted_gain_and_rarely_one_that_is_not_there(
    monkeypatch, gain, seeds, seed_sd, sentence_sd, least, most
):
    monkeypatch.setattr("nmt_repro.evaluation.bootstrap.RESAMPLES", 60)
    rng = np.random.default_rng(1)
    verdicts = [simulated(rng, gain, seeds, seed_sd, sentence_sd) for _ in range(200)]
    assert least <= verdicts.count("supported") / len(verdicts) <= most
