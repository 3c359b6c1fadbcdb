"""A paragraph on a study's set-up, for a paper. It says only what the records hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import starmap
from typing import Any

from nmt_repro.config.corpora import COMET
from nmt_repro.labels import SELECTIONS, listed, percent, set_label
from nmt_repro.reporting.results import Results
from nmt_repro.storage.records import RunRecord

_SEGMENTATIONS = {
    "bpe": "joint BPE with up to {:,} merges",
    "separate_bpe": "BPE with up to {:,} merges for each language",
    "sentencepiece": "SentencePiece",
    "word": "word",
}
_SCHEDULES = {"inverse_sqrt": "inverse square root decay", "linear": "linear decay"}


def describe_setup(results: Results) -> str:
    datasets = results.study.datasets
    runs = [run for dataset in datasets for run in results.runs(dataset)]
    sentences = [sentence for dataset in datasets for sentence in _data(results, dataset)]
    if runs:
        sentences += [*_model(results, runs), *_seeds(results, runs)]
    sentences += _tests(results)
    if runs:
        sentences.append(_compute(results.all_runs))
    return " ".join(sentences)


def _data(results: Results, name: str) -> Iterator[str]:
    study = results.study
    sizes = {
        scored.test_set: len(scored.rows)
        for statistics in study.statistics
        for scored in statistics.scored
        if statistics.dataset == name
    }
    dataset, runs = study.datasets[name], results.runs(name)
    corpus = results.label(name) + f" ({' to '.join(dataset.languages)})" * (not dataset.title)
    tested = [f"{set_label(s)} ({sizes[s]:,} sentences)" for s in dataset.test_sets if s in sizes]
    if runs and runs[0].settings and name in study.data:
        stats, preparation = study.data[name], runs[0].settings["preparation"]
        kind = "generated" if dataset.generated else "sentence"
        yield (
            f"We train on {stats.pairs['kept']:,} {kind} pairs of {corpus}, validate on "
            f"{stats.sets['valid'].sentences:,}, and evaluate on {listed(tested)}."
        )
        units = _SEGMENTATIONS[preparation["segmentation"]].format(preparation["bpe_merges"])
        vocabulary = (
            "a shared vocabulary of {joint:,}"
            if stats.joint_vocabulary
            else "vocabularies of {source:,} and {target:,}"
        )
        lowered = "lower-cased and " if preparation["lowercase"] else ""
        yield (
            f"The text is {lowered}segmented by {units}, which gives "
            f"{vocabulary.format(**stats.vocabulary)} types."
        )
    elif tested:
        yield f"We evaluate on {listed(tested)} of {corpus}."


def _model(results: Results, runs: list[RunRecord]) -> Iterator[str]:
    """The baseline in full, and of the others what differs."""
    study = results.study
    base = next((run for run in runs if run.system == study.baseline), runs[0])
    if not base.settings:
        return
    recipe, search = base.settings["recipe"], base.settings["search"]
    layers = recipe["encoder_layers"]
    encoder = f"{layers} encoder" if layers else "a parallel encoder"
    updates, epochs = recipe["max_updates"], recipe["max_epochs"]
    budget = f"{updates:,} updates" if updates else f"{epochs:,} epochs"
    if patience := recipe.get("patience"):
        budget = f"at most {budget} (patience {patience})"
    yield (
        f"The {'baseline' if base.system == study.baseline else 'model'} "
        f"({study.label(base.system)}) has {encoder} and {recipe['decoder_layers']} decoder layers "
        f"({'pre' if recipe['normalize_before'] else 'post'}-norm) of width {recipe['width']:,}, "
        f"with feed-forward width {recipe['ffn_width']:,}, {recipe['heads']} heads and "
        f"{base.parameters:,} parameters"
        f"{f' on {base.dataset}' if len(study.datasets) > 1 else ''}."
    )
    yield (
        f"It is trained with fairseq {base.versions['fairseq']} for {budget}, with up to "
        f"{recipe['tokens_per_update']:,} tokens per update, Adam, a peak learning rate of "
        f"{recipe['lr']:g} after {recipe['warmup_updates']:,} warm-up updates, "
        f"{_SCHEDULES[recipe['schedule']]}, dropout {recipe['dropout']:g} and label smoothing "
        f"{recipe['label_smoothing']:g}."
    )
    yield (
        f"We decode with beam size {search['beam']} and length penalty "
        f"{search['length_penalty']:g}, using the {SELECTIONS[results.selection]}"
        f"{'' if results.selection.startswith('last') else ', as chosen on the validation set'}."
    )
    differences: dict[str, None] = {}
    for run in runs:
        ours, theirs = _recipe(run), _recipe(base)
        changed = [f"{key} {value}" for key, value in ours.items() if value != theirs.get(key)]
        if changed:
            place = f" on {run.dataset}" if len(study.datasets) > 1 else ""
            differences[f"{study.label(run.system)}{place} has {listed(changed)}"] = None
    if len({run.system for run in runs}) > 1 or differences:
        but = f", except that {'; '.join(differences)}" if differences else ""
        yield f"Apart from their methods, all trained systems share these settings{but}."


def _recipe(run: RunRecord) -> dict[str, Any]:
    """Returns a run's settings, without those that are unset or follow from the rest."""
    settings = run.settings["recipe"] | run.settings["search"] | {"precision": run.precision}
    settings = {key: value for key, value in settings.items() if value is not None}
    return {key: settings[key] for key in settings if key not in ("selections", "max_tokens")}


