"""A study's translations.html. It holds corpus text, so nothing else is made from it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import COMET
from nmt_repro.jobs.arguments import Scoring, Translated
from nmt_repro.labels import METRICS, SELECTIONS, set_title
from nmt_repro.reporting.pages import write_page
from nmt_repro.storage.records import Statistics
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.text.metrics import score_of_totals, sentence_statistics
from nmt_repro.text.reading.bitext import in_order_of
from nmt_repro.text.reading.lines import read_lines

MOST_SEEDS = 3  # each adds a copy of the test sets for every system
BY_SENTENCE = ("chrf", COMET)  # the metrics that mean something for one sentence


def write_translations(
    record: Path, scorings: list[Scoring], externals: list[Translated], output: Path
) -> None:
    study, notes = StudyRecord.load(record), list[str]()
    members = [member for member in study.statistics if member.system in study.systems]
    seeds = list(dict.fromkeys(m.any_seed for m in members if m.any_seed is not None))
    if seeds[MOST_SEEDS:]:
        notes.append(f"Of the {len(seeds)} seeds, the first {MOST_SEEDS} are here.")
    members = [member for member in members if member.any_seed in (None, *seeds[:MOST_SEEDS])]
    sets = [
        _test_set(study, [m for m in members if m.dataset == s.dataset], s, name, externals, notes)
        for s in scorings
        for name in s.sets
    ]
    write_page(
        output,
        "translations.html.j2",
        study=study,
        selection=SELECTIONS[study.selections[0]] if study.selections else "",
        notes=notes,
        data={
            "systems": [{"name": name, "label": study.label(name)} for name in study.systems],
            "baseline": study.baseline,
            "sets": [each for each in sets if each["outputs"]],
        },
    )


def _test_set(
    study: StudyRecord,
    members: list[Statistics],
    scoring: Scoring,
    name: str,
    externals: list[Translated],
    notes: list[str],
) -> dict[str, Any]:
    text, summary = scoring.sets[name], study.datasets[scoring.dataset]
    segments = text.segments()
    references = list(zip(*(segment.references for segment in segments), strict=True))
    selection = study.selections[0] if study.selections else None

    def outputs() -> Iterator[dict[str, Any]]:
        for member in members:
            scored = (s for s in member.scored if s.selection in (None, selection))
            if not (rows := {s.metric: list(s.rows) for s in scored if s.test_set == name}):
                continue
            if run := member.run:
                names = run.model_dump(include={"dataset", "recipe", "system", "seed"})
                file = Path(paths.TRANSLATION.format(**names, selection=selection, test_set=name))
                if not file.exists():
                    notes.append(f"{file} is not on this machine, and is left out.")
                    continue
                lines = list(read_lines(file))
            else:
                wanted = (member.dataset, member.system, member.seed)
                [files] = (e.files for e in externals if (e.dataset, e.system, e.seed) == wanted)
                lines = in_order_of(text, files[name])
            if "chrf" not in rows:
                rows["chrf"], _ = sentence_statistics(
                    "chrf", scoring.tokenization, lines, references
                )
            scores = {
                METRICS[metric]: [round(score_of_totals(metric, row), 2) for row in rows[metric]]
                for metric in BY_SENTENCE
                if metric in rows
            }
            yield {
                "system": member.system,
                "seed": member.any_seed,
                "lines": lines,
                "scores": scores,
            }

    lengths = next((m.source_lengths[name] for m in members if name in m.source_lengths), None)
    return {
        "name": f"{summary.label(scoring.dataset)}, {set_title(name)}",
        "languages": summary.languages,
        "sources": [segment.source for segment in segments] if text.has_source else None,
        "references": references,
        "lengths": lengths or [len(line.split()) for line in references[0]],
        "unit": f"Source {summary.length_unit}" if lengths else "Reference words",
        "outputs": list(outputs()),
    }
