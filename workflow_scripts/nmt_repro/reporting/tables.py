"""A study's tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from nmt_repro.config.corpora import VALID
from nmt_repro.labels import (
    METRICS,
    MISSING,
    SELECTIONS,
    SYMBOLS,
    interval,
    is_unequal,
    mean_and_sd,
    number,
    percent,
    times,
)
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.results import Results, mark_of, over_seeds
from nmt_repro.reporting.sections import Section
from nmt_repro.reporting.tuning import tuning
from nmt_repro.reporting.words import length_ratio, word_accuracy
from nmt_repro.storage.records import Candidate


def _scores_part(results: Results, dataset: str, rows: pd.DataFrame) -> Section:
    study = results.study
    cells = {
        (row.selection, row.system, row.test_set, row.metric): (
            mean_and_sd(row.mean, row.sd) + row.mark
        )
        for row in rows.itertuples()
    }
    columns = list(dict.fromkeys(key[2:] for key in cells))
    listed = {key[:2] for key in cells}
    for gap in study.unfinished:
        if gap.dataset == dataset:
            listed |= {(s, gap.system) for s in ([""] if gap.seed is None else study.selections)}
    shown = [
        [selection or MISSING, study.label(system)]
        + [cells.get((selection, system, *column), MISSING) for column in columns]
        + [results.gaps(dataset, system)]
        for selection in [*study.selections, ""]
        for system in study.systems
        if (selection, system) in listed
    ]
    header = ["Selection", "System", *(METRICS[metric] for _, metric in columns), "Left out"]
    part = Section(
        results.label(dataset),
        header,
        shown,
        2,
        [("", 2), *((name, 1) for name, _ in columns), ("", 1)],
        folds=["Selection"] if study.selections else [],
        signatures=results.signatures(dataset, study.datasets[dataset].metrics),
    )
    has_gaps = any(row[-1] for row in shown)
    return part.with_columns(range(0 if study.selections else 1, len(header) - (not has_gaps)))


def scores(results: Results) -> Table:
    study = results.study
    keys = ["dataset", "selection", "system", "test_set", "metric"]
    tested = results.scores[results.scores.test_set != VALID]
    data = over_seeds(tested, keys)
    data["signature"] = [
        " ".join(s.unique()) for _, s in tested.groupby(keys, sort=False).signature
    ]
    data["mark"] = [
        results.mark(row.dataset, row.system, row.test_set, row.metric, row.selection)
        for row in data.itertuples()
    ]
    parts = [_scores_part(results, name, data[data.dataset == name]) for name in study.datasets]

    caption = (
        f"* and † mark a difference from {study.label(study.baseline)}, for better or worse, at "
        "p < 0.05 and p < 0.01 (paired bootstrap, two-sided)"
    )
    if study.seeds_in_words != "one seed":
        caption = f"Mean ± sample SD over {study.seeds_in_words}. {caption} in every seed."
    elif study.seeds:
        caption = f"One seed, so the noise of training is not measured. {caption}."
    else:
        caption += "."
    caption += " The marks speak of these outputs alone. The table of effects has the conclusions."
    if study.selections:
        meanings = "; ".join(f"{name} is the {SELECTIONS[name]}" for name in study.selections)
        is_chosen = any(not name.startswith("last") for name in study.selections)
        caption += f" Selections: {meanings}."
        caption += " Where there is a choice, the validation set makes it." * is_chosen
    return Table("Test scores", caption + study.noted, parts, data)


def effects(results: Results) -> Table:
    study, sections = results.study, []
    frames = []
    for dataset, metric in results.compared:
        frames.append(rows := results.own_effects(dataset, metric))
        shown = [
            [
                *(study.label(row.system), row.test_set, row.conclusion, str(row.seeds)),
                *(number(row.effect, "+.2f"), interval(row.ci_low, row.ci_high)),
                MISSING if pd.isna(row.compute_ratio) else times(row.compute_ratio),
            ]
            for row in rows.itertuples()
        ]
        header = ["System", "Set", "Conclusion", "Seeds", f"Δ {METRICS[metric]}"]
        sections.append(
            Section(
                results.label(dataset),
                [*header, "Interval", "Compute"],
                shown,
                3,
                folds=["Set", "Seeds"],
                signatures=results.signatures(dataset, [metric]),
            ).with_columns(range(7 if any(map(is_unequal, rows.compute_ratio)) else 6))
        )
    data = pd.concat(frames)
    levels = " and ".join(map(percent, sorted(set(data.level)))) or "95%"
    caption = (
        f"Each system minus {study.label(study.baseline)}, as a mean over seeds. The {levels} "
        "intervals cover the noise of both training and the test set. Their level keeps the chance "
        f"of any false conclusion in the study{', at any planned look,' if study.max_seeds else ''}"
        f" at 5%. Equivalent means that the interval contains 0 and lies within ±{study.margin:g}."
        f"{results.selection_note}"
    )
    if study.max_seeds:
        caption += " Each row has the seeds of the look that ended it, which may not be all."
    return Table("Effects", caption + study.noted, sections, data)


def significance(results: Results) -> Table:
    signed = partial(number, form="+.2f")
    parts, frames = [], []
    for dataset, metric in results.compared:
        rows = results.headline(results.significance, dataset, metric)
        rows = rows.assign(mark=[mark_of(rows.loc[[index]]) for index in rows.index])
        frames.append(rows)
        shown = [
            [
                row.test_set,
                results.study.label(row.system),
                MISSING if pd.isna(row.seed) else str(row.seed),
                signed(row.delta) + row.mark,
                interval(row.ci_low, row.ci_high),
                f"{row.p_value:.3f}",
            ]
            for _, one_set in rows.groupby("test_set", sort=False)
            for row in one_set.itertuples()
        ]
        delta = f"Δ {METRICS[metric]}"
        parts.append(
            Section(
                results.label(dataset),
                ["Set", "System", "Seed", delta, "95% interval", "p"],
                shown,
                2,
                folds=["Set", "Seed"],
                signatures=results.signatures(dataset, [metric]),
            )
        )
    caption = (
        f"Each system minus {results.study.label(results.study.baseline)}, with the same seed "
        "where both are trained. The paired bootstrap (1,000 resamples, two-sided) covers the "
        "noise of the test set, not that of training. * p < 0.05, † p < 0.01."
        f"{results.selection_note}"
    )
    return Table("Differences in each seed", caption, parts, pd.concat(frames))


def by_length(results: Results) -> Table:
    data = pd.concat([results.lengths(dataset) for dataset in results.study.datasets])
    parts = []
    for (dataset, test_set), rows in data.groupby(["dataset", "test_set"], sort=False):
        systems = list(map(results.study.label, rows.system.unique()))
        shown = [
            [bucket, f"{sentences:,}", *map(mean_and_sd, cells["mean"], cells.sd)]
            for (bucket, sentences), cells in rows.groupby(["bucket", "sentences"], sort=False)
        ]
        header = [f"Source {results.study.datasets[dataset].length_unit}", "Sentences", *systems]
        heading = f"{results.label(dataset, test_set)}, {results.metric_label(dataset)}"
        parts.append(Section(heading, header, shown, 1, signatures=results.signatures(dataset)))
    caption = (
        "The corpus score of each bucket, as mean ± sample SD where there are several seeds. "
        f"Small buckets are noisy.{results.selection_note}"
    )
    return Table("Scores by source length", caption, parts, data.drop(columns="bucket"))


def sweep(results: Results) -> Table:
    study = results.study
    assert study.sweep
    setting = SYMBOLS.get(study.sweep.setting, study.sweep.setting)
    data = pd.concat([results.sweep(dataset) for dataset in study.datasets])
    parts = []
    for dataset, rows in data.groupby("dataset", sort=False):
        shown = [
            [
                *(
                    (study.label(row.system), MISSING)
                    if pd.isna(row.value)
                    else (
                        study.label(study.sweep.system),
                        format(row.value, "" if isinstance(row.value, str) else "g"),
                    )
                ),
                str(row.n),
                mean_and_sd(row.mean, row.sd),
                MISSING if pd.isna(row.effect) else number(row.effect, "+.2f"),
                interval(row.ci_low, row.ci_high),
            ]
            for row in rows.itertuples()
        ]
        score = f"Validation {results.metric_label(dataset)}"
        parts.append(
            Section(
                results.label(dataset),
                ["System", setting, "Seeds", score, "Δ", "Interval"],
                shown,
                1,
                folds=["Seeds"],
            )
        )
    caption = "The sweep never sees a test set. Δ is from the baseline, at equal seed."
    if len(levels := set(results.effects.level[results.effects.test_set == VALID])) == 1:
        caption += f" Its interval has a level of {percent(levels.pop())}."
    caption += results.selection_note
    return Table(f"Sweep of {setting}", caption, parts, data)


def trainings(results: Results) -> Table:
    records = [
        {
            "dataset": run.dataset,
            "system": run.system,
            "seed": run.seed,
            "fingerprint": run.fingerprint,
            "chosen_updates": _describe(run.selection.chosen[results.selection]),
            "valid_score": run.selection.chosen[results.selection].score,
            "parameters": run.parameters,
            "decoding_parameters": run.selection.decoding_parameters,
            "minutes": run.training_seconds / 60,
            "minutes_in_all": (run.training_seconds + run.earlier_seconds) / 60,
            "restarts": run.restarts,
        }
        for run in results.all_runs
    ]
    data = pd.DataFrame(records, columns=None if records else ["dataset"])
    parts = []
    for dataset, rows in data.groupby("dataset", sort=False):
        header = ["System", "Seed", "Chosen updates", f"Valid. {results.metric_label(dataset)}"]
        header += ["Parameters", "In decoding", "Minutes", "Restarts"]
        shown = [
            [
                *(results.study.label(row.system), str(row.seed)),
                *(row.chosen_updates, f"{row.valid_score:.2f}"),
                *(f"{row.parameters:,}", f"{row.decoding_parameters:,}"),
                *(_minutes(row.minutes, row.minutes_in_all), str(row.restarts)),
            ]
            for row in rows.itertuples()
        ]
        parts.append(Section(results.label(dataset), header, shown, 1))
    caption = (
        "Minutes are by the clock, with whatever else the machine was running, so they are no "
        f"benchmark.{results.selection_note}"
    )
    if any(run.earlier_seconds for run in results.all_runs):
        caption += " Brackets include the earlier trainings and drafts that a system needs."
    return Table("Trainings", caption, parts, data)


def costs(results: Results) -> Table:
    study, data, parts = results.study, results.costs, []
    for dataset, rows in data.groupby("dataset", sort=False):
        shown = [
            [
                study.label(row.system),
                *(f"{n:,}" for n in (row.parameters, row.training_parameters, row.updates)),
                MISSING if pd.isna(row.training_flops) else _teraflops(row.training_flops),
                times(ratio) if (ratio := study.compute_ratio(dataset, row.system)) else MISSING,
            ]
            for row in rows.itertuples()
        ]
        header = ["System", "Decoding", "Training", "Updates", "TFLOPs", "Compute"]
        groups = [("", 1), ("Parameters", 2), ("", 3)]
        parts.append(Section(results.label(dataset), header, shown, 1, groups))
    caption = (
        "The cost of one seed. TFLOPs are 10^12 floating-point operations in the matrix products "
        "of the whole training, and of any training that it needs first. Compute is that count "
        f"over the one of {study.label(study.baseline)}."
    )
    return Table("Costs", caption, parts, data)


def _teraflops(flops: float) -> str:
    return format(flops / 1e12, ",.0f" if flops >= 1e14 else ".3g")


def _minutes(own: float, in_all: float) -> str:
    return f"{own:.1f}" if own == in_all else f"{own:.1f} ({in_all:.1f})"


def _describe(candidate: Candidate) -> str:
    first, last = candidate.updates[0], candidate.updates[-1]
    return str(last) if first == last else f"mean of {first}\N{EN DASH}{last}"


TABLES: dict[str, Callable[[Results], Table]] = {
    table.__name__: table
    for table in (effects, scores, significance, by_length, sweep, tuning, trainings, costs)
} | {"length_ratio": length_ratio, "word_accuracy": word_accuracy}


def build_table(results: Results, name: str) -> Table:
    """A table is cited on its own, so its caption names the runs that it lacks."""
    table = TABLES[name](results)
    study = results.study
    gaps = "; ".join(
        f"{study.label(system)} on {results.label(dataset)}, {results.gaps(dataset, system)}"
        for dataset, system in dict.fromkeys((u.dataset, u.system) for u in study.unfinished)
    )
    compute = "" if name in ("trainings", "costs") else study.compute_note
    return replace(table, caption=table.caption + compute + (f" Left out: {gaps}." if gaps else ""))
