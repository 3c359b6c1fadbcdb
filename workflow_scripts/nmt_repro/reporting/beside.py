"""A paper's table: our numbers beside the published ones, and never in one column with them."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any, NamedTuple

import pandas as pd

from nmt_repro.config.claims import AVERAGE
from nmt_repro.config.corpora import COMET
from nmt_repro.config.papers import SPEEDS, Exhibit, Printed, TablePart
from nmt_repro.errors import UserError, unknown
from nmt_repro.jobs.extras import extra
from nmt_repro.labels import METRICS, MISSING, SELECTIONS, interval, number, set_label
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.sections import Section
from nmt_repro.storage.paper_records import Measurement, PaperStudy, Speeds

BESIDE = ["Ours", "Paper", "Δ"]
QUANTITIES = {  # Each has its heading and its format.
    "each_seed": ("Each seed", ".2f"),
    "gain": ("From the baseline", "+.2f"),
    "parameters": ("Parameters", ",.0f"),
    "seconds": ("Seconds of training", ",.0f"),
    "relative_time": ("Relative time", ".2f"),
    "training_speed": ("Training speed, %", "+.1f"),
    "decoding_speed": ("Decoding speed, %", "+.1f"),
}


class Key(NamedTuple):
    system: str = ""
    selection: str = ""
    test_set: str = ""
    quantity: str = "score"  # in the dataset's first metric


class Ours(NamedTuple):
    """One number of ours, by the seeds that have it."""

    by_seed: dict[Any, float]
    planned: int = 1
    mark: str = ""


class Cells:
    """Makes the cells of a table, and keeps a row of its CSV for each number."""

    def __init__(self, paper: PaperResults) -> None:
        self.paper, self.rows = paper, list[dict[str, Any]]()

    @property
    def data(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def printed(self, study: PaperStudy, key: Key) -> Printed | None:
        printed = self.paper.paper.printed(study.outline.name)
        if key.quantity != "relative_time":
            return printed.get(key)
        systems = key.system, study.outline.baseline
        own, other = (printed.get(Key(system, quantity="seconds")) for system in systems)
        return own and other and Printed(own.value / other.value)

    def beside(
        self,
        study: PaperStudy,
        key: Key,
        ours: Ours,
        form: str,
        *sources: Measurement,
        absence: str = "",
    ) -> list[str]:
        """Returns the cells of BESIDE. `sources` are the measurements that ours is from, if any."""
        values, reductions = list(ours.by_seed.values()), study.reductions(*sources)
        mean, sd = fmean(values) if values else None, stdev(values) if values[1:] else None
        theirs = None if reductions else self.printed(study, key)
        difference = None if theirs is None or mean is None else mean - theirs.value
        absence, outline = absence or study.absence(key.system), study.outline
        state = _state(len(values), ours.planned, absence)
        is_scored = key.test_set and key.system and state != "quoted"
        self.rows.append(
            {
                "study": outline.name,
                **key._asdict(),
                "selection": key.selection
                or ("".join(outline.selections[:1]) if is_scored else ""),
                "quantity": _metric(study, key.quantity),
                "dataset": study.dataset,
                "recipe": "" if state == "quoted" else outline.recipe,
                "ours": mean,
                "sd": sd,
                "seeds": len(values),
                "mark": ours.mark,
                "state": state,
                "other_data": "; ".join(reductions),
                "published": theirs and theirs.value,
                "published_sd": theirs and theirs.sd,
                "published_mark": theirs and theirs.mark,
                "difference": difference,
            }
        )
        shown = MISSING if state == "quoted" else absence
        if mean is not None:
            shown = _spread(mean, sd, form) + ours.mark + (f" ({state})" * (state != "done"))
        return [
            shown,
            _spread(theirs.value, theirs.sd, form) + theirs.mark if theirs else MISSING,
            number(difference, "+" + form.lstrip("+")),
        ]


def _metric(study: PaperStudy, quantity: str) -> str:
    return study.outline.datasets[study.dataset].metrics[0] if quantity == "score" else quantity


def _state(seeds: int, planned: int, absence: str) -> str:
    if not seeds:
        return absence
    if seeds >= planned:
        return "done" if seeds == planned else f"{seeds} seeds"
    return f"{seeds} of {planned} seeds{', failed' if absence == 'failed' else ''}"


def _spread(mean: float, sd: float | None, form: str) -> str:
    return number(mean, form) + ("" if sd is None else f" ± {number(sd, form.lstrip('+'))}")


class _Part:
    """The sections of one of a table's `parts`."""

    def __init__(self, cells: Cells, part: TablePart) -> None:
        self.cells, self.part, self.study = cells, part, cells.paper.studies[part.study]
        self.results, self.outline = cells.paper.results(self.study), self.study.outline
        summary = self.outline.datasets[self.study.dataset]
        others = [metric for metric in summary.metrics[1:] if metric not in ("chrf", COMET)]
        self.quantities: list[str] = [*(part.quantities or ())] or ["score", *others]
        self.test_sets = [part.test_set] if part.test_set else summary.test_sets
        self.printed = cells.paper.paper.printed(part.study)
        is_timed = not set(self.quantities).isdisjoint(SPEEDS)
        self.timings = list(self.study.by_seed(Speeds, "speed").values()) if is_timed else []

    def sections(self) -> Iterator[Section]:
        systems, selection, study = self.outline.systems, self.part.selection, self.study
        if set(self.quantities) <= QUANTITIES.keys():  # None of them is of a test set.
            has_baseline = not set(self.quantities) <= {"training_speed", "decoding_speed"}
            systems = [s for s in systems if has_baseline or s != self.outline.baseline]
            label = study.label(*self.timings) if not has_baseline else study.label()
            yield self._by_system(f"{label}, cost", systems, "")
            return
        label = study.label() + (f", {SELECTIONS[selection]}" if selection else "")
        if self.part.rows == "systems":
            for name in self.test_sets:
                yield self._by_system(f"{label}, on {set_label(name)}", systems, name)
            return
        rows = [
            [name, *(c for s in systems for c in self._cells(Key(s, selection, name)))]
            for name in [*self.test_sets, AVERAGE]
        ]
        groups = [("", 1), *((self.outline.label(system), 3) for system in systems)]
        heading = f"{label}, {METRICS[_metric(study, 'score')]}"
        yield Section(heading, ["Set", *BESIDE * len(systems)], rows, 1, groups, [len(rows) - 1])

    def _by_system(self, heading: str, systems: list[str], test_set: str) -> Section:
        """A system that the paper quotes from elsewhere has its own row, without our number."""
        keys = {q: Key("", self.part.selection, test_set, q) for q in self.quantities}
        printed = [k for k in self.printed if Key("", *k[1:]) in keys.values()]
        quoted = [k[0] for k in printed if k[0] not in self.outline.systems]
        quoted = [] if self.study.reductions(*self.timings) else list(dict.fromkeys(quoted))
        headers = {}
        for quantity, key in keys.items():
            is_printed = any(
                self.cells.printed(self.study, key._replace(system=s)) for s in systems
            )
            headers[quantity] = BESIDE if is_printed else BESIDE[:1]
        headers |= {"gain": ["Δ", "Interval"]} if "gain" in headers else {}
        rows = [
            [self.outline.label(system)]
            + [
                cell
                for quantity, key in keys.items()
                for cell in self._cells(key._replace(system=system))[: len(headers[quantity])]
            ]
            for system in [*systems, *quoted]
        ]
        titles = (METRICS.get(_metric(self.study, q)) or QUANTITIES[q][0] for q in headers)
        groups = [("", 1), *zip(titles, map(len, headers.values()), strict=True)]
        header = ["System", *(name for names in headers.values() for name in names)]
        return Section(heading, header, rows, 1, groups, [len(systems)] * bool(quoted))

    def _cells(self, key: Key) -> list[str]:
        study, form = self.study, QUANTITIES.get(key.quantity, ("", ".2f"))[1]
        sources = self.timings if key.quantity in SPEEDS else []
        if key.system not in self.outline.systems:
            if key not in self.printed:
                return [MISSING] * 3
            return self.cells.beside(study, key, Ours({}), form, *sources, absence="quoted")
        if key.quantity == "each_seed":
            scores = self._scores(key._replace(quantity="score")).values()
            return [", ".join(format(score, form) for score in scores) or MISSING]
        if key.quantity == "gain":
            return self._gain(key._replace(quantity="score"))
        absence = "not run" if key.quantity in SPEEDS else ""  # A timing needs no corpus.
        return self.cells.beside(study, key, self._ours(key), form, *sources, absence=absence)

    def _ours(self, key: Key) -> Ours:
        study, planned = self.study, len(self.outline.seeds) or 1
        runs = study.record.trained(study.dataset, key.system) if study.record else []
        if key.quantity == "parameters":
            return Ours({run.seed: run.parameters for run in runs[:1]})
        if key.quantity == "seconds":
            return Ours({run.seed: run.own_seconds * run.processes for run in runs}, planned)
        if key.quantity in SPEEDS:
            kind = "decode" if key.quantity == "decoding_speed" else "train"
            changes = study.speed_changes(kind, key.system, self.outline.baseline)
            if key.quantity == "relative_time":
                changes = {seed: 1 / (1 + change / 100) for seed, change in changes.items()}
            return Ours(changes, planned)
        scores, mark = self._scores(key), ""
        if self.results and key.quantity == "score" and len(scores) >= planned:
            names = study.dataset, key.system, key.test_set, _metric(study, "score")
            mark = self.results.mark(*names, key.selection)
        return Ours(scores, planned if runs or not scores else len(scores), mark)

    def _scores(self, key: Key) -> dict[Any, float]:
        if not self.results:
            return {}
        dataset, metric = self.study.dataset, _metric(self.study, key.quantity)
        rows = self.results.headline(self.results.scores, dataset, metric, key.selection)
        names = (
            self.outline.datasets[dataset].test_sets if key.test_set == AVERAGE else [key.test_set]
        )
        rows = rows[(rows.system == key.system) & rows.test_set.isin(names)]
        return rows.groupby(rows.seed.fillna(-1), sort=False).score.mean().to_dict()

    def _gain(self, key: Key) -> list[str]:
        """The interval is that of the study's own effect. An average of several sets has none."""
        ours, theirs = (
            self._scores(key._replace(system=s)) for s in (key.system, self.outline.baseline)
        )
        gains = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
        gain, low, high = fmean(gains) if gains else None, None, None
        if key.system == self.outline.baseline:
            gain = None
        elif self.results:
            first, *others = self.outline.datasets[self.study.dataset].test_sets
            name = first if key.test_set == AVERAGE and not others else key.test_set
            rows = self.results.headline(
                self.results.effects, self.study.dataset, "", key.selection
            )
            for row in rows[(rows.system == key.system) & (rows.test_set == name)].itertuples():
                gain, low, high = row.effect, row.ci_low, row.ci_high
        if self.cells.rows:
            self.cells.rows[-1] |= {"gain": gain, "ci_low": low, "ci_high": high}
        return [number(gain, "+.2f"), interval(low, high)]

    def captions(self) -> Iterator[str]:
        outline = self.outline
        if not set(self.quantities) <= QUANTITIES.keys():
            if outline.selections and not self.part.selection:
                yield f"Each model is its {SELECTIONS[outline.selections[0]]}."
            yield outline.noted.strip()
            yield self.study.record.compute_note.strip() if self.study.record else ""
        if devices := sorted({timing.device for timing in self.timings}):
            untrained = "untrained " * all(timing.is_untrained for timing in self.timings)
            yield (
                f"The {untrained}models were timed in turns on {' and '.join(devices)}, "
                f"and set against {outline.label(outline.baseline)}."
            )


