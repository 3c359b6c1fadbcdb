"""Reduces translations to per-sentence statistics, against the untouched references."""

from collections.abc import Mapping
from pathlib import Path

from nmt_repro.metrics import sentence_statistics
from nmt_repro.records import RunRecord, Scored, Scoring, Statistics
from nmt_repro.textfiles import describe_empty_references, read_aligned

Translations = Mapping[tuple[str | None, str], Path]  # by selection and set


def score_run(scoring: Scoring, run: Path, output: Path) -> None:
    record = RunRecord.load(run)
    translations: Translations = {
        (selection, name): run.parent / "translations" / selection / f"{name}.txt"
        for selection in record.selection.chosen
        for name in scoring.references
    }
    _score(record.key, record.system, record, scoring, translations).save(output)


def score_external(
    key: str, system: str, scoring: Scoring, translations: dict[str, Path], output: Path
) -> None:
    by_set: Translations = {(None, name): path for name, path in translations.items()}
    _score(key, system, None, scoring, by_set).save(output)


def _score(
    key: str, system: str, run: RunRecord | None, scoring: Scoring, translations: Translations
) -> Statistics:
    scored, notes = [], []
    for (selection, name), path in translations.items():
        files = scoring.references[name]
        lines, *references = zip(*read_aligned(path, *files), strict=True)
        for metric in scoring.metrics:
            rows, signature = sentence_statistics(metric, scoring.language, lines, references)
            scored.append(
                Scored(
                    selection=selection,
                    test_set=name,
                    metric=metric,
                    signature=signature,
                    rows=rows,
                )
            )
        for file, reference in zip(files, references, strict=True):
            if empty := [number for number, line in enumerate(reference, 1) if not line.strip()]:
                notes.append(describe_empty_references(Path(file.name), empty))
        if "bleu" in scoring.metrics and sum(each.endswith(" .") for each in lines) >= 100:
            notes.append(
                f"The translations of {name} by {system} look tokenised, so their BLEU is not "
                "comparable with scores of final text. For such text there is tokenized_bleu."
            )
        if run is None and any("@@ " in each for each in lines):
            notes.append(f"The translations of {name} by {system} hold subword markers (@@).")

    return Statistics(
        key=key,
        dataset=scoring.dataset,
        system=system,
        run=run,
        source_lengths={name: _lengths(name, scoring) for name in scoring.sources},
        scored=scored,
        notes=list(dict.fromkeys(notes)),
    )


def _lengths(name: str, scoring: Scoring) -> list[int]:
    rows = read_aligned(scoring.sources[name], scoring.references[name][0])
    words = (source.split() for source, _ in rows)
    return [len(each) if scoring.length_unit == "words" else len("".join(each)) for each in words]
