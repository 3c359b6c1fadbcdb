"""Reduces translations to per-sentence statistics, against the untouched references."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import regex

from nmt_repro.config.corpora import COMET, VALID, Tokenization
from nmt_repro.config.languages import is_unspaced
from nmt_repro.errors import UserError
from nmt_repro.evaluation.word_matches import frequencies, matches, read_counts, reference_words
from nmt_repro.jobs.arguments import Scoring
from nmt_repro.storage.records import CometScores, Matches, RunRecord, Scored, Statistics
from nmt_repro.text.metrics import ON_TOKENS, scored_words, sentence_statistics
from nmt_repro.text.reading.bitext import Bitext, Segment, describe_empty_references, in_order_of
from nmt_repro.text.reading.lines import describe_decomposed, read_lines, unequal_lines
from nmt_repro.text.suspicions import SAMPLED_LINES, find_markers

_UNSPACED_LETTER = regex.compile(r"[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}]")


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
    _save(_score(key, system, None, scoring, by_set, None), scoring, comet, output)


def _save(statistics: Statistics, scoring: Scoring, comet: Sequence[Path], output: Path) -> None:
    """With COMET's scores among the others, in the order of the config."""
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
                    rows=rows,
                )
            )
        if "bleu" in scoring.metrics and _look_tokenized(lines):
            notes.append(
                f"The translations of {name} by {system} look tokenised, so their BLEU is not "
                "comparable with scores of final text. For such text there is tokenized_bleu."
            )
        if run is None:
            notes += describe_decomposed(f"The translations of {name} by {system}", lines)
            notes += _describe_markers(f"The translations of {name} by {system}", lines)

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
        notes=list(dict.fromkeys(notes)),
        matches=list(_matches(words, translations, scoring.tokenization)),
        frequencies={
            name: frequencies(references, word_counts)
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
            yield Matches(selection=selection, test_set=name, rows=rows)


def _set_notes(name: str, segments: Sequence[Segment], scoring: Scoring) -> Iterator[str]:
    yield from describe_empty_references(segments)
    rows = (" ".join([segment.source, *segment.references]) for segment in segments)
    yield from describe_decomposed(f"{name} of {scoring.dataset}", rows)
    references = [reference for segment in segments for reference in segment.references]
    yield from _describe_markers(f"The references of {name} of {scoring.dataset}", references)
    language = scoring.tokenization.languages[1]
    if not is_unspaced(language) and _look_unspaced(references):
        yield (
            f"The references of {name} of {scoring.dataset} are in a script without spaces, unlike "
            f"'{language}', so BLEU takes whole phrases for words. Check `languages`, or use chrF."
        )
    if decoded := sum(segment.had_entities for segment in segments):
        yield (
            f"HTML entities such as &amp; are decoded in {decoded:,} of the lines of {name} of "
            f"{scoring.dataset}. `decode_entities: false` scores the files as they are."
        )
    tokenizes = scoring.tokenization.tokenizers[1] != "none" and {*ON_TOKENS} & {*scoring.metrics}
    if tokenizes and _look_tokenized([segment.references[0] for segment in segments]):
        yield (
            f"The references of {name} of {scoring.dataset} look tokenised, and are tokenised once "
            "more for scoring. Such text needs `tokenizer: none`."
        )


def _describe_markers(subject: str, lines: Sequence[str]) -> list[str]:
    found = find_markers(lines)
    return [f"{subject} hold subword markers ({found[1]})."] if found else []


def _look_unspaced(lines: Sequence[str]) -> bool:
    text = "".join(lines[:SAMPLED_LINES])
    return len(_UNSPACED_LETTER.findall(text)) > len(text) / 2


def _look_tokenized(lines: Sequence[str]) -> bool:
    return sum(line.endswith(" .") for line in lines) >= max(100, len(lines) / 2)


def _lengths(sources: Sequence[str], settings: Tokenization) -> list[int]:
    if settings.length_unit == "characters":
        return [len("".join(source.split())) for source in sources]
    if settings.tokenizers[0] in ("moses", "none"):
        return [len(source.split()) for source in sources]
    from nmt_repro.text.words import Words  # slow to load, and rarely needed here

    return list(map(len, map(Words(settings, 0).split, sources)))