def _beside(paper: PaperResults, exhibit: Exhibit) -> Table:
    cells = Cells(paper)
    parts = [_Part(cells, part) for part in exhibit.parts]
    sections = [section for part in parts for section in part.sections()]
    sentences = [sentence for part in parts for sentence in part.captions()]
    sentences.append("Ours is the mean ± sample SD over seeds.")
    if any("Paper" in section.header for section in sections):
        sentences.append("Beside the paper's number, Δ is ours minus the paper's.")
    if any(row["other_data"] for row in cells.rows):
        sentences.append("Results on other data or smaller models are not set against the paper's.")
    if any(row["mark"] or row["published_mark"] for row in cells.rows):
        sentences.append(
            "* and † mark p < 0.05 and p < 0.01 against the baseline. Ours are of a two-sided "
            "paired bootstrap, in every seed."
        )
    return Table("", " ".join(dict.fromkeys(filter(None, sentences))), sections, cells.data)


def paper_table(paper: PaperResults, name: str) -> Table:
    if not (exhibit := paper.paper.tables.get(name)):
        raise UserError(f"in this paper, {unknown('table', name, paper.paper.tables)}")
    table = (extra(exhibit.code) if exhibit.code else _beside)(paper, exhibit)
    title = exhibit.title + " (rehearsal)" * paper.is_rehearsal
    return replace(table, title=title, caption=f"{exhibit.caption} {table.caption}".strip())
