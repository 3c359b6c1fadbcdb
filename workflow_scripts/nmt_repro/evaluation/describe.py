"""Writes a paper's record, and brings a folder of format 1 up to date."""

from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.evaluation.verdicts import write_claims
from nmt_repro.storage.paper_records import Attention, PaperRecord, Sentences, Speeds
from nmt_repro.storage.records import Record
from nmt_repro.storage.states import record_of_study
from nmt_repro.storage.study_records import Departures, StudyOutline, StudyRecord

_KINDS: dict[str, Any] = {"speed": Speeds, "attention": Attention}
_KINDS |= dict.fromkeys(["scores", "counts", "also"], StudyRecord)
_KINDS |= dict.fromkeys(["mistakes", "examples", "sample"], Sentences)


class _FirstExperiment(Departures):
    outline: StudyOutline


class _FirstFormat(Record):
    """It holds each study's departures, and the keys of the records that they are true of."""

    experiments: dict[str, _FirstExperiment]
    keys: dict[str, str]
    also: list[str]
    max_seeds: int | None = None


def rescore(studies: list[Path], papers: list[PaperRecord], stored_papers: list[Path]) -> None:
    """Computes all scores and verdicts again, from their records. `papers` are described anew."""
    for paper in papers:
        if earlier := _first_format(paper):
            _keep_plan(earlier, paper)
        describe(paper)
    for record in studies:
        if write_scores(record).claims:
            write_claims(record)
    for record in stored_papers:
        write_claims(record)


def describe(record: PaperRecord) -> None:
    folder = Path(paths.PAPER.format(paper=record.name))
    if earlier := _first_format(record):
        _upgrade_records(earlier, folder)
    record.save(Path(paths.PAPER_RECORD.format(paper=record.name)))
    if earlier:
        (old := folder / paths.FIRST_PAPER_RECORD).replace(old.with_suffix(".upgraded"))


def _first_format(record: PaperRecord) -> _FirstFormat | None:
    path = Path(paths.PAPER.format(paper=record.name), paths.FIRST_PAPER_RECORD)
    return _FirstFormat.load(path) if path.exists() else None


def _keep_plan(earlier: _FirstFormat, record: PaperRecord) -> None:
    """Stored results keep the seeds and looks that they were run with, whatever the config."""
    record.paper.also.extend(name for name in earlier.also if name not in record.paper.also)
    folder = Path(paths.PAPER.format(paper=record.name))
    if not any((folder / paths.MEASUREMENT.format(record=name)).exists() for name in earlier.keys):
        return
    record.key, record.is_built_in = "upgraded", False  # The next run describes it again.
    for name in record.experiments.keys() & earlier.experiments.keys():
        record.experiments[name].keys = None
        record.experiments[name].outline.seeds = earlier.experiments[name].outline.seeds
    for name, claim in record.paper.claims.items():
        most = None if claim.measurement else earlier.max_seeds
        record.paper.claims[name] = claim.model_copy(update={"max_seeds": most})


def _upgrade_records(earlier: _FirstFormat, folder: Path) -> None:
    """Each record now states its own departures, and scores belong in their study's folder."""
    for name, key in (earlier.keys | {f"also-{study}": "" for study in earlier.also}).items():
        kind, _, rest = name.partition("-")
        study = rest if kind == "also" else rest.partition("-")[0]
        path = folder / paths.MEASUREMENT.format(record=name)
        if not path.exists() or not (found := _KINDS[kind].load(path)).key.startswith(key):
            continue  # It is of other settings.
        if kind != "also":
            found.departures = Departures(**earlier.experiments[study].model_dump())
        if not isinstance(found, StudyRecord):
            found.save(path)
        elif kind == "scores" or not record_of_study(study):
            _move_scores(found, Path(paths.STUDY_RECORD.format(study=study)))


def _move_scores(found: StudyRecord, path: Path) -> None:
    """A study's own record keeps its plan and its runs. One of other settings is left alone."""
    if path.exists():
        own = StudyRecord.load(path)
        ours, theirs = ({member.key for member in each.statistics} for each in (own, found))
        if not (ours <= theirs or theirs <= ours):
            return
        added = [member for member in found.statistics if member.key not in ours]
        done = {(member.dataset, member.system, member.any_seed) for member in added}
        own.unfinished = [u for u in own.unfinished if (u.dataset, u.system, u.seed) not in done]
        own.statistics, own.departures = own.statistics + added, found.departures
        found = own
    found.save(path)
    write_scores(path)
