"""Chooses test sentences with two systems' translations, as examples or for people to rate."""

import random
from pathlib import Path

from sacrebleu import sentence_chrf

from nmt_repro.jobs.arguments import Member, Scoring
from nmt_repro.storage.paper_records import Measurement, Sentence, Sentences
from nmt_repro.text.reading.lines import read_lines

SAMPLE, SAMPLE_SEED = 50, 1
BETTER, WORSE = 4, 2
CHARACTERS = range(25, 200)  # of a reference that is worth showing and fits into a table


def sample(head: Measurement, members: list[Member], scoring: Scoring, output: Path) -> None:
    """The sentences take the seeds in turn, so that the ratings cover the noise of training too."""
    seeds = list(dict.fromkeys(member.seed for member in members))
    by_seed = [_sentences([m for m in members if m.seed == seed], scoring) for seed in seeds]
    indices = [index for index, sentence in enumerate(by_seed[0]) if sentence.source.strip()]
    drawn = random.Random(SAMPLE_SEED).sample(indices, min(SAMPLE, len(indices)))
    chosen = [by_seed[number % len(seeds)][index] for number, index in enumerate(drawn)]
    Sentences(**dict(head), sentences=chosen, counts={"sentences": len(indices)}).save(output)


def examples(head: Measurement, members: list[Member], scoring: Scoring, output: Path) -> None:
    """Chooses the sentences on which the second system gains most chrF, and loses most."""

    def gain(sentence: Sentence) -> float:
        lines = sentence.translations.values()
        before, after = (sentence_chrf(line, [sentence.reference]).score for line in lines)
        return after - before

    gains = [(gain(sentence), sentence) for sentence in _sentences(members, scoring)]
    ranked = sorted((g for g in gains if len(g[1].reference) in CHARACTERS), key=lambda g: -g[0])
    chosen = [sentence for gained, sentence in ranked[:BETTER] if gained > 0]
    chosen += [sentence for gained, sentence in ranked[-WORSE:] if gained < 0]
    counts = {
        "sentences": len(gains),
        "better": sum(gained > 0 for gained, _ in gains),
        "worse": sum(gained < 0 for gained, _ in gains),
    }
    Sentences(**dict(head), sentences=chosen, counts=counts).save(output)


def _sentences(members: list[Member], scoring: Scoring) -> list[Sentence]:
    found = []
    for name, text in scoring.sets.items():
        files = [
            m.folder / "translations" / m.search.selections[0] / f"{name}.txt" for m in members
        ]
        rows = zip(*text.columns()[:2], *map(read_lines, files), strict=True)
        found += [
            Sentence(
                place=f"{name}, line {number}",
                seed=members[0].seed,
                source=source,
                reference=reference,
                translations={m.system: line for m, line in zip(members, lines, strict=True)},
            )
            for number, (source, reference, *lines) in enumerate(rows, 1)
        ]
    return found
