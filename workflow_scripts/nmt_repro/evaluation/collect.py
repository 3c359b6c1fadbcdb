"""Gathers a study's records into one, which is all that its scores and figures need."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import get_args

from nmt_repro.config.schema import FigureName, TableName
from nmt_repro.errors import UserError
from nmt_repro.evaluation.repeats import without_copies
from nmt_repro.paths import FIGURE_FORMATS, RUN_RECORD, TABLE_FORMATS, TRANSLATIONS_PAGE
from nmt_repro.storage.records import DataStats, Probe, RunRecord, Statistics
from nmt_repro.storage.study_records import StudyOutline, StudyRecord, Unfinished


def load_statistics(path: Path, probes: Mapping[Path, Path]) -> Statistics:
    """`probes` has the file of each run's probe, by the file of its statistics."""
    statistics = Statistics.load(path)
    if path in probes:
        statistics.probe = Probe.load(probes[path])
    # For one of a list of finished translations, the file's name has the seed.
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
    probes: dict[Path, Path] = {},  # noqa: B006
) -> None:
    # What was drawn from an earlier record must not pass for this one's.
    for kind, names in {"tables": get_args(TableName), "figures": get_args(FigureName)}.items():
        for name in names:
            for file in output.parent.glob(f"{kind}/{name}.*"):
                if file.suffix in (*TABLE_FORMATS, *FIGURE_FORMATS):
                    file.unlink()
    output.with_name(Path(TRANSLATIONS_PAGE).name).unlink(missing_ok=True)
    members = [load_statistics(path, probes) for path in statistics]
    StudyRecord(
        key=key,
        **outline.model_dump(),
        data={path.parent.name: DataStats.load(path) for path in data},
        statistics=without_copies(members),
        unlisted=list(_unlisted_seeds(members, outline, unfinished)),
        unfinished=[*unfinished, *outline.unplanned],
    ).save(output)


def _unlisted_seeds(
    members: list[Statistics], outline: StudyOutline, unfinished: list[Unfinished]
) -> Iterator[str]:
    """Yields a sentence for each system that has finished seeds which the study does not list."""
    runs = [member.run for member in members if member.run and member.system in outline.systems]
    for (dataset, system), run in {(run.dataset, run.system): run for run in runs}.items():
        planned: list[RunRecord | Unfinished] = [*runs, *unfinished]
        listed = {each.seed for each in planned if (each.dataset, each.system) == (dataset, system)}
        others = []
        for path in Path().glob(RUN_RECORD.format(**dict(run) | {"seed": "*"})):
            with suppress(UserError):
                other = RunRecord.load(path)
                if other.seed not in listed and _settings(other) == _settings(run):
                    others.append(other.seed)
        if others:
            yield (
                f"{outline.label(system)} on {dataset} has finished seeds that this study leaves "
                f"out: {', '.join(map(str, sorted(others)))}. Its conclusion holds only if its "
                "seeds were chosen before their scores were known."
            )


def _settings(run: RunRecord) -> list[object]:
    return [run.settings.get(part) for part in ("data", "preparation", "recipe", "method")]
