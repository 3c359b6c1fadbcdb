"""Each system's effect in a study, over all its seeds, and which systems need more of them."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from nmt_repro.config.corpora import POOLED, VALID
from nmt_repro.evaluation.effects import Effect, Look, stopping_look
from nmt_repro.evaluation.pairs import Pair, Scores
from nmt_repro.evaluation.rule import DIFFERENT, UNDECIDED, conclusion, is_concluded

NAMES = ("dataset", "recipe", "system", "baseline", "selection", "test_set", "metric")
MEASURES = ("seeds", "effect", "ci_low", "ci_high")
PLAN = ("level", "planned_seeds", "more_seeds")
EFFECT_COLUMNS = (*NAMES, *MEASURES, "conclusion", *PLAN, "compute_ratio")
LENGTH_COLUMNS = (*NAMES, "min_length", "max_length", "sentences", *MEASURES)


class Conclusions:
    def __init__(self, scores: Scores) -> None:
        self.scores, self.study = scores, scores.study
        self.pairs: dict[tuple[str, str], list[Pair]] = {}
        for names in dict.fromkeys((m.dataset, m.system) for m in self.study.statistics):
            if pairs := _tested(scores, *names):
                self.pairs[names] = pairs
        comparisons = planned_comparisons(scores)
        self.looks = {names: self._look(*names, comparisons) for names in self.pairs}

    @property
    def wanted(self) -> dict[str, int]:
        """The number of seeds, by DATASET/SYSTEM."""
        return {"/".join(names): look.wanted for names, look in self.looks.items()}

    def effects(self) -> Iterator[list[Any]]:
        conclude = partial(conclusion, margin=self.study.margin)
        for (dataset, system), look in self.looks.items():
            ratio = self.study.compute_ratio(dataset, system)
            has_difference = any(conclude(effect) in DIFFERENT for effect in look.effects)
            for pair in self.pairs[dataset, system]:
                effect = Effect.over(pair.gains(), look.seeds, look.effects[0].alpha)
                found = conclude(effect)
                # Otherwise each further set, metric and selection would be another chance to err.
                found = UNDECIDED if found in DIFFERENT and not has_difference else found
                if effect.seeds:
                    plan = [1 - effect.alpha, look.wanted, look.wanted - effect.seeds or None]
                    yield [*_names(pair), *_measures(effect), found, *plan, ratio]

    def effects_by_length(self) -> Iterator[list[Any]]:
        for (dataset, system), look in self.looks.items():
            for name, pair in self.scores.by_set(dataset, system, self.study.baseline).items():
                lengths: Any = pair.first.lengths
                for bucket in pair.first.buckets if name != VALID else ():
                    if bucket.score is not None:
                        effect = Effect.over(pair.gains(bucket.holds(lengths)), look.seeds)
                        if effect.seeds:
                            yield [*_names(pair), *bucket[:3], *_measures(effect)]

    def _look(self, dataset: str, system: str, comparisons: int) -> Look:
        """The deciding pairs say where to stop, for all of a system's rows."""
        study, gains = (
            self.study,
            [pair.gains() for pair in _deciding(self.scores, dataset, system)],
        )
        max_seeds = study.max_seeds if system in study.systems else None
        return stopping_look(
            self.scores.looks(dataset, [system, study.baseline], max_seeds),
            lambda seeds, alpha: [Effect.over(by_seed, seeds, alpha) for by_seed in gains],
            partial(is_concluded, study.margin),
            comparisons,
        )


def _tested(scores: Scores, dataset: str, system: str) -> list[Pair]:
    """Returns the pairs on the test sets. A sweep's systems have the validation set alone."""
    study = scores.study
    pairs = scores.pairs(dataset, system, study.baseline) if system != study.baseline else ()
    return [p for p in pairs if (p.names["test_set"] != VALID) == (system in study.systems)]


def _deciding(scores: Scores, dataset: str, system: str) -> list[Pair]:
    """Returns the pair on the pooled test sets, or those on each set where there is none."""
    tested = _tested(scores, dataset, system)
    headline = scores.by_set(dataset, system, scores.study.baseline)
    names = {pair.names["test_set"] for pair in tested}
    shown = [pair for name, pair in headline.items() if name in names]
    return [headline[POOLED]] if POOLED in headline else shown or tested


def planned_comparisons(scores: Scores) -> int:
    """Returns how many conclusions a study plans. They share its error rate equally."""
    study, sweep = scores.study, scores.study.sweep
    systems = {*study.systems, *(sweep.systems if sweep and sweep.seeds[1:] else ())}
    planned = {(gap.dataset, gap.system) for gap in study.unfinished}
    planned |= {(member.dataset, member.system) for member in study.statistics}
    compared = planned.intersection(product(study.datasets, systems - {study.baseline}))
    return max(1, sum(len(_deciding(scores, *names)) or 1 for names in compared))


def _names(pair: Pair) -> list[Any]:
    return [pair.names[name] for name in NAMES]


def _measures(effect: Effect) -> list[Any]:
    return [effect.seeds, effect.mean, *effect.ends]