def _seeds(results: Results, runs: list[RunRecord]) -> Iterator[str]:
    counts = Counter((run.dataset, run.system) for run in runs).values()
    least, most = min(counts), max(counts)
    if most == 1:
        yield "Each trained system has one seed."
    else:
        count = most if least == most else f"{least} to {most}"
        yield f"Each trained system has {count} seeds, and we report their mean and sample SD."
    if unfinished := results.study.unfinished:
        yield f"Runs that did not finish are left out ({len(unfinished)})."


def _tests(results: Results) -> Iterator[str]:
    study = results.study
    for name, dataset in study.datasets.items():
        if signatures := results.signatures(name, dataset.metrics):
            tools = ["COMET" if metric == COMET else "SacreBLEU" for metric in dataset.metrics]
            place = f" {name}" if len(study.datasets) > 1 else ""
            scorers = listed(dict.fromkeys(tools))
            yield f"We score{place} with {scorers}, under these signatures. {signatures}"
    if not results.significance.empty:
        yield (
            f"Systems are compared with {study.label(study.baseline)} by a paired bootstrap over "
            "the test sentences (1,000 resamples, two-sided)."
        )
    if (levels := results.effects.level[results.effects.ci_low.notna()]).any():
        yield (
            f"The {percent(levels.max())} intervals of the mean differences cover the noise of "
            "both the seeds and the test sentences, with a Bonferroni correction for the number of "
            "systems and of planned looks."
        )


def _time(device: str, hours: float) -> str:
    amount, unit = (hours, "hours") if hours >= 1 else (60 * hours, "minutes")
    if device.startswith("cpu"):
        return f"{amount:,.1f} {unit} on a CPU{device.removeprefix('cpu')}"
    return f"{amount:,.1f} GPU {unit} on {device}"


def _compute(runs: list[RunRecord]) -> str:
    """A training counts once, also if runs share it or a longer one continues it."""
    trainings = {run.fingerprint: run for run in runs}
    continued = {run.continues for run in runs}
    hours: dict[str, float] = defaultdict(float)
    for run in (run for name, run in trainings.items() if name not in continued):
        hours[run.device] += run.own_seconds * run.processes / 3600
    spent = listed(starmap(_time, hours.items()))
    if len(trainings) == 1:
        return f"The training took {spent}."
    drafts = any(run.earlier_seconds for run in runs)
    apart = ", apart from writing drafts and any further models for them" if drafts else ""
    return f"The {len(trainings)} trainings behind these results took {spent} in all{apart}."
