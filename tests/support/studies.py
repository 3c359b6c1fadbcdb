"""Takes a study of finished translations through the evaluation stage, without Snakemake."""

from pathlib import Path

from nmt_repro.evaluation.collect import collect
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.evaluation.statistics import score_external
from nmt_repro.planning.plan import Plan


def score_study(config, name="s"):
    plan, folder, statistics = Plan(config), Path(name), []
    for external in plan.externals(name):
        statistics.append(folder / external.statistics)
        files = {test_set: split.text for test_set, split in external.translations.items()}
        scoring = external.data.scoring(files)
        score_external(external.key, external.system, scoring, files, statistics[-1])
    collect("key", plan.outline(name), statistics, [], [], folder / "study.json.gz")
    write_scores(folder / "study.json.gz")
    return folder
