"""What is printed when a run ends: each study's headline scores, and where its report is."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from nmt_repro import paths
from nmt_repro.config.corpora import POOLED
from nmt_repro.config.schema import Config
from nmt_repro.labels import METRICS, SELECTIONS, describe_effect, is_unequal, mean_and_sd, times
from nmt_repro.storage.csv_files import read_csv
from nmt_repro.storage.remarks import remarks
from nmt_repro.storage.states import ModelState, finished_models
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.workflow.rounds import being_tuned

MOST_SETS = 5  # More do not fit a terminal, so it then shows them pooled.
HALF_WIDTH = 18  # of the forest plot, in characters
NEXT_STEPS = f"""\
The demo's corpus is generated, so its scores show only that the pipeline works. For real data:
  {paths.COMMAND} init        writes a starter config for your own corpus
  {paths.COMMAND} multi30k    German to English image captions, some hours on the CPU"""


def print_summary(config: Config, targets: Collection[str]) -> None:
    console = Console(markup=False, highlight=False)
    for path in () if being_tuned else filter(Path.is_file, map(Path, targets)):
        console.print(f"Ready: {path.absolute()}", soft_wrap=True)
    if "fetch" in targets:
        console.print("The downloads and environments are ready. The rest needs no network.")
    if "benchmark" in targets:
        _print_benchmark(console)
    if "prune" in targets:
        _print_models(console)
    if "figures" in targets:
        index = Path(paths.INDEX).absolute()
        found = (
            f"All reports: {index}"
            if index.exists()
            else f"There is nothing to draw in {index.parent}."
        )
        console.print(found, soft_wrap=True)
    named = {name: [name] for name in (*config.studies, *config.paper_targets)} | {
        "all": config.run
    }
    for name in (study for target in targets or ["all"] for study in named.get(target, [])):
        if paper := config.paper_targets.get(name):
            _print_verdicts(console, Path(paths.PAPER.format(paper=paper)))
            continue
        if name in being_tuned or not Path(paths.REPORT.format(study=name)).exists():
            continue  # the next round makes it, or an option such as --until stopped short of it
        study = StudyRecord.load(Path(paths.STUDY_RECORD.format(study=name)))
        _print_effects(console, study)
        rows = read_csv(Path(paths.SCORES.format(study=name)))
        for dataset, summary in study.datasets.items():
            named_so = summary.model_copy(update={"title": ""}).label(dataset)
            heading = f"\n{name}: {METRICS[summary.metrics[0]]} on {named_so}"
            if study.selections:
                heading += f", {SELECTIONS[study.selections[0]]}"
            if (seeds := study.seeds_in_words) != "one seed":
                heading += f", mean ± SD of {seeds}"
            elif study.selections:
                heading += ", one seed"
            console.print(heading)
            console.print(_table(study, dataset, rows))
            for system, setting in study.tuning.choices(dataset).items() if study.tuning else ():
                console.print(f"{system} is tuned to {setting}.", soft_wrap=True)
            if stats := study.data.get(dataset):
                warnings = [f"Note: {dataset}: {warning}" for warning in stats.warnings]
                for line in [*stats.differences(dataset), *warnings]:
                    console.print(line, soft_wrap=True)
        console.print(study.description, soft_wrap=True)
        for note in remarks(study, Path(paths.STUDY.format(study=name))):
            console.print(f"Note: {note}", soft_wrap=True)
        for unfinished in study.unfinished:
            console.print(f"Left out: {unfinished}", soft_wrap=True)
        _print_verdicts(console, Path(paths.STUDY.format(study=name)), bool(study.claims))
        if (page := Path(paths.TRANSLATIONS_PAGE.format(study=name))).exists():
            console.print(f"Translations: {page.absolute()}", soft_wrap=True)
        if name == "demo":
            console.print(f"\n{NEXT_STEPS}", soft_wrap=True)


def _print_effects(console: Console, study: StudyRecord) -> None:
    """A sentence for each system, and a forest plot of those that have an interval."""
    folder = Path(paths.STUDY.format(study=study.name))
    rows = study.headline_effects(folder) if (folder / "effects.csv").exists() else []
    for dataset in study.datasets:
        own = [row for row in rows if row["dataset"] == dataset]
        if own:
            console.print(f"\n{study.name}: effects on {dataset}")
        for row in own:
            console.print(describe_effect(row, study.margin), soft_wrap=True)
        if own := [row for row in own if row["ci_low"]]:
            reach = max(abs(float(row[end])) for row in own for end in ("ci_low", "ci_high")) or 1
            plot = Table.grid(padding=(0, 2), pad_edge=True)
            for row in own:
                ratio = float(row["compute_ratio"] or 1)
                cost = f", {times(ratio)} compute" if is_unequal(ratio) else ""
                plot.add_row(row["system"], _forest_line(row, reach), row["conclusion"] + cost)
            plot.add_row("", f"{-reach:<+{HALF_WIDTH}.2f}0{reach:>+{HALF_WIDTH}.2f}")
            console.print(plot)


def _forest_line(row: dict[str, str], reach: float) -> str:
    low, middle, high = (
        round(HALF_WIDTH * (1 + float(row[name]) / reach))
        for name in ("ci_low", "effect", "ci_high")
    )
    line = ["-" if low <= column <= high else " " for column in range(2 * HALF_WIDTH + 1)]
    line[HALF_WIDTH], line[middle] = "|", "o"
    return "".join(line)


def _print_models(console: Console) -> None:
    models = list(map(ModelState, finished_models()))
    pruned = sum(model.pruned for model in models)
    size = sum(file.lstat().st_size for model in models for file in model.folder.rglob("*"))
    console.print(f"Finished models: {len(models)}, with {pruned} pruned, in {decimal(size)}.")


def _print_benchmark(console: Console) -> None:
    table = Table("name", "ours", "peer", "unit", "ratio", box=box.SIMPLE_HEAD)
    for row in read_csv(Path(paths.BENCHMARK)):
        table.add_row(*(row[str(column.header)] for column in table.columns))
    console.print(table, f"Ready: {Path(paths.BENCHMARK).absolute()}", soft_wrap=True)


def _print_verdicts(console: Console, folder: Path, has_claims: bool = True) -> None:
    """Prints the verdicts that there are, and where the report is."""
    if not (report := folder / Path(paths.REPORT).name).exists():
        return
    if has_claims:
        rows = read_csv(folder / paths.CLAIMS)
        verdicts = Counter(map(_verdict_and_size, rows))
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        console.print(f"\nThe claims of {folder.name}: {counts}.", soft_wrap=True)
        for row in (row for row in rows if row["verdict"] != "not run"):
            console.print(f"  {row['claim']}: {_verdict_and_size(row)}", soft_wrap=True)
    console.print(f"Report: {report.absolute()}", soft_wrap=True)


def _verdict_and_size(row: dict[str, str]) -> str:
    sizes = {
        "ruled out": " with the claimed size ruled out",
        "smaller than claimed": " but smaller",
    }
    return row["verdict"] + sizes.get(row.get("size", ""), "")


def _table(study: StudyRecord, dataset: str, rows: list[dict[str, str]]) -> Table:
    summary, scores = study.datasets[dataset], defaultdict(list)
    for row in rows:
        if study.is_headline(row) and row["dataset"] == dataset:
            scores[row["system"], row["test_set"]].append(float(row["score"]))

    def cell(values: list[float]) -> str:
        sd = statistics.stdev(values) if len(values) > 1 else None
        return mean_and_sd(statistics.mean(values) if values else None, sd)

    is_pooled = any(name == POOLED for _, name in scores)
    names = [POOLED] if is_pooled and summary.test_sets[MOST_SETS:] else summary.test_sets
    columns = [Column(name, justify="right", overflow="fold") for name in names]
    table = Table(Column("system", overflow="fold"), *columns, box=box.SIMPLE_HEAD)
    for system in study.systems:
        table.add_row(system, *(cell(scores[system, name]) for name in names))
    return table
