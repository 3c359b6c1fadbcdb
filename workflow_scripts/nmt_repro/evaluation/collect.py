"""Gathers a study's records into one, which is all that its scores and figures need."""

import re
from pathlib import Path
from typing import get_args

from nmt_repro.config.schema import FigureName, TableName
from nmt_repro.paths import FIGURE_FORMATS, TABLE_FORMATS, TRANSLATIONS_PAGE
from nmt_repro.storage.records import DataStats, Statistics
from nmt_repro.storage.study_records import StudyOutline, StudyRecord, Unfinished


def load_statistics(path: Path) -> Statistics:
    """For one of a list of finished translations, the file's name has the seed."""
    statistics = Statistics.load(path)
    if seed := re.fullmatch(r"seed(\d+)\.json\.gz", path.name):
        statistics.seed = int(seed[1])
    return statistics


def collect(
    key: str,
    outline: StudyOutline,
    statistics: list[Path],
    data: list[Path],
    unfinished: list[Unfinished],
    output: Path,
) -> None:
    # What was drawn from an earlier record must not pass for this one's.
    for kind, names in {"tables": get_args(TableName), "figures": get_args(FigureName)}.items():
        for name in names:
            for file in output.parent.glob(f"{kind}/{name}.*"):
                if file.suffix in (*TABLE_FORMATS, *FIGURE_FORMATS):
                    file.unlink()
    output.with_name(Path(TRANSLATIONS_PAGE).name).unlink(missing_ok=True)
    StudyRecord(
        key=key,
        **outline.model_dump(),
        data={path.parent.name: DataStats.load(path) for path in data},
        statistics=list(map(load_statistics, statistics)),
        unfinished=[*unfinished, *outline.untuned],
    ).save(output)
