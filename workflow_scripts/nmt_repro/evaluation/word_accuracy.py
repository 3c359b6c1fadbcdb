"""The length ratio, and word accuracy by frequency and by position, each with its effect."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt_repro.config.corpora import POOLED, WORD_BLEUS
from nmt_repro.evaluation.bootstrap import merged, resampled_totals
from nmt_repro.evaluation.effects import Effect, Gain, Look
from nmt_repro.evaluation.entries import groups_of
from nmt_repro.storage.records import WHOLE_MATCH, Statistics
from nmt_repro.storage.study_records import StudyRecord

WORD_COLUMNS = (
    *("dataset", "system", "baseline", "selection", "test_set", "measure", "bucket", "words"),
    *("n", "mean", "sd", "seeds", "effect", "ci_low", "ci_high"),
)
POSITIONS = ("0-20%", "20-40%", "40-60%", "60-80%", "80-100%")
FREQUENCIES = ("0", "1-9", "10-99", "100-999", "1000+")
Frequency = tuple[str, NDArray[Any]]  # a measure, and the bucket of each word of the references
Bucket = tuple[str, str]  # a measure, and the name of one of its buckets
Counts = NDArray[np.float64]  # for each sentence, a numerator and a denominator


class Ratio(NamedTuple):
    words: int
    value: float
    resampled: NDArray[np.float64]


def word_rows(study: StudyRecord, looks: Mapping[tuple[str, str], Look]) -> Iterator[list[Any]]:
    """Yields the rows of words.csv, for the first selection.

    They are of the pooled test sets if all systems have them, or else of each set.
    """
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
            frequency, repeats = _frequency(members, sets), groups_of(study, dataset, test_set)
            for member in members:
                counts = _lengths(member, selection, sets)
                counts |= _accuracies(member, selection, sets, frequency)
                counts = {bucket: merged(rows, repeats) for bucket, rows in counts.items()}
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


def _frequency(members: Sequence[Statistics], sets: list[str]) -> Frequency | None:
    """Tells which frequency to bucket by.

    It is that in the training text if any member knows it, so that all have the same buckets.
    """
    for member in sorted(members, key=lambda member: member.run is None):
        if member.frequencies.keys() >= set(sets):
            measure = "training_frequency" if member.run else "reference_frequency"
            return measure, np.concatenate([member.frequencies[name].flat()[0] for name in sets])
    return None


def _lengths(member: Statistics, selection: str | None, sets: list[str]) -> dict[Bucket, Counts]:
    """A BLEU row starts with the lengths of the translation and of the nearest reference."""
    own = [s for s in member.scored if s.metric in WORD_BLEUS and s.selection in (None, selection)]
    rows = {s.test_set: s.rows for s in own if s.metric == own[0].metric}
    if not rows.keys() >= set(sets):
        return {}
    return {("length_ratio", ""): np.vstack([rows[name].table()[:, :2] for name in sets]) * 1.0}


def _accuracies(
    member: Statistics, selection: str | None, sets: list[str], frequency: Frequency | None
) -> dict[Bucket, Counts]:
    by_set = {m.test_set: m.rows for m in member.matches if m.selection in (None, selection)}
    if not by_set.keys() >= set(sets):
        return {}
    matches, lengths = map(np.concatenate, zip(*(by_set[s].flat() for s in sets), strict=True))
    sentences = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(matches)) - (lengths.cumsum() - lengths)[sentences]
    # A word is placed by its middle, so that both ends of a sentence are treated alike.
    kinds = [("position", POSITIONS, len(POSITIONS) * (2 * places + 1) // (2 * lengths[sentences]))]
    if frequency:
        kinds.append((frequency[0], FREQUENCIES, frequency[1]))
    found, counts = 100 * matches / WHOLE_MATCH, {}
    for measure, names, buckets in kinds:
        for number, name in enumerate(names):
            own = buckets == number
            sums = (np.bincount(sentences[own], w, len(lengths)) for w in (found[own], None))
            counts[measure, name] = np.column_stack(list(sums)).astype(float)
    return counts


def _ratios(counts: Mapping[Bucket, Counts]) -> dict[Bucket, Ratio]:
    """Returns the ratio of each bucket that has any words."""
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
    has_single_file = None in system or None in baseline
    gains = {
        seed: Gain(ours.value - theirs.value, ours.resampled - theirs.resampled, has_single_file)
        for seed, (ours, theirs) in pairs.items()
        if ours and theirs
    }
    effect = Effect.over(gains, seeds)
    compared = [effect.seeds, effect.mean, *effect.ends] if gains else [None] * 4
    words = next(iter(system.values())).words
    return [words, len(values), statistics.fmean(values), spread, *compared]
