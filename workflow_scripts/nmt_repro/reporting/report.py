"""The report of a study or a paper, and the index that leads to them all."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.reporting import claims_plot, findings
from nmt_repro.reporting.exhibits import CLAIMS_FIGURE, Owner, open_results, save_figure, table_of
from nmt_repro.reporting.figures import FIGURES
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.latex import latex_prose, with_macros
from nmt_repro.reporting.observations import observations, other_conclusions
from nmt_repro.reporting.pages import Picture, study_notes, write_page
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.setup import describe_setup
from nmt_repro.storage.csv_files import read_csv
from nmt_repro.storage.paper_records import PaperStudy
from nmt_repro.storage.remarks import remarks

REPORT = Path(paths.REPORT).name
SECTIONS = (  # in the order of a study's report
    *("effects", "costs", "scores", "significance", "by_length", "length_ratio", "word_accuracy"),
    *("sweep", "tuning", "learning_curves", "agreement", "probe", "trainings"),
)


class Shown(NamedTuple):
    """One heading of a report, with the figure and the table of that name."""

    name: str
    title: str
    picture: Picture | None
    table: Table | None


class Entry(NamedTuple):
    """What the index says of a report."""

    link: str
    title: str
    description: str
    findings: list[findings.Finding]


def write_report(record: Path) -> None:
    is_own = record.parent.parent.name == "studies"  # A published study has no translations.
    _save_report(open_results(record), Path(paths.INDEX).exists(), has_translations=is_own)


def redraw(record: Path, labels: dict[str, str] | None = None, has_index: bool = False) -> Entry:
    """Writes every table and figure that has results, and then the report."""
    owner = open_results(record, labels)
    if isinstance(owner, Results):
        tables, figures = owner.study.tables, owner.study.figures
    else:
        tables, exhibits = list(owner.paper.tables), owner.paper.figures
        figures = [CLAIMS_FIGURE, *(n for n, each in exhibits.items() if owner.has_results(each))]
    for name in tables:
        table_of(owner, name).save(owner.folder / "tables" / name)
    for name in figures:
        save_figure(owner, name)
    return _save_report(
        owner, has_index, (owner.folder / Path(paths.TRANSLATIONS_PAGE).name).exists()
    )


def redraw_all(records: list[Path], labels: dict[str, str], with_index: bool, threads: int) -> None:
    """`records` are those of studies and papers. One that fails does not hold back the others."""
    has_index, entries, errors = with_index or Path(paths.INDEX).exists(), [], []
    if with_index:  # The upgrade of a paper's folder may just have added some.
        records = sorted({*records, *Path().glob(paths.STUDY_RECORD.format(study="*"))})
    papers = [path for path in records if path.name == Path(paths.PAPER_RECORD).name]
    with ProcessPoolExecutor(threads) as pool:
        # A paper links to the reports of its studies, so those come first.
        for group in ([path for path in records if path not in papers], papers):
            for drawing in [pool.submit(redraw, record, labels, has_index) for record in group]:
                try:
                    entries.append(drawing.result())
                except UserError as error:
                    errors.append(str(error))
    if with_index and entries:
        kinds = ("papers", "studies", "published")
        by_kind = {kind: [e for e in entries if e.link.startswith(f"{kind}/")] for kind in kinds}
        write_page(Path(paths.INDEX), "index.html.j2", **by_kind)
    if errors:
        raise UserError("\n".join(errors))


def _save_report(owner: Owner, has_index: bool, has_translations: bool) -> Entry:
    link = f"{'/'.join(owner.folder.parts[-2:])}/{REPORT}"
    save = partial(write_page, owner.folder / REPORT, has_index=has_index)
    if isinstance(owner, PaperResults):
        save("paper.html.j2", **(values := _of_paper(owner) | _of_claims(owner)))
        paper = owner.paper
        return Entry(link, paper.short_title or paper.title, paper.summary, values["findings"])
    claims: dict[str, Any] = {"paper": None, "findings": []}
    if owner.study.claims:
        claims = _of_claims(PaperResults(owner.record, owner.study.labels))
    save("study.html.j2", has_translations=has_translations, **_of_study(owner), **claims)
    found = [findings.Finding("", owner.conclusions), *claims["findings"]]
    return Entry(link, owner.study.name, owner.study.description, found)


def _picture(owner: Owner, name: str, caption: str) -> Picture | None:
    """Returns nothing for a figure without data, which no report shows."""
    stem = owner.folder / "figures" / name
    is_drawn = stem.with_suffix(".png").exists() and read_csv(stem.with_suffix(".csv"))
    return Picture.of(stem, caption) if is_drawn else None


def _of_study(results: Results) -> dict[str, Any]:
    study, shown = results.study, []
    for name in SECTIONS:
        table = table_of(results, name) if name in study.tables else None
        table = table if table and any(part.rows for part in table.parts) else None
        picture = _picture(results, name, FIGURES[name].caption) if name in study.figures else None
        if table or picture:
            shown.append(Shown(name, table.title if table else FIGURES[name].title, picture, table))
    signatures = results.scores[["dataset", "test_set", "metric", "signature"]].drop_duplicates()
    notes = list(other_conclusions(results))
    return dict(
        study=study,
        sections=shown,
        setup=(setup := describe_setup(results)),
        setup_latex=with_macros(latex_prose(setup)),
        conclusions=results.conclusions,
        notes=[*notes, *results.gap_notes, *remarks(study, results.folder), *study_notes(study)],
        observations=[
            t for k, t in observations(results, study.systems).items() if k[0] != "compute"
        ],
        signatures=signatures.groupby(["dataset", "metric", "signature"], sort=False).test_set,
        runs={(run.dataset, run.system): run for run in reversed(results.all_runs)},
    )


def _link(paper: PaperResults, study: PaperStudy | None) -> str:
    """Returns the relative address of a study's report, or nothing where it has none."""
    if not study or not study.path or study.path.parent == paper.folder:
        return ""
    report = study.path.with_name(REPORT)
    return os.path.relpath(report, paper.folder) if report.exists() else ""


