"""What the rules of claims, measurements and papers ask of the plan."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.papers import TARGET_SUFFIX, Exhibit, Need
from nmt_repro.errors import stopping_on_user_error, unknown
from nmt_repro.jobs.arguments import Timed
from nmt_repro.jobs.extras import extra_file
from nmt_repro.planning.costs import Cost
from nmt_repro.planning.departures import departures_of
from nmt_repro.planning.measurements import Measuring, all_needs, planned_measurements
from nmt_repro.planning.papers import paper_record
from nmt_repro.planning.schedule import Schedule
from nmt_repro.storage.paper_records import Measurement, PaperRecord
from nmt_repro.storage.records import Record, View
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.workflow.inputs import Inputs, exhibit_files, produced
from nmt_repro.workflow.lookup import Lookup, Wildcards


def keep_records_of_format_1() -> None:
    """Copies the papers' records of format 1, before Snakemake deletes them as outputs.

    The job that upgrades their folders needs them.
    """
    for path in Path().glob(paths.PAPER_RECORD.format(paper="*")):
        if View.key_of(path) is not None and Record.load(path, head_only=True).format_version == 1:
            (path.parent / paths.FIRST_PAPER_RECORD).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, path.parent / paths.FIRST_PAPER_RECORD)


class PaperInputs:
    """A place is the folder of a study, a published study or a paper, such as studies/demo."""

    def __init__(self, find: Lookup) -> None:
        self.find, self.plan, self.studies = find, find.plan, Inputs(find)
        self._records: dict[str, PaperRecord] = {}
        self._measurements: dict[str, dict[str, Measuring]] = {}

    def schedule(self, place: str) -> Schedule:
        kind, _, name = place.partition("/")
        known = self.plan.config.papers if kind == "papers" else self.plan.config.studies
        if name not in known:
            sys.exit(f"Error: {unknown('paper' if kind == 'papers' else 'study', name, known)}")
        return self.plan.schedule(name + TARGET_SUFFIX * (kind == "papers"))

    def record(self, paper: str) -> PaperRecord:
        if paper not in self._records:
            with stopping_on_user_error():
                self._records[paper] = paper_record(self.schedule(f"papers/{paper}"))
        return self._records[paper]

    def record_file(self, wildcards: Wildcards) -> str:
        is_paper = wildcards.place.startswith("papers/")
        name = Path(paths.PAPER_RECORD if is_paper else paths.STUDY_RECORD).name
        return f"{paths.PLACE.format(**wildcards)}/{name}"

    def targets(self, target: str) -> list[str]:
        """Returns all files of a study or a paper, or those of the round that prepares it."""
        if target not in self.plan.config.paper_targets:
            return self.studies.study_targets(target)
        with stopping_on_user_error():
            schedule = self.plan.schedule(target)
            studies = [s for s in schedule.needed_studies if self.plan.is_preparing(s)]
            studies += filter(self._is_collected, schedule.studies)
        paper, place = schedule.paper, schedule.folder.removeprefix("results/")
        files = (Path(paths.PAPER_RECORD).name, paths.CLAIMS, Path(paths.REPORT).name)
        return [
            *(file for study in studies for file in self.studies.study_targets(study)),
            *(f"{schedule.folder}/{file}" for file in files),
            *exhibit_files(place, paper.tables, ["claims", *paper.figures]),
        ]

    def _is_collected(self, study: str) -> bool:
        """A record that exists is kept up to date, so that no verdict is of earlier settings."""
        if self.plan.is_preparing(study):
            return False
        has_members = self.plan.runs(study) or any(self.plan.externals(study))
        return bool(has_members) or Path(paths.STUDY_RECORD.format(study=study)).exists()

    # Inputs

    def claims(self, wildcards: Wildcards) -> list[str]:
        """Returns what the verdicts of a place follow from."""
        if wildcards.place.startswith("published/"):
            return []
        schedule = self.schedule(wildcards.place)
        scores = [Need(study=study) for study in schedule.paper.studies]
        return self._files(schedule, [*scores, *all_needs(schedule, with_exhibits=False)])

    def exhibit(self, kind: str, wildcards: Wildcards) -> list[str]:
        """Returns what a table or a figure is made from. `kind` is tables or figures."""
        styles = list(map(str, Path().glob("matplotlibrc"))) if kind == "figures" else []
        if (kind, wildcards.name) == ("figures", "claims"):
            return [f"{paths.PLACE.format(**wildcards)}/{paths.CLAIMS}", *styles]
        if not wildcards.place.startswith("papers/"):
            return [*_score_files(wildcards.place), *styles]
        schedule = self.schedule(wildcards.place)
        known: dict[str, Exhibit] = getattr(schedule.paper, kind)
        if not (exhibit := known.get(wildcards.name)):
            sys.exit(f"Error: in this paper, {unknown(kind[:-1], wildcards.name, known)}")
        with stopping_on_user_error():
            code = [str(extra_file(exhibit.code))] if exhibit.code else []
        return [*self._files(schedule, exhibit.all_needs), *code, *styles]

    def report(self, wildcards: Wildcards) -> list[str]:
        """Returns what a report shows or links to."""
        place, folder = wildcards.place, paths.PLACE.format(**wildcards)
        if not place.startswith("papers/"):
            if place.startswith("published/"):
                with stopping_on_user_error():
                    outline: Any = StudyRecord.load(Path(self.record_file(wildcards)))
            else:
                outline = self.find.outline(place.partition("/")[2])
            return [*_score_files(place), *exhibit_files(place, outline.tables, outline.figures)]
        schedule = self.schedule(place)
        with stopping_on_user_error():
            studies = filter(self._is_collected, schedule.studies)
            reports = [paths.REPORT.format(study=study) for study in studies]
        exhibits = exhibit_files(place, schedule.paper.tables, ["claims", *schedule.paper.figures])
        return [f"{folder}/{paths.CLAIMS}", f"{folder}/{paths.EVIDENCE}", *exhibits, *reports]

    def _files(self, schedule: Schedule, asked: Iterable[Need]) -> list[str]:
        needs, files = list(asked), list[str]()
        with stopping_on_user_error():
            missing = (schedule.missing.get(n.study) for n in needs if n.kind != "speed")
            self.find.report(f"Left out, since {text}" for text in missing if text)
            for kind, study in dict.fromkeys((need.kind, need.study) for need in needs):
                is_there = study in schedule.studies and self._is_collected(study)
                if kind == "scores" and is_there:
                    files += [paths.STUDY_RECORD.format(study=study)]
                    files += _score_files(f"studies/{study}")
                elif kind == "counts" and is_there:
                    files += self.studies.data_stats(study)
                elif kind == "sample" and (sheets := Path(schedule.folder, paths.RATINGS)).is_dir():
                    # People fill these in. They are no rule's output, so that none deletes them.
                    files += map(str, [sheets, *sorted(sheets.iterdir())])
            return [*files, *planned_measurements(schedule, needs)]

    # Measurements

    def measuring(self, wildcards: Wildcards) -> Measuring:
        if wildcards.place not in self._measurements:
            schedule = self.schedule(wildcards.place)
            with stopping_on_user_error():
                found = planned_measurements(schedule, all_needs(schedule)).values()
            self._measurements[wildcards.place] = {
                Path(each.path).name.removesuffix(".json.gz"): each for each in found
            }
        known = self._measurements[wildcards.place]
        if not (measuring := known.get(wildcards.record)):
            sys.exit(f"Error: {unknown('record', wildcards.record, known)}")
        for run in measuring.runs if measuring.kind != "speed" else ():
            self.find.check(run)
        return measuring

    def head(self, wildcards: Wildcards, on_gpu: bool) -> Measurement:
        measuring = self.measuring(wildcards)
        departures = departures_of(self.plan.config, measuring.study)
        with stopping_on_user_error():
            return Measurement(key=measuring.key(on_gpu), departures=departures)

    def measured(self, wildcards: Wildcards) -> list[str]:
        """Returns the models or the translations that a measurement looks at."""
        measuring = self.measuring(wildcards)
        if measuring.kind in ("attention", "mistakes"):
            return [paths.SELECTION.format(**run.hashes) for run in measuring.runs]
        return [
            paths.TRANSLATION.format(**run.names, selection=run.search.selections[0], test_set=name)
            for run in (measuring.runs if measuring.kind != "speed" else ())
            for name in run.data.settings.test_sets
        ]

    def texts(self, wildcards: Wildcards) -> list[str]:
        measuring = self.measuring(wildcards)
        data = measuring.runs[0].data
        if measuring.kind == "speed":
            return []
        return produced(
            *([data.train] if measuring.kind == "mistakes" else data.corpus.sets.values())
        )

    def arguments(self, wildcards: Wildcards) -> dict[str, Any]:
        measuring = self.measuring(wildcards)
        runs, data = measuring.runs, measuring.runs[0].data
        if measuring.kind == "speed":
            timed = [Timed(system=r.system, training=r.whole_design, search=r.search) for r in runs]
            return {"members": timed, "vocabularies": Cost(runs[0]).vocabularies}
        members = [run.member for run in runs]
        if measuring.kind in ("examples", "sample"):
            return {"members": members, "scoring": data.scoring(data.settings.test_sets)}
        split = data.train if measuring.kind == "mistakes" else data.valid
        return {"members": members, "text": split.text}


def _score_files(place: str) -> list[str]:
    return [path.format(place=place) for path in paths.SCORE_FILES]
