"""Reduces translations to per-sentence statistics, against the untouched references."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_repro.config.corpora import COMET, VALID, Tokenization
from nmt_repro.errors import UserError
from nmt_repro.evaluation.repeats import repeated_sentences
from nmt_repro.evaluation.word_matches import frequencies, matches, read_counts, reference_words
from nmt_repro.jobs.arguments import Scoring
from nmt_repro.storage.records import CometScores, Matches, RunRecord, Scored, Statistics
from nmt_repro.storage.rows import Rows
from nmt_repro.text.faults.findings import Finding, refuse
from nmt_repro.text.faults.parts import find_in
from nmt_repro.text.faults.scored import find_in_references, find_in_translation, look_tokenized
from nmt_repro.text.metrics import scored_words, sentence_statistics
from nmt_repro.text.reading.bitext import Bitext, Segment, describe_empty_references, in_order_of
from nmt_repro.text.reading.lines import read_lines, unequal_lines


class Translation(NamedTuple):
    origin: str
    lines: list[str]
    tokens: list[str] | None  # a trained model's own


Translations = Mapping[tuple[str | None, str], Translation]  # by selection and set


def score_run(
    scoring: Scoring,
    run: Path,
    output: Path,
    word_counts: Sequence[Path] = (),
    comet: Sequence[Path] = (),
) -> None:
    """`word_counts` has those of the training text, and `comet` its scores, where needed."""
    record, translations = RunRecord.load(run), {}
    for selection in record.selection.chosen:
        for name in scoring.sets:
            stem = run.parent / "translations" / selection / name
            lines, tokens = (
                list(read_lines(Path(f"{stem}.{suffix}"))) for suffix in ("txt", "tok")
            )
            translations[selection or None, name] = Translation(f"{stem}.txt", lines, tokens)
    counts = read_counts(word_counts[0]) if word_counts else None
    _save(
        _score(record.key, record.system, record, scoring, translations, counts),
        scoring,
        comet,
        output,
    )


def score_external(
    key: str,
    system: str,
    scoring: Scoring,
    translations: dict[str, Bitext],
    output: Path,
    comet: Sequence[Path] = (),
) -> None:
    by_set: Translations = {
        (None, name): Translation(str(text), in_order_of(scoring.sets[name], text), None)
        for name, text in translations.items()
    }
    statistics = _score(key, system, None, scoring, by_set, None)
    for name, text in translations.items():
        segments, lines = scoring.sets[name].segments(), by_set[None, name].lines
        own = [*find_in(text), *find_in_translation(str(text), lines, segments, scoring.metrics)]
        refuse([*_find_in_set(name, segments, scoring), *own], scoring.dataset, scoring.accept)
        subject = f"the translations of {name} by {system}"
        statistics.notes += [f"In {subject}, {finding.cause}." for finding in own]
    _save(statistics, scoring, comet, output)


def _save(statistics: Statistics, scoring: Scoring, comet: Sequence[Path], output: Path) -> None:
    """Saves the statistics, with COMET's scores among the others in the order of the config."""
    scored = [*statistics.scored, *(s for file in comet for s in CometScores.load(file).scored)]
    places = list(dict.fromkeys((s.selection, s.test_set) for s in scored))
    statistics.scored = sorted(
        scored,
        key=lambda s: (places.index((s.selection, s.test_set)), scoring.metrics.index(s.metric)),
    )
    statistics.save(output)


def _score(
    key: str,
    system: str,
    run: RunRecord | None,
    scoring: Scoring,
    translations: Translations,
    word_counts: Mapping[str, int] | None,
) -> Statistics:
    sets = {name: text.segments() for name, text in scoring.sets.items()}
    scored, notes = [], [note for name in sets for note in _set_notes(name, sets[name], scoring)]
    for (selection, name), (origin, lines, tokens) in translations.items():
        if len(lines) != len(sets[name]):
            counts = [(origin, len(lines)), (scoring.sets[name], len(sets[name]))]
            raise UserError(unequal_lines(counts))
        references = list(zip(*(segment.references for segment in sets[name]), strict=True))
        for metric in (metric for metric in scoring.metrics if metric != COMET):
            rows, signature = sentence_statistics(
                metric, scoring.tokenization, lines, references, tokens
            )
            scored.append(
                Scored(
                    selection=selection,
                    test_set=name,
                    metric=metric,
                    signature=signature,
                    rows=Rows(rows),
                )
            )
        if "bleu" in scoring.metrics and all(map(look_tokenized, (lines, references[0]))):
            notes.append(
                f"The references of {name} and their translations by {system} are tokenised, so "
                "their BLEU is not comparable with scores of final text."
            )

    words = {
        name: reference_words((segment.references for segment in segments), scoring.tokenization)
        for name, segments in sets.items()
        if name != VALID
    }
    return Statistics(
        key=key,
        dataset=scoring.dataset,
        system=system,
        run=run,
        source_lengths={
            name: _lengths([segment.source for segment in sets[name]], scoring.tokenization)
            for name, text in scoring.sets.items()
            if text.has_source
        },
        scored=scored,
        repeats=repeated_sentences(sets),
        notes=list(dict.fromkeys(notes)),
        matches=list(_matches(words, translations, scoring.tokenization)),
        frequencies={
            name: Rows(frequencies(references, word_counts))
            for name, references in words.items()
            if word_counts is not None or not run
        },
    )


def _matches(
    references: Mapping[str, list[list[str]]], translations: Translations, settings: Tokenization
) -> Iterator[Matches]:
    for (selection, name), translation in translations.items():
        if name in references:
            words = (scored_words(line, settings) for line in translation.lines)
            rows = list(map(matches, references[name], words))
            yield Matches(selection=selection, test_set=name, rows=Rows(rows))


def _find_in_set(name: str, segments: Sequence[Segment], scoring: Scoring) -> Iterator[Finding]:
    yield from find_in(scoring.sets[name])
    yield from find_in_references(segments, scoring.tokenization, scoring.metrics)


def _set_notes(name: str, segments: Sequence[Segment], scoring: Scoring) -> Iterator[str]:
    """A fault that is noted here has been accepted, or is in a built-in set as it was published."""
    subject = f"{name} of {scoring.dataset}"
    yield from describe_empty_references(segments)
    yield from (f"In {subject}, {found.cause}." for found in _find_in_set(name, segments, scoring))
    if decoded := sum(segment.had_entities for segment in segments):
        yield (
            f"HTML entities such as &amp; are decoded in {decoded:,} of the lines of {subject}. "
            "`decode_entities: false` scores the files as they are."
        )


def _lengths(sources: Sequence[str], settings: Tokenization) -> list[int]:
    if settings.length_unit == "characters":
        return [len("".join(source.split())) for source in sources]
    if settings.tokenizers[0] in ("moses", "none"):
        return [len(source.split()) for source in sources]
    from nmt_repro.text.words import Words  # slow to load, and rarely needed here

    return list(map(len, map(Words(settings, 0).split, sources)))