def _of_claims(paper: PaperResults) -> dict[str, Any]:
    return dict(
        paper=paper,
        words=findings,
        findings=findings.findings(paper),
        claims_picture=_picture(paper, CLAIMS_FIGURE, claims_plot.CAPTION),
        questions=[each for each in paper.questions if each.judged or each.evidence],
        pending=findings.pending(paper),
        link=lambda name: _link(paper, paper.studies.get(name) or paper.other_study(name)),
    )


def _of_paper(paper: PaperResults) -> dict[str, Any]:
    shown = [
        Shown(name, (table := table_of(paper, name)).title, None, table)
        for name, exhibit in paper.paper.tables.items()
        if paper.has_results(exhibit)
    ]
    for name, exhibit in paper.paper.figures.items():
        caption = f"{exhibit.caption} {FIGURES[exhibit.plot].caption if exhibit.plot else ''}"
        if paper.has_results(exhibit) and (picture := _picture(paper, name, caption.strip())):
            shown.append(Shown(name, exhibit.title, picture, None))
    own = [paper.studies[name] for name in paper.paper.studies]
    systems = dict.fromkeys(
        s for c in paper.claims.values() if c.where != "control" for s in c.system
    )
    seen: dict[tuple[str, ...], tuple[str, str]] = {}
    for study in (*own, *paper.others.values()):
        if (results := paper.results(study)) and not study.reductions():
            for key, text in observations(results, systems).items():
                seen.setdefault(key, (text, study.outline.name))
    return dict(
        sections=shown,
        calibrations=list(findings.calibrations(paper)),
        observations=list(seen.values()),
        notes=list(dict.fromkeys(note for study in own for note in _notes(paper, study))),
    )


def _notes(paper: PaperResults, study: PaperStudy) -> list[str]:
    """Returns what a reader should know of the results that one of the paper's own studies has."""
    if not (record := study.record) or paper.is_rehearsal:
        return []
    notes = [str(gap) for gap in record.unfinished if gap.has_failed]
    if study.reductions():
        notes.append(f"Results on {study.label()} decide no verdict.")
    elif changes := record.departures and record.departures.changes:
        notes.append(f"{record.name} departs from the built-in reading: {', '.join(changes)}.")
    return notes + study_notes(record)
