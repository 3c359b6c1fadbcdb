"""Gathers a study's records into one, which is all that its scores and figures need."""

from pathlib import Path

from nmt_repro.records import DataStats, Statistics, StudyOutline, StudyRecord, Unfinished


def collect(
    key: str,
    outline: StudyOutline,
    statistics: list[Path],
    data: list[Path],
    unfinished: list[Unfinished],
    output: Path,
) -> None:
    StudyRecord(
        key=key,
        **outline.model_dump(),
        data={path.parent.name: DataStats.load(path) for path in data},
        statistics=[Statistics.load(path) for path in statistics],
        unfinished=unfinished,
    ).save(output)
