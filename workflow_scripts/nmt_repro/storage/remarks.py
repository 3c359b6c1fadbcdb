"""What a reader should know before citing a study's numbers, for the console and the report."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev

from nmt_repro.storage.study_records import StudyRecord

FEW_UPDATES = 100
LEAST_LEARNT_BITS = 0.5  # below the NLL that the frequencies of the tokens alone give
FAR_MARGINS, FAR_SDS = 2, 5  # A seed is pointed out if it is beyond both from the others' mean.
ADVICE = (
    "To settle an undecided comparison, plan a new study with other `seeds` and with `max_seeds`. "
    "Adding seeds to this one, now that its result is known, would make false conclusions likelier."
)


def remarks(study: StudyRecord, folder: Path) -> list[str]:
    """`folder` has the study's score files."""
    found = [*_little_learnt(study), *_precisions(study), *_far_seeds(study, folder)]
    found += [*study.unlisted, *study.recipe_notes]
    found += [note for member in study.statistics for note in member.notes]
    rows = (row for row in study.headline_effects(folder) if row["conclusion"] == "undecided")
    if any(row["ci_low"] and not row["more_seeds"] for row in rows):
        found.append(ADVICE)
    return list(dict.fromkeys(found))


def _little_learnt(study: StudyRecord) -> Iterator[str]:
    runs = [member.run for member in study.statistics if member.run]
    if 0 < (most := max((run.updates for run in runs), default=0)) < FEW_UPDATES:
        yield (
            f"No model had more than {most} updates. That tries the set-up, and scores near 0 are "
            "expected. For real ones, use a longer recipe, such as `cpu`."
        )
        return
    for run in runs:
        losses = [point.values["nll_loss"] for point in run.curve if point.split == "train"]
        last = fmean(losses[-3:] or [0])
        if run.frequency_bits and last > run.frequency_bits - LEAST_LEARNT_BITS:
            yield (
                f"{study.label(run.system)} on {run.dataset}, seed {run.seed}, has learnt no more "
                f"than how common each word is. Its training NLL ends at {last:.1f} bits, and word "
                f"frequencies alone give {run.frequency_bits:.1f}. So its scores say nothing of "
                "the method. Try a longer warm-up, a lower lr or `normalize_before: true`."
            )


def _precisions(study: StudyRecord) -> Iterator[str]:
    """Runs on different cards can differ in their precision, under one recipe."""
    labels: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for run in (member.run for member in study.statistics if member.run):
        labels[run.dataset][run.precision][study.label(run.system)] = None
    for dataset, systems in labels.items():
        if len(systems) > 1:
            listed = "; ".join(f"{name} for {', '.join(each)}" for name, each in systems.items())
            yield (
                f"The runs on {dataset} were not all trained in one precision, which may move "
                f"their scores: {listed}."
            )


def _far_seeds(study: StudyRecord, folder: Path) -> Iterator[str]:
    """One training that went badly without diverging widens an interval until it says nothing."""
    scores: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    with (folder / "scores.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            first, *others = study.datasets[row["dataset"]].test_sets
            if study.is_headline(row) and row["test_set"] == ("pooled" if others else first):
                scores[row["dataset"], row["system"]][row["seed"]] = float(row["score"])
    for (dataset, system), by_seed in scores.items():
        for seed, score in by_seed.items() if len(by_seed) > 2 else ():
            rest = [value for other, value in by_seed.items() if other != seed]
            if abs(score - fmean(rest)) > max(FAR_MARGINS * study.margin, FAR_SDS * stdev(rest)):
                yield (
                    f"Seed {seed} of {study.label(system)} on {dataset} lies far from the others: "
                    f"{score:.2f} against {min(rest):.2f} to {max(rest):.2f}. It is counted, and "
                    "widens the interval. Its learning curve may show why."
                )
