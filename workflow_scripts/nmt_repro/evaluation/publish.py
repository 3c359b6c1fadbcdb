"""Adds a study's finished runs to its published record, which may have grown on other machines."""

from pathlib import Path

from nmt_repro.evaluation.collect import load_statistics
from nmt_repro.storage.records import DataStats
from nmt_repro.storage.study_records import StudyOutline, StudyRecord, Unfinished


def publish(
    outline: StudyOutline,
    keys: list[tuple[str, str, str]],
    statistics: list[Path],
    data: list[Path],
    unfinished: list[Unfinished],
    output: Path,
) -> None:
    """`keys` has each member's dataset, system and key. Only one selection is kept, for size.

    A run that this machine lacks is taken from any published study, while its settings hold.
    """
    earlier = [StudyRecord.load(path) for path in output.parents[1].glob(f"*/{output.name}")]
    known = [
        *(s for record in earlier for s in record.statistics),
        *map(load_statistics, statistics),
    ]
    selections = outline.selections[:1]
    for member in known:
        member.scored = [s for s in member.scored if s.selection in (None, *selections)]
        member.matches = [m for m in member.matches if m.selection in (None, *selections)]
    by_key = {
        (member.dataset, member.system, member.key): member for member in known if member.scored
    }
    members = [by_key[key] for key in keys if key in by_key]
    for run in (member.run for member in members if member.run):  # another study's name may differ
        run.recipe = outline.recipe_of(run.dataset, run.system)
    done = {(member.dataset, member.system, member.any_seed) for member in members}
    lacking = [u for u in unfinished if (u.dataset, u.system, u.seed) not in done]
    for gap in lacking:  # a published record outlives the job
        gap.state = "not run" if gap.state == "running" else gap.state
    counts = {name: stats for record in earlier for name, stats in record.data.items()}
    counts |= {path.parent.name: DataStats.load(path) for path in data}
    StudyRecord(
        key="published",
        **outline.model_copy(update={"selections": selections}).model_dump(),
        data={name: counts[name] for name in outline.datasets if name in counts},
        statistics=members,
        unfinished=lacking,
    ).save(output)

    for old in output.parent.glob("runs/*.json"):
        old.unlink()
    for run in (member.run for member in members if member.run):
        name = f"{run.dataset}-{run.system}-seed{run.seed}.json"
        run.model_copy(update={"curve": []}).save(output.parent / "runs" / name)
