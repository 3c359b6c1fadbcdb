"""A blinded sheet on which people count faults, as for FUNMT's Table 5, and its tally."""

import csv
import io
import random
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from nmt_repro.config.papers import Exhibit
from nmt_repro.errors import UserError
from nmt_repro.paths import RATINGS
from nmt_repro.reporting.beside import BESIDE, Cells, Key, Ours
from nmt_repro.reporting.formats import Table, save_csv
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.sections import Section
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.paper_records import PaperStudy, Sentences

FAULTS = ("mistranslated", "missed")
COLUMNS = [f"{side} {fault}" for side in "AB" for fault in FAULTS]
MAX_BYTES = 10_000_000
Filled = dict[str, list[int]]  # by a sentence's id, in the order of COLUMNS


class Ratings:
    """`counts` has each sentence's mean over the whole sheets, by system and kind of fault."""

    def __init__(self, study: PaperStudy) -> None:
        self.record = study.measurement(Sentences, "sample")
        self.sentences = self.record.sentences if self.record else []
        self.folder = study.paper_folder / RATINGS
        # Named after its sentences, so that ratings are never taken for those of other models.
        self.name = f"sheet-{digest(self.sentences)[:6]}"
        self.ids = [f"{self.name}-{number}" for number in range(1, len(self.sentences) + 1)]
        rng = random.Random(self.name)
        self.orders = [rng.sample(list(sentence.translations), 2) for sentence in self.sentences]
        self.notes: list[str] = []
        self.sheets = list(self._whole_sheets()) if self.sentences else []
        self.counts: dict[tuple[str, str], list[float]] = {}
        for name, order in zip(self.ids, self.orders, strict=True) if self.sheets else ():
            keys = [(system, fault) for system in order for fault in FAULTS]
            for column, key in enumerate(keys):
                mean = statistics.fmean(sheet[name][column] for sheet in self.sheets)
                self.counts.setdefault(key, []).append(mean)
        self._write_sheet()

    @property
    def path(self) -> Path:
        return self.folder / f"{self.name}.csv"

    def _write_sheet(self) -> None:
        """It never replaces an existing one, which someone may have filled in."""
        if self.sentences and not self.path.exists():
            rows = [
                [
                    name,
                    sentence.source,
                    sentence.reference,
                    *map(sentence.translations.get, order),
                    *[""] * 4,
                ]
                for name, sentence, order in zip(self.ids, self.sentences, self.orders, strict=True)
            ]
            self.folder.mkdir(parents=True, exist_ok=True)
            sheet = pd.DataFrame(rows, columns=["id", "source", "reference", "A", "B", *COLUMNS])
            save_csv(sheet, self.path, encoding="utf-8-sig")  # without a BOM, Excel garbles it

    def _whole_sheets(self) -> Iterator[Filled]:
        for path in sorted(self.folder.glob("[!.~]*")):  # those are spreadsheets' lock files
            if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
                self.notes.append(f"{path.name} is not counted: save it as CSV.")
                continue
            filled = _read(path)
            lacking = [name for name in self.ids if name not in filled]
            if not lacking:
                yield filled
            elif len(lacking) < len(self.ids):
                self.notes.append(
                    f"{path.name} is not counted yet: {len(lacking)} of its rows lack a number, "
                    f"first {lacking[0]}. Write 0 for no fault."
                )
            elif filled:
                self.notes.append(f"{path.name} is not counted: it rates other translations.")
            elif not re.fullmatch(r"sheet-\w{6}\.csv", path.name):  # a blank one of ours
                self.notes.append(f"{path.name} is not counted: no row has all four numbers.")


def gaps(study: PaperStudy, fault: str, system: str, against: str) -> dict[int, float]:
    """Returns by seed the faults that a system has in a sentence, minus those of the other.

    Each seed has sentences of its own, so the spread over the seeds holds their noise too.
    """
    ratings, by_seed = Ratings(study), defaultdict(list)
    if ratings.counts:
        counts = ratings.counts[system, fault], ratings.counts[against, fault]
        for sentence, ours, theirs in zip(ratings.sentences, *counts, strict=True):
            by_seed[sentence.seed].append(ours - theirs)
    return {seed: statistics.fmean(values) for seed, values in by_seed.items()}


def table(paper: PaperResults, exhibit: Exhibit) -> Table:
    [need], cells = exhibit.needs, Cells(paper)
    ratings = Ratings(study := paper.studies[need.study])
    sources, absence = list(filter(None, [ratings.record])), "waiting" * bool(ratings.sentences)
    rows = [[study.outline.label(system)] for system in need.systems]
    for row, system in zip(rows, need.systems, strict=True):
        for fault in FAULTS:
            total = Ours({0: sum(ratings.counts[system, fault])} if ratings.counts else {})
            key = Key(system, quantity=fault)
            row += cells.beside(study, key, total, ".1f", *sources, absence=absence)
            cells.rows[-1]["seeds"] = len({sentence.seed for sentence in ratings.sentences})
    caption = f"Source words in {len(ratings.sentences) or 50} sampled test sentences"
    if ratings.sheets:
        caption += (
            f", as people counted them on blinded sheets (the mean of {len(ratings.sheets)})."
        )
    elif ratings.sentences:
        caption += f". This table is waiting for people to fill in {ratings.path}."
    else:
        caption += ". The sheet for people to fill in is written once the models have run."
    groups = [("", 1), ("Mistranslated", 3), ("Missed", 3)]
    part = Section(study.label(*sources), ["System", *BESIDE * 2], rows, 1, groups)
    return Table("", " ".join([caption, *ratings.notes]), [part], cells.data)


def _read(path: Path) -> Filled:
    """The rows that have all their numbers. These and the ids are ASCII, in any code page."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path}: a sheet may have at most {MAX_BYTES:,} bytes.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise UserError(f"{path}, line 1: this is UTF-16 or not text. Save it as CSV in UTF-8.")
    filled: Filled = {}
    for line, (name, *cells) in _rows(path, text):
        for column, cell in zip(COLUMNS, cells, strict=True):
            if cell and not re.fullmatch(r"[0-9]{1,3}([.,]0{1,2})?", cell):
                raise UserError(f"{path}, line {line}: '{cell}' under {column} is not a count.")
        if name.lower() in filled:
            raise UserError(f"{path}, line {line}: {name} is there twice.")
        if name and all(cells):
            filled[name.lower()] = [int(re.split("[.,]", cell)[0]) for cell in cells]
    return filled


def _rows(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """Below the header, under whichever separator gives one: the id, and the cells of COLUMNS."""
    wanted = [name.lower() for name in ("id", *COLUMNS)]
    for separator in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=separator)
        headers = ([" ".join(cell.lower().split()) for cell in row] for row in reader)
        try:
            if not (header := next((row for row in headers if set(wanted) <= set(row)), None)):
                continue
            if any(header.count(name) > 1 for name in wanted):
                raise UserError(f"{path}, line {reader.line_num}: a heading is there twice.")
            for row in reader:
                if any(map(str.strip, row[len(header) :])):
                    raise UserError(f"{path}, line {reader.line_num}: more cells than headings.")
                cells = dict(zip(header, row, strict=False))
                yield reader.line_num, [cells.get(name, "").strip() for name in wanted]
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}.") from None
        return
    raise UserError(f"{path}: no row has the headings id, {', '.join(COLUMNS)}.")
