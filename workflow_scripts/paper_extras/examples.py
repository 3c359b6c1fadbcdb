"""Tables of sentences with their differences marked, such as FUNMT's Tables 1 and 8."""

import re
from difflib import SequenceMatcher

import pandas as pd

from nmt_repro.config.papers import Exhibit
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.sections import Cell, Section, Span, cell_text
from nmt_repro.storage.paper_records import PaperStudy, Sentences

# Chinese and Japanese are compared by character, and other scripts by word.
_UNIT = re.compile(r"[^\W\u2e80-\u9fff\uf900-\uffef]+\s*|\S\s*")


def marked(line: str, other: str) -> list[Span]:
    """Returns `line`, with the stretches marked that `other` lacks."""
    units, others = _UNIT.findall(line), _UNIT.findall(other)
    a, b = ([unit.strip().lower() for unit in side] for side in (units, others))
    spans = []
    for change, start, end, _, _ in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        text = "".join(units[start:end])
        spans += [Span(text.rstrip(), change != "equal"), Span(text[len(text.rstrip()) :], False)]
    return [span for span in spans if span.text]


def _sentences(paper: PaperResults, exhibit: Exhibit) -> tuple[PaperStudy, Sentences | None]:
    study, kind = paper.studies[exhibit.needs[0].study], exhibit.needs[0].kind
    return study, study.measurement(Sentences, kind, study.planned.outline.seeds[0])


def mistakes(paper: PaperResults, exhibit: Exhibit) -> Table:
    study, record = _sentences(paper, exhibit)
    caption = "Candidates for a person to choose from. Differences from the reference are marked."
    if record:
        caption += (
            f" Of {record.counts['tried']} training sentences, the averaged model translates "
            f"{record.counts['wrong']} otherwise than their reference. These come nearest to it."
        )
    return _table(study, record, caption)


def translations(paper: PaperResults, exhibit: Exhibit) -> Table:
    study, record = _sentences(paper, exhibit)
    caption = "Candidates for a person to choose from. Differences between the systems are marked."
    if record:
        counts = record.counts
        caption += (
            f" Of {counts['sentences']:,} test sentences, the second system has the higher chrF in "
            f"{counts['better']:,} and the lower in {counts['worse']:,}. Its largest gains come "
            "first, and its largest losses last. Chosen examples are no evidence."
        )
    return _table(study, record, caption)


def _table(study: PaperStudy, record: Sentences | None, caption: str) -> Table:
    label = study.label(record) if record else study.label()
    rows: list[list[Cell]] = []
    data, rules = [], []
    for sentence in record.sentences if record else ():
        lines = list(sentence.translations.values())
        reference = marked(sentence.reference, lines[0]) if len(lines) == 1 else sentence.reference
        others = lines[::-1] if lines[1:] else [sentence.reference]
        shown: dict[str, Cell] = {"Source": sentence.source, "Reference": reference}
        shown |= dict(zip(sentence.translations, map(marked, lines, others), strict=True))
        rules.append(len(rows))
        rows += [[study.outline.label(name), cell] for name, cell in shown.items()]
        data += [
            (label, sentence.place, sentence.seed, n, cell_text(c, marked="[[{}]]"))
            for n, c in shown.items()
        ]
    if not rows:
        rows = [["All", "none found" if record else study.absence()]]
    part = Section(label, ["", "Text"], rows, 2, rules=rules[1:], wraps=True)
    frame = pd.DataFrame(data, columns=["dataset", "place", "seed", "line", "text"])
    return Table("", caption, [part], frame)
