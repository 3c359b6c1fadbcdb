"""Adds a study's finished runs to its published record, which may have grown on other machines."""

import shutil
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.evaluation.collect import load_statistics
from nmt_repro.evaluation.repeats import without_copies
from nmt_repro.storage.records import DataStats
from nmt_repro.storage.study_records import StudyOutline, StudyRecord, Unfinished


def publish(
    outline: StudyOutline,
    keys: list[tuple[str, str, str, str]],
    statistics: list[Path],
    probes: dict[Path, Path],
    data: list[Path],
    unfinished: list[Unfinished],
    output: Path,
) -> None:
    """`keys` has each member's dataset, system, key and recipe. Only one selection is kept.

    A run that this machine lacks is taken from a published study while its settings hold, and from
    this study's own record first.
    """
    files = sorted(
        output.parents[1].glob(f"*/{output.name}"), key=lambda path: (path == output, path)
    )
    earlier = list(map(StudyRecord.load, files))
    known = [
        *(s for record in earlier for s in record.statistics),
        *(load_statistics(path, probes) for path in statistics),
    ]
    selections, by_key = outline.selections[:1], {}
    for member in known:
        member.scored = [s for s in member.scored if s.selection in (None, *selections)]
        member.matches = [m for m in member.matches if m.selection in (None, *selections)]
        if member.probe and member.probe.layer != outline.probe_layer:
            member.probe = None
        wants_probe = outline.probe_layer and member.run and member.system in outline.systems
        if member.scored and (member.probe or not wants_probe):
            by_key[member.dataset, member.system, member.key] = member
    members = []
    for dataset, system, key, recipe in keys:
        if found := by_key.get((dataset, system, key)):
            members.append(found)
            if found.run:
                found.run.recipe = recipe  # Another study may have another name for it.
    done = {(member.dataset, member.system, member.any_seed) for member in members}
    lacking = [u for u in unfinished if (u.dataset, u.system, u.seed) not in done]
    for gap in lacking:  # a published record outlives the job
        gap.state = "not run" if gap.state == "running" else gap.state
    counts = {name: stats for record in earlier for name, stats in record.data.items()}
    counts |= {path.parent.name: DataStats.load(path) for path in data}
    if members and not any(member.matches for member in members):  # Not all records have those.
        outline.tables = [name for name in outline.tables if name != "word_accuracy"]
        outline.figures = [name for name in outline.figures if name != "word_accuracy"]
    StudyRecord(
        key="published",
        **outline.model_copy(update={"selections": selections}).model_dump(),
        data={name: counts[name] for name in outline.datasets if name in counts},
        statistics=without_copies(members),
        unfinished=lacking,
    ).save(output)

    for old in output.parent.glob("runs/*.json"):
        old.unlink()
    for run in (member.run for member in members if member.run):
        name = f"{run.dataset}-{run.system}-seed{run.seed}.json"
        run.model_copy(update={"curve": []}).save(output.parent / "runs" / name)


def publish_paper(paper: str) -> None:
    """Copies a paper's timings, which hold no text, with its verdicts and their figure."""
    source = Path(paths.PAPER.format(paper=paper))
    if not (source / paths.CLAIMS).exists():
        raise UserError(f"{source} has no verdicts yet. Run `{paths.COMMAND} figures` first.")
    patterns = (paths.MEASUREMENT.format(record="speed-*"), paths.CLAIMS, paths.EVIDENCE)
    for file in (
        file for pattern in (*patterns, "figures/claims.*") for file in source.glob(pattern)
    ):
        copy = paths.PUBLISHED_PAPER.format(paper=paper) / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
