import numpy as np
import pytest

from nmt_repro.evaluation.bootstrap import Sample
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.effects import weighted_gain
from nmt_repro.papers.rule import Effect, judge

SENTENCES = 150


def claim(**bounds):
    return Claim(text="", where="", study="", system="", **bounds)


def around(mean, half):
    """Three equal seeds, whose interval is that of the sentences alone."""
    return Effect([mean] * 3, (half / 1.959964) ** 2, 3)


def test_the_interval_by_hand():
    # 4.303 is Student's t for two degrees of freedom: sqrt(4.303^2 * 1 / 3 + 1.96^2 * 0.25).
    assert Effect([1, 2, 3], 0.25, 3).interval() == pytest.approx(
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
        (dict(above=0), [Effect([9], 0, 1)], "inconclusive"),
        (dict(above=0), [Effect([9, 9], 0, 3)], "inconclusive"),
    ],
)
def test_the_rule(bounds, effects, verdict):
    assert judge(claim(**bounds), effects) == (verdict, effects[-1])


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

    by_seed, variance = weighted_gain([(1, dict(system(0.4 + gain)), dict(system(0.4)))])
    return judge(claim(above=0), [Effect(by_seed, variance, seeds)])[0]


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
