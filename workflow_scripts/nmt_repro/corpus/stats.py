"""Checks a dataset's validation and test sets before it is trained on, and counts it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_repro.config.corpora import Preparation, Published
from nmt_repro.corpus.dictionaries import read_numbers
from nmt_repro.corpus.losses import describe_round_trip, find_word_ratio
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import DataChecks
from nmt_repro.paths import DICTIONARY, PREPARATION_RECORD, SIDES
from nmt_repro.storage.records import (
    DataStats,
    EvaluationSetStats,
    PreparationRecord,
    PublishedCount,
    SubsetRecord,
)
from nmt_repro.storage.text_origin import TEXT_ORIGIN
from nmt_repro.text.faults.direction import find_swapped
from nmt_repro.text.faults.findings import Finding, refuse
from nmt_repro.text.faults.parts import Inspection
from nmt_repro.text.faults.scored import find_in_references
from nmt_repro.text.overlap import (
    comparable,
    refuse_overlap,
    refuse_repeated_validation,
    sources_of,
)
from nmt_repro.text.reading.bitext import Bitext, Segment, format_of
from nmt_repro.text.reading.lines import write_lines
from nmt_repro.text.reading.ted import talk_ids
from nmt_repro.text.subwords import BYTE, MAX_POSITIONS, Subwords
from nmt_repro.text.words import Words

MAX_SOURCE_CHARACTERS = 20_000  # refused before BPE, which would take long over it


class Exported(NamedTuple):
    unknown: dict[str, float]  # the share of the tokens of the source, and of the first reference
    warnings: list[str]


def write_stats(
    key: str,
    preparation: Preparation,
    published: Published,
    train: Bitext,
    talks: list[Bitext],
    sets: dict[str, Bitext],
    checks: DataChecks,
    subsetting: list[Path],
    subwords: Path,
    output: Path,
) -> None:
    """`talks` are the training files that name TED talks. The sets are exported beside `output`."""
    segments = {name: text.segments() for name, text in sets.items()}
    prepared = PreparationRecord.load(subwords / PREPARATION_RECORD)
    findings = [*find_word_ratio(prepared.pairs, preparation), *_find_in_downloads(checks, sets)]
    for set_segments in segments.values():
        findings += find_in_references(set_segments, preparation, checks.metrics)
    refuse(findings, checks.dataset, checks.accept)
    for old in output.parent.glob("sets/*"):
        old.unlink()
    exported = {
        name: _export(set_segments, preparation, subwords, output.parent / "sets" / name)
        for name, set_segments in segments.items()
    }

    # The training targets of the sources that also occur in one of the sets.
    wanted = {source for set_segments in segments.values() for source in sources_of(set_segments)}
    trained: dict[str, set[str]] = {}
    for source, target in train.rows():
        if (source := comparable(source)) in wanted:
            trained.setdefault(source, set()).add(comparable(target))
    if checks.refuses_overlap:
        refuse_repeated_validation(segments)
        for name, set_segments in segments.items():
            refuse_overlap(name, set_segments, trained)
    trained_talks = {talk for text in talks for talk in _talks(text)}

    def count(name: str) -> EvaluationSetStats:
        found = [
            (trained.get(comparable(s.source), set()), map(comparable, s.references))
            for s in segments[name]
        ]
        own_talks = _talks(sets[name]) if trained_talks else set()
        return EvaluationSetStats(
            sentences=len(found),
            references=len(segments[name][0].references),
            sources_in_train=sum(bool(targets) for targets, _ in found),
            pairs_in_train=sum(not targets.isdisjoint(own) for targets, own in found),
            talks_in_train=len(own_talks & trained_talks) if own_talks else None,
            unknown=exported[name].unknown,
        )

    pairs = {name: n for path in subsetting for name, n in SubsetRecord.load(path).pairs.items()}
    pairs |= {name: n for name, n in prepared.pairs.items() if name not in pairs}
    warnings = [warning for name in sets for warning in exported[name].warnings]
    ours = {"pairs": pairs, "vocabulary": prepared.vocabulary}
    ours["sets"] = {name: len(set_segments) for name, set_segments in segments.items()}
    checks.origin.save(output.with_name(TEXT_ORIGIN))
    DataStats(
        key=key,
        pairs=pairs,
        vocabulary=prepared.vocabulary,
        joint_vocabulary=preparation.vocabulary == "joint",
        sets={name: count(name) for name in sets},
        published=[
            PublishedCount(kind=kind, name=name, published=number, ours=ours[kind][name])
            for kind, numbers in published
            for name, number in numbers.items()
            if name in ours[kind]
        ],
        warnings=[*(f"{f.cause}." for f in findings if f.kind == "word_ratio"), *warnings],
    ).save(output)


def _find_in_downloads(checks: DataChecks, sets: dict[str, Bitext]) -> Iterator[Finding]:
    if checks.downloads:
        texts = [
            *(text for text in sets.values() if text not in checks.downloads),
            *checks.downloads,
        ]
        parts = [part for text in texts for part in Inspection.of_each_part(text)]
        yield from (f for part in parts if part.text in checks.downloads for f in part.findings())
        languages = checks.downloads[0].languages
        yield from find_swapped([(part.name, part.profiles) for part in parts], languages)


def _export(segments: list[Segment], settings: Preparation, folder: Path, stem: Path) -> Exported:
    """The set as it is scored, as words and as subwords. A source must fit into a model."""
    words, subwords = Words.of_both_sides(settings), Subwords.of_both_sides(settings, folder)
    columns = zip(*([segment.source, *segment.references] for segment in segments), strict=True)
    exported = Exported({}, [])
    for index, lines in enumerate(columns):
        side, name = min(index, 1), f"ref{index}" if index else "src"
        for segment, line in zip(segments, lines, strict=True):
            if len(line) > MAX_SOURCE_CHARACTERS:
                raise _too_long(segment, f"{len(line):,} characters")
        tokens = list(map(words[side].split, lines))
        pieces = list(map(subwords[side].split, tokens))
        for segment, sentence_pieces in zip(segments, pieces, strict=True):
            if side == 0 and len(sentence_pieces) >= MAX_POSITIONS:
                raise _too_long(segment, f"{len(sentence_pieces):,} subwords")
        write_lines(Path(f"{stem}.{name}"), lines)
        write_lines(Path(f"{stem}.tok.{name}"), map(" ".join, tokens))
        write_lines(Path(f"{stem}.bpe.{name}"), map(" ".join, pieces))
        if index == side and any(pieces):
            share = _unknown_share(pieces, folder / DICTIONARY.format(side=SIDES[side]))
            exported.unknown[("source", "target")[side]] = share
        if index == 1 and not settings.is_raw:
            restored = list(map(words[1].join, tokens))
            exported.warnings.extend(describe_round_trip(stem.name, lines, restored, settings))
    return exported


def _unknown_share(sentences: list[list[str]], dictionary: Path) -> float:
    """Returns the share of the tokens that become <unk>, or are bytes."""
    known = {token for token in read_numbers(dictionary) if not BYTE.fullmatch(token)}
    unknown = sum(token not in known for sentence in sentences for token in sentence)
    return round(unknown / sum(map(len, sentences)), 5)


def _too_long(segment: Segment, length: str) -> UserError:
    return UserError(
        f"{segment.where()}: {length}, and a model reads at most "
        f"{MAX_POSITIONS - 1:,} subwords. Split the line, here and in its references."
    )


def _talks(text: Bitext) -> set[str]:
    tagged = [part for part in text.parts if format_of(part) in ("sgml", "ted", "ted_with_titles")]
    return {talk for part in tagged for talk in talk_ids(part.files[0])}
