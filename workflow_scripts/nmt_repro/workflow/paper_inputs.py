"""What the rules of the papers ask of the plan."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.papers import PAPERS, Material
from nmt_repro.errors import UserError, stopping_on_user_error, unknown
from nmt_repro.papers.plan import PaperPlan, Source
from nmt_repro.planning.runs import Run
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.paper_records import PaperRecord
from nmt_repro.storage.receipts import Receipt
from nmt_repro.storage.records import View
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.inputs import produced
from nmt_repro.workflow.lookup import Lookup, Wildcards
from nmt_repro.workflow.staleness import Staleness
from nmt_repro.workflow.unfinished import members_so_far


def paper_targets(paper: str) -> list[str]:
    kinds = [
        (paths.PAPER_TABLE, PAPERS[paper].tables, paths.TABLE_FORMATS),
        (paths.PAPER_FIGURE, PAPERS[paper].figures, paths.FIGURE_FORMATS),
    ]
    files = (paths.PAPER_RECORD, paths.CLAIMS, paths.PAPER_REPORT)
    return [path.format(paper=paper) for path in files] + [
        pattern.format(paper=paper, name=name) + suffix
        for pattern, names, suffixes in kinds
        for name in names
        for suffix in suffixes
    ]


def ratings(wildcards: Wildcards) -> list[str]:
    """The sheets that people have filled in. They are no rule's output, so none deletes them."""
    folder = Path(paths.RATINGS.format(**wildcards))
    return list(map(str, [folder, *sorted(folder.iterdir())])) if folder.is_dir() else []


