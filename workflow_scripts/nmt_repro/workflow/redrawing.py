"""What `figures` draws again from the stored records, and what a report after a failure has."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.loading import built_in_config
from nmt_repro.config.schema import Config
from nmt_repro.errors import UserError
from nmt_repro.planning.papers import is_built_in, paper_record
from nmt_repro.storage.paper_records import PaperRecord
from nmt_repro.storage.records import Record, View
from nmt_repro.storage.states import record_of_study
from nmt_repro.storage.study_records import StudyOutline, StudyRecord
from nmt_repro.workflow.lookup import Wildcards
from nmt_repro.workflow.paper_inputs import PaperInputs
from nmt_repro.workflow.unfinished import study_so_far


class Redrawing:
    """No record is an input of these jobs, or Snakemake would look behind it, and train."""

    def __init__(self, papers: PaperInputs) -> None:
        self.papers, self.plan = papers, papers.plan

    def collections(self, wildcards: Wildcards) -> list[str]:
        """Returns the marks of the studies whose finished runs are gathered first."""
        return [paths.COLLECTED_SO_FAR.format(study=study) for study in self._studies(wildcards)]

    def rescoring(self, wildcards: Wildcards) -> dict[str, Any]:
        records = self._records(wildcards)
        papers = [path for path in records if path.name == Path(paths.PAPER_RECORD).name]
        if "place" in wildcards.keys():  # noqa: SIM118
            described = [self.papers.record(path.parent.name) for path in papers]
        else:
            described = self._described
        studies = [path for path in records if path not in papers]
        return {"studies": studies, "papers": described, "stored_papers": papers}

    def drawing(self, wildcards: Wildcards) -> dict[str, Any]:
        """Only the labels that the user's config changes replace those in the records."""
        ours, built_in = _labels(self.plan.config), _labels(built_in_config())
        return {
            "records": self._records(wildcards),
            "labels": {name: text for name, text in ours.items() if text != built_in.get(name)},
            "with_index": "place" not in wildcards.keys(),  # noqa: SIM118
        }

    def _records(self, wildcards: Wildcards) -> list[Path]:
        found = [Path(paths.STUDY_RECORD.format(study=s)) for s in self._studies(wildcards)]
        if "place" in wildcards.keys():  # noqa: SIM118
            return list(dict.fromkeys([*found, Path(self.papers.record_file(wildcards))]))
        found += [Path(paths.PAPER_RECORD.format(paper=each.name)) for each in self._described]
        for pattern in (paths.STUDY_RECORD, paths.PUBLISHED_RECORD, paths.PAPER_RECORD):
            found += Path().glob(pattern.format(study="*", paper="*"))
        return sorted(set(found))

    def _studies(self, wildcards: Wildcards) -> list[str]:
        if "place" not in wildcards.keys():  # noqa: SIM118
            return self._grown
        schedule = self.papers.schedule(wildcards.place)
        if not schedule.is_paper:
            return [schedule.target]
        runs = {study: self.plan.trainings(study) for study in schedule.studies}
        return [s for s in runs if any(r.model and r.model.folder.exists() for r in runs[s])]

    @cached_property
    def _papers(self) -> list[str]:
        """A paper that was stored under the user's settings keeps them, unless those are given."""
        names = []
        for name in self.plan.config.papers:
            path = Path(paths.PAPER_RECORD.format(paper=name))
            is_stored = path.exists() and Record.load(path, head_only=True).format_version > 1
            is_own = is_stored and not PaperRecord.load(path).is_built_in
            names += [] if is_own and is_built_in(self.plan.config, name) else [name]
        return names

    @cached_property
    def _grown(self) -> list[str]:
        """Those papers' studies that have all the scored runs of their record, and more.

        The record of a rehearsal gives way to any real run.
        """
        config, grown = self.plan.config, []
        studies = {study: None for name in self._papers for study in config.papers[name].studies}
        for study in (name for name in studies if name in config.studies):
            if not any(Path(run.statistics).exists() for run in self.plan.first_runs(study)):
                continue
            with suppress(UserError):  # `figures` works without the corpora.
                files = study_so_far(self.plan, study)["statistics"]
                path, stored = Path(paths.STUDY_RECORD.format(study=study)), set[str]()
                if path.exists():
                    record, planned = StudyRecord.load(path), self.plan.outline(study)
                    is_rehearsal = _is_generated(record) and not _is_generated(planned)
                    stored = set() if is_rehearsal else {each.key for each in record.statistics}
                if {View.key_of(Path(file)) for file in files} > stored:
                    grown.append(study)
        return grown

    @cached_property
    def _described(self) -> list[PaperRecord]:
        records = []
        for name in self._papers:
            paper, path = self.plan.config.papers[name], Path(paths.PAPER_RECORD.format(paper=name))
            studies = [*paper.studies, *paper.also]
            if path.exists() or any(s in self._grown or record_of_study(s) for s in studies):
                with suppress(UserError):
                    records.append(paper_record(self.papers.schedule(f"papers/{name}")))
        return records


def _is_generated(study: StudyOutline) -> bool:
    return all(dataset.generated for dataset in study.datasets.values())


def _labels(config: Config) -> dict[str, str]:
    systems = {name: system.label for name, system in config.systems.items()}
    return systems | {f"datasets/{name}": each.label for name, each in config.datasets.items()}
