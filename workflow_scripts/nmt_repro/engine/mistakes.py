"""Finds training sentences that a model still gets wrong."""

from itertools import islice
from pathlib import Path

from sacrebleu import sentence_chrf

from nmt_repro.engine.translator import Translator, chosen_weights
from nmt_repro.jobs.arguments import Member
from nmt_repro.storage.paper_records import Measurement, Sentence, Sentences
from nmt_repro.text.reading.bitext import Bitext

TRIED, SHOWN = 200, 6
CHARACTERS = range(10, 120)  # of both sides, so that an example fits into a table


def mistakes(
    head: Measurement, members: list[Member], text: Bitext, gpu: bool, output: Path
) -> None:
    """The nearest misses, since a pair that is far off is more often noise in the corpus."""
    [member] = members
    fitting = (r for r in enumerate(text.rows(), 1) if all(len(s) in CHARACTERS for s in r[1]))
    rows = list(islice(fitting, TRIED))
    with Translator.open(member.training, member.search, gpu) as translator:
        weights = chosen_weights(member, "averaged")
        lines = translator.translate([source for _, (source, _) in rows], weights).text
    words = translator.words[1].split
    wrong = [
        Sentence(
            place=f"training pair {number}",
            seed=member.seed,
            source=source,
            reference=reference,
            translations={member.system: line},
        )
        for (number, (source, reference)), line in zip(rows, lines, strict=True)
        if words(line) != words(reference)
    ]
    wrong.sort(key=lambda s: -sentence_chrf(s.translations[member.system], [s.reference]).score)
    counts = {"tried": len(rows), "wrong": len(wrong)}
    Sentences(**dict(head), sentences=wrong[:SHOWN], counts=counts).save(output)