class PaperInputs:
    def __init__(self, find: Lookup, staleness: Staleness) -> None:
        self.find, self.staleness = find, staleness
        self.plans = {name: PaperPlan(find.plan, name) for name in PAPERS}

    def record(self, wildcards: Wildcards) -> PaperRecord:
        with stopping_on_user_error():
            return self.plans[wildcards.paper].record

    def source(self, wildcards: Wildcards) -> Source:
        with stopping_on_user_error():
            sources = self.plans[wildcards.paper].sources
        if wildcards.record not in sources:
            sys.exit(f"Error: {unknown('record', wildcards.record, sources)}")
        for run in sources[wildcards.record].runs:
            self.find.check(run)
        return sources[wildcards.record]

    # Inputs

    def table_inputs(self, wildcards: Wildcards) -> list[str]:
        return self._inputs(wildcards, _named(PAPERS[wildcards.paper].tables, wildcards.name))

    def figure_inputs(self, wildcards: Wildcards) -> list[str]:
        return self._inputs(wildcards, _named(PAPERS[wildcards.paper].figures, wildcards.name))

    def all_inputs(self, wildcards: Wildcards) -> list[str]:
        return self._inputs(wildcards, list(PAPERS[wildcards.paper].materials))

    def _inputs(self, wildcards: Wildcards, materials: list[Material]) -> list[str]:
        plan = self.plans[wildcards.paper]
        with stopping_on_user_error():
            missing = (plan.missing.get(material.study) for material in materials)
            self.find.report(f"Left out, since {text}" for text in missing if text)
            return [
                paths.PAPER_RECORD.format(**wildcards),
                *plan.paths_of(materials),
                *(ratings(wildcards) if any(m.kind == "sample" for m in materials) else []),
            ]

    def if_changed(self, wildcards: Wildcards) -> list[str]:
        with stopping_on_user_error():
            return self.staleness.if_changed(
                paths.PAPER_SOURCE, wildcards, self.source(wildcards).key
            )

    def members(self, wildcards: Wildcards) -> dict[str, list[str]]:
        source = self.source(wildcards)
        return {
            "statistics": [paths.RUN_STATISTICS.format(**run.names) for run in source.runs],
            "data": [paths.DATA_STATS.format(dataset=source.data.name)],
        }

    def probe_inputs(self, wildcards: Wildcards) -> list[str]:
        return [paths.SELECTION.format(**run.hashes) for run in self.source(wildcards).runs]

    def probe_texts(self, wildcards: Wildcards) -> list[str]:
        source = self.source(wildcards)
        return produced(source.data.train if source.kind == "mistakes" else source.data.valid)

    def translations(self, wildcards: Wildcards) -> list[str]:
        return [
            paths.TRANSLATION.format(**run.names, selection=run.search.selections[0], test_set=name)
            for run in self.source(wildcards).runs
            for name in run.data.settings.test_sets
        ]

    # Arguments

    def probe(self, wildcards: Wildcards) -> dict[str, Any]:
        source = self.source(wildcards)
        split = source.data.train if source.kind == "mistakes" else source.data.valid
        return dict(key=source.key, members=[run.member for run in source.runs], text=split.text)

    def sentences(self, wildcards: Wildcards) -> dict[str, Any]:
        source = self.source(wildcards)
        scoring = source.data.scoring(source.data.settings.test_sets)
        return dict(key=source.key, members=[run.member for run in source.runs], scoring=scoring)

    # A report of what there is so far

    def so_far(self, wildcards: Wildcards) -> dict[str, Any]:
        return self._so_far(self.source(wildcards))

    def _so_far(self, source: Source) -> dict[str, Any]:
        """The arguments of `collect`. The key is not the record's own, so a run redoes it."""
        members = members_so_far(source.runs, [source.data])
        scores = self.staleness.contents.of(members["statistics"])
        return dict(
            key=f"{source.key}-{digest(members, scores)}", outline=source.outline, **members
        )

    def outdated(self, paper: str) -> list[str]:
        """The records that would now say something else than they do."""
        found = []
        for source in self.plans[paper].sources.values():
            stored = View.key_of(Path(source.path))
            if source.kind in ("scores", "counts") and (
                stored != source.key or self._is_redone(source)
            ):
                now = self._so_far(source)
                is_begun = now["data"] or now["statistics"]
                found += [source.name] if is_begun and stored != now["key"] else []
        return found

    def outdated_marks(self, wildcards: Wildcards) -> list[str]:
        with stopping_on_user_error():
            names = self.outdated(wildcards.paper)
        return [paths.SOURCE_SO_FAR.format(**wildcards, record=name) for name in names]

    def redrawing_marks(self) -> Iterable[str]:
        """For `figures`. The stored results stand, unless their config has runs that they lack."""
        for paper in self.plans:
            if self._has_news(paper) or self._has_other_data_alone(paper):
                yield paths.PAPER_SO_FAR.format(paper=paper)
            elif Path(paths.PAPER_RECORD.format(paper=paper)).exists():
                yield paths.PAPER_REDRAWN.format(paper=paper)

    def _has_other_data_alone(self, paper: str) -> bool:
        """As in a fresh clone, whose published studies stand beside the claims."""
        if _has_results(paper) or not self.plans[paper].also:
            return False
        try:
            return bool(self.plans[paper].record)
        except UserError:
            return False

    def _has_news(self, paper: str) -> bool:
        plan, stored = self.plans[paper], Path(paths.PAPER_RECORD.format(paper=paper))
        runs = (run for study in plan.paper.studies for run in self._runs_of(study))
        if not any(Path(paths.RUN_STATISTICS.format(**run.names)).exists() for run in runs):
            return False
        try:
            if (
                stored.exists()
                and _has_results(paper)
                and PaperRecord.load(stored).keys != plan.record.keys
            ):
                self.find.report([f"The results of {paper} are of another config, and stay so."])
                return False
            return bool(self.outdated(paper))
        except UserError:
            return False  # `figures` works without the corpora

    def _runs_of(self, study: str) -> Iterable[Run]:
        return self.find.plan.runs(study) if study in self.find.plan.config.studies else ()

    def _is_redone(self, source: Source) -> bool:
        """Whether a run of a whole record has other scores by now, or is being trained again."""
        scores = self.staleness.contents.of(run.statistics for run in source.runs)
        receipt = Receipt.of(source.path)
        is_begun = any(ModelState(run.training.fingerprint).begun for run in source.runs)
        return is_begun or (receipt is not None and not receipt.holds(scores, {}))


def _has_results(paper: str) -> bool:
    """Whether its folder has a record of any experiment of its own."""
    records = Path().glob(paths.PAPER_SOURCE.format(paper=paper, record="*"))
    return not all(path.name.startswith("also-") for path in records)


def _named(artefacts: dict[str, list[Material]], name: str) -> list[Material]:
    if name not in artefacts:
        sys.exit(f"Error: in this paper, {unknown('table or figure', name, artefacts)}")
    return artefacts[name]
