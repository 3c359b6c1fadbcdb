"""The length ratio, and word accuracy by frequency and by position, each with its effect."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt_repro.config.corpora import POOLED, WORD_BLEUS
from nmt_repro.evaluation.bootstrap import resampled_totals
from nmt_repro.evaluation.effects import Effect, Gain, Look
from nmt_repro.storage.records import WHOLE_MATCH, Statistics
from nmt_repro.storage.study_records import StudyRecord

WORD_COLUMNS = (
    *("dataset", "system", "baseline", "selection", "test_set", "measure", "bucket", "words"),
    *("n", "mean", "sd", "seeds", "effect", "ci_low", "ci_high"),
)
POSITIONS = ("0-20%", "20-40%", "40-60%", "60-80%", "80-100%")
FREQUENCIES = ("0", "1-9", "10-99", "100-999", "1000+")
Rows = list[list[int]]
Bucket = tuple[str, str]  # a measure, and the name of one of its buckets
Counts = NDArray[np.float64]  # for each sentence, a numerator and a denominator


class Ratio(NamedTuple):
    words: int
    value: float
    resampled: NDArray[np.float64]


def word_rows(study: StudyRecord, looks: Mapping[tuple[str, str], Look]) -> Iterator[list[Any]]:
    """Of the first selection, on the pooled test sets if all systems have them, or else on each."""
    selection = study.selections[0] if study.selections else None
    for dataset, summary in study.datasets.items():
        members = [
            s for s in study.statistics if s.dataset == dataset and s.system in study.systems
        ]
        groups = {name: [name] for name in summary.test_sets}
        if len(groups) > 1 and all(
            groups.keys() <= {s.test_set for s in m.scored} for m in members
        ):
            groups = {POOLED: summary.test_sets}
        for test_set, sets in groups.items():
            ratios: dict[Bucket, dict[str, dict[int | None, Ratio]]] = defaultdict(dict)
            frequency = _frequency(members, sets)
            for member in members:
                counts = _lengths(member, selection, sets)
                counts |= _accuracies(member, selection, sets, frequency)
                for bucket, ratio in _ratios(counts).items():
                    ratios[bucket].setdefault(member.system, {})[member.any_seed] = ratio
            trained = {member.system for member in members if member.run}
            for bucket, by_system in ratios.items():
                for system in filter(by_system.__contains__, study.systems):
                    names = [
                        dataset,
                        system,
                        study.baseline,
                        selection if system in trained else "",
                    ]
                    look, baseline = looks.get((dataset, system)), by_system.get(study.baseline, {})
                    measured = _measures(by_system[system], baseline, look.seeds if look else ())
                    yield [*names, test_set, *bucket, *measured]


def _frequency(members: Sequence[Statistics], sets: list[str]) -> tuple[str, Rows] | None:
    """In the training text if any member knows it, so that all have the same buckets."""
    for member in sorted(members, key=lambda member: member.run is None):
        if member.frequencies.keys() >= set(sets):
            measure = "training_frequency" if member.run else "reference_frequency"
            return measure, [row for name in sets for row in member.frequencies[name]]
    return None


def _lengths(member: Statistics, selection: str | None, sets: list[str]) -> dict[Bucket, Counts]:
    """A BLEU row starts with the lengths of the translation and of the nearest reference."""
    own = [s for s in member.scored if s.metric in WORD_BLEUS and s.selection in (None, selection)]
    rows = {s.test_set: s.rows for s in own if s.metric == own[0].metric}
    if not rows.keys() >= set(sets):
        return {}
    return {("length_ratio", ""): np.array([row[:2] for name in sets for row in rows[name]], float)}


def _accuracies(
    member: Statistics, selection: str | None, sets: list[str], frequency: tuple[str, Rows] | None
) -> dict[Bucket, Counts]:
    by_set = {m.test_set: m.rows for m in member.matches if m.selection in (None, selection)}
    if not by_set.keys() >= set(sets):
        return {}
    rows = [row for name in sets for row in by_set[name]]
    # A word is placed by its middle, so that both ends of a sentence are treated alike.
    places = [[len(POSITIONS) * (2 * n + 1) // (2 * len(r)) for n in range(len(r))] for r in rows]
    kinds = [("position", POSITIONS, places)]
    if frequency:
        kinds.append((frequency[0], FREQUENCIES, frequency[1]))
    sentences = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    found = np.array([100 * match / WHOLE_MATCH for row in rows for match in row])
    counts = {}
    for measure, names, buckets in kinds:
        flat = np.array([bucket for row in buckets for bucket in row])
        for number, name in enumerate(names):
            own = flat == number
            sums = (np.bincount(sentences[own], w, len(rows)) for w in (found[own], None))
            counts[measure, name] = np.column_stack(list(sums)).astype(float)
    return counts


def _ratios(counts: Mapping[Bucket, Counts]) -> dict[Bucket, Ratio]:
    """Of the buckets that have any words."""
    counts = {bucket: rows for bucket, rows in counts.items() if rows[:, 1].any()}
    if not counts:
        return {}
    totals, ratios = resampled_totals(np.hstack(list(counts.values()))), {}
    for number, (bucket, rows) in enumerate(counts.items()):
        part, whole = rows.sum(axis=0)
        parts, wholes = totals[:, 2 * number], totals[:, 2 * number + 1]
        resampled = np.divide(parts, wholes, np.full(len(parts), part / whole), where=wholes > 0)
        ratios[bucket] = Ratio(round(whole), float(part / whole), resampled)
    return ratios


def _measures(
    system: Mapping[int | None, Ratio], baseline: Mapping[int | None, Ratio], seeds: Sequence[int]
) -> list[Any]:
    values = [ratio.value for ratio in system.values()]
    spread = statistics.stdev(values) if values[1:] else None
    pairs = {s: [side.get(s) or side.get(None) for side in (system, baseline)] for s in seeds}
    gains = {
        seed: Gain(ours.value - theirs.value, ours.resampled - theirs.resampled)
        for seed, (ours, theirs) in pairs.items()
        if ours and theirs
    }
    effect = Effect.over(gains, seeds)
    compared = [effect.seeds, effect.mean, *effect.ends] if gains else [None] * 4
    words = next(iter(system.values())).words
    return [words, len(values), statistics.fmean(values), spread, *compared]
