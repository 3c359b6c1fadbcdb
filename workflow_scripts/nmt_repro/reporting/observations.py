"""What a study's records show beyond its effects, in sentences."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from nmt_repro.errors import UserError
from nmt_repro.labels import METRICS, is_unequal, listed, number, times
from nmt_repro.reporting.results import Results
from nmt_repro.storage.records import Record, RunRecord
from nmt_repro.storage.study_records import DatasetSummary

CHARACTER_SCORE = "sentence_char_bleu"
COLLAPSED = 0.5  # of the variance that the reverse states had before the agreement started
OFFSET = 0.25  # between the plain and the centred cosine


class _Head(Record):
    """The part of a study's record that tells whether it is worth opening."""

    datasets: dict[str, DatasetSummary]


def observations(results: Results, systems: Iterable[str]) -> dict[tuple[str, ...], str]:
    """Returns each sentence under a key, by which the same finding of another study is known."""
    study, found = results.study, dict[tuple[str, ...], str]()
    for dataset in study.datasets:
        place = results.label(dataset)
        for system in (name for name in systems if name in study.systems):
            label, runs = study.label(system), study.trained(dataset, system)
            for kind, text in _agreement(runs):
                found[kind, dataset, system] = f"In {label} on {place}, {text}"
            ratio = study.compute_ratio(dataset, system)
            if ratio and is_unequal(ratio) and study.equal == "updates":
                found["compute", dataset, system] = (
                    f"On {place}, {label} takes {times(ratio)} the FLOPs of "
                    f"{study.label(study.baseline)} for the same recipe. A comparison at equal "
                    "updates leaves that out."
                )
        if text := _character_score(results, dataset):
            found["characters", dataset] = f"On {place}, {text}"
    return found


def _agreement(runs: list[RunRecord]) -> Iterator[tuple[str, str]]:
    """Both decoders can lower the agreement loss without learning anything from each other."""
    curves = [[point.values for point in run.curve if point.split == "train"] for run in runs]
    if not curves or not all(curve and curve[-1].get("lambda_a") for curve in curves):
        return
    starts = [[values for values in curve if not values["lambda_a"]][-1:] for curve in curves]

    def mean(points: Iterable[dict[str, float]], name: str) -> float:
        return fmean(values.get(name, float("nan")) for values in points)

    ends = [curve[-1] for curve in curves]
    before, after = (mean(p, "r_variance") for p in ([s[0] if s else {} for s in starts], ends))
    if after < COLLAPSED * before:
        text = (
            f"the agreement partly collapses. Once it starts, the variance of the second decoder's "
            f"states falls from {before:.2f} to {after:.2f}, and the forward states predict "
            f"{max(mean(ends, 'explained_variance'), 0):.0%} of what is left."
        )
        yield "collapse", text
    cosine, centered = mean(ends, "cosine"), mean(ends, "centered_cosine")
    if cosine - centered > OFFSET:
        text = (
            f"the two decoders agree largely through an offset that all tokens share. Their cosine "
            f"is {cosine:.2f}, but only {centered:.2f} once that offset is taken out."
        )
        yield "offset", text


def _character_score(results: Results, dataset: str) -> str:
    study, means = results.study, []
    if CHARACTER_SCORE not in study.datasets[dataset].metrics[1:]:
        return ""
    for metric in (results.metric(dataset), CHARACTER_SCORE):
        rows = results.overall(results.scores[results.scores.test_set != "valid"], dataset, metric)
        if rows.empty:
            return ""
        means.append(f"{rows.score.mean():.1f} in {METRICS[metric]}")
    return f"the same translations score {means[0]} and {means[1]}. The two must not be confused."


def other_conclusions(results: Results) -> Iterator[str]:
    """Yields why a neighbouring study with some of the same trainings concludes otherwise."""
    own = _conclusions(results)
    for path in sorted(results.folder.parent.glob(f"*/{results.record.name}")) if own else ():
        try:
            outline = _Head.load(path, head_only=True)
            if path == results.record or outline.datasets.keys().isdisjoint(results.study.datasets):
                continue
            other = Results(path)
            theirs = _conclusions(other)
        except (UserError, OSError):  # Its own report tells of that.
            continue
        for models, row in own:
            for other_models, its in theirs:
                is_shared = all(a & b for a, b in zip(models, other_models, strict=True))
                if is_shared and row.test_set == its.test_set and row.conclusion != its.conclusion:
                    yield _why(results, row, other, its)


def _conclusions(results: Results) -> list[tuple[list[set[str]], Any]]:
    """Returns each headline effect, after the fingerprints of its two sides."""
    study = results.study
    return [
        (
            [
                {r.fingerprint for r in study.trained(dataset, s)}
                for s in (row.system, row.baseline)
            ],
            row,
        )
        for dataset in study.datasets
        for row in results.own_effects(dataset).itertuples()
    ]


def _why(results: Results, row: Any, other: Results, its: Any) -> str:
    causes = {
        f"it has {its.seeds} seeds and this one {row.seeds}": its.seeds != row.seeds,
        f"it makes {'fewer' if its.level < row.level else 'more'} comparisons or looks, which "
        f"{'narrows' if its.level < row.level else 'widens'} each interval": its.level != row.level,
        f"its margin is {other.study.margin:g}": other.study.margin != results.study.margin,
    }
    why = listed(
        [cause for cause, holds in causes.items() if holds] or ["it has other seeds or scores"]
    )
    return (
        f"The study {other.study.name} shares trainings with this one, and calls "
        f"{results.study.label(row.system)} {its.conclusion} ({number(its.effect, '+.2f')}). That "
        f"differs because {why}."
    )
