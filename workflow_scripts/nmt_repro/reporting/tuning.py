"""The table of a study's `tune`: each system's validation score with each setting."""

import pandas as pd

from nmt_repro.config.grids import written
from nmt_repro.labels import MISSING
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.sections import Cell, Section, Span
from nmt_repro.storage.study_records import Trial


def tuning(results: Results) -> Table:
    tuned, parts, records = results.study.tuning, [], []
    assert tuned
    for dataset, systems in tuned.trials.items():
        rows: list[list[Cell]] = [list(map(written, s.values())) for s in tuned.settings]
        for system, trials in systems.items():
            best = tuned.best(dataset, system)
            for index, (setting, trial) in enumerate(zip(tuned.settings, trials, strict=True)):
                rows[index].append(_cell(trial, index == best))
                records.append(
                    {"dataset": dataset, "system": system}
                    | {key: written(value) for key, value in setting.items()}
                    | {"seed": tuned.seed, "selection": results.selection}
                    | {"metric": results.metric(dataset), "valid_score": trial.score}
                    | {"diverged": trial.diverged, "chosen": index == best}
                )
        heading = f"{results.label(dataset)}, validation {results.metric_label(dataset)}"
        header = [*tuned.grid, *map(results.study.label, systems)]
        parts.append(Section(heading, header, rows, len(tuned.grid)))
    caption = (
        f"Every system tried the same settings with seed {tuned.seed}. Its best, in bold, is the "
        "only one that saw a test set. Of equal scores, the first wins."
    )
    return Table("Tuning", caption + results.selection_note, parts, pd.DataFrame(records))


def _cell(trial: Trial, is_best: bool) -> Cell:
    if trial.score is None:
        return "diverged" if trial.diverged else MISSING
    return [Span(f"{trial.score:.2f}", is_best)]
