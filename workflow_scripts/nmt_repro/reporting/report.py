"""A study's report.html."""

from pathlib import Path

from nmt_repro.paths import TRANSLATIONS_PAGE
from nmt_repro.reporting.figures import FIGURES, save_figure
from nmt_repro.reporting.latex import latex_prose, with_macros
from nmt_repro.reporting.pages import embedded, study_notes, write_page
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.setup import describe_setup
from nmt_repro.reporting.tables import build_table, save_table


def write_report(record: Path) -> None:
    _save_report(Results(record), has_translations=True)


def redraw(record: Path) -> None:
    """Every table and figure of a study, and its report."""
    results = Results(record)
    for name in results.study.tables:
        save_table(results, name)
    for name in results.study.figures:
        save_figure(results, name)
    _save_report(results, (results.folder / Path(TRANSLATIONS_PAGE).name).exists())


def _save_report(results: Results, has_translations: bool) -> None:
    study = results.study
    signatures = results.scores[["dataset", "test_set", "metric", "signature"]].drop_duplicates()
    tables = {name: build_table(results, name) for name in study.tables}
    write_page(
        results.folder / "report.html",
        "study.html.j2",
        study=study,
        has_translations=has_translations,
        setup=(setup := describe_setup(results)),
        setup_latex=with_macros(latex_prose(setup)),
        conclusions=results.conclusions,
        notes=[*study.edited_methods.values(), *map(str, study.unfinished), *study_notes(study)],
        tables=tables,
        # Runs that an earlier release scored have no word matches.
        empty=[] if (results.words.measure == "position").any() else ["word_accuracy"],
        figures={
            name: (FIGURES[name], embedded(results.folder / "figures" / f"{name}.png"))
            for name in study.figures
        },
        signatures=signatures.groupby(["dataset", "metric", "signature"], sort=False).test_set,
        runs={(run.dataset, run.system): run for run in reversed(results.all_runs)},
    )
