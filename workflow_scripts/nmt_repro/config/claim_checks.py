"""Completes the claims of studies and papers, and checks that they name what exists."""

from collections import Counter
from typing import get_args

from nmt_repro.config.claims import AVERAGE, Claim
from nmt_repro.config.corpora import POOLED
from nmt_repro.config.papers import Paper
from nmt_repro.config.schema import Config, FigureName, Study
from nmt_repro.config.studies import ConfigFault, require, trained_systems

_NEEDS_TRAININGS = ("validation_loss", "future_bits")


def with_claims(config: Config, name: str, study: Study) -> Study:
    """Returns the study with its claims checked, and with their defaults filled in."""
    claims = {}
    for claim_name, claim in study.claims.items():
        keys = ["studies", name, "claims", claim_name]
        if claim.study not in ([], [name]):
            message = "a study's claim is about that study. For several, write a paper."
            raise ConfigFault([*keys, "study"], message)
        claims[claim_name] = _completed(claim.model_copy(update={"study": [name]}), study, None)
        _check_claim(config, claims[claim_name], study, keys)
    return study.model_copy(update={"claims": claims})


def checked_paper(config: Config, name: str, paper: Paper, is_built_in: bool) -> Paper:
    """Returns the paper with all its claims: those of its studies, and then its own.

    The claims of a built-in paper need not suit a study that the user has replaced. They are then
    never run.
    """
    keys, own = ["papers", name], dict.fromkeys(paper.studies)
    require([*keys, "also"], "study", paper.also, config.studies | config.unusable)
    calibrated = [calibration.study for calibration in paper.calibrations]
    require([*keys, "calibrations"], "study", calibrated, config.studies | config.unusable)
    studies = {study: config.studies[study] for study in own if study in config.studies}
    counts = Counter(claim for study in studies.values() for claim in study.claims)
    claims = {
        claim_name if counts[claim_name] == 1 else f"{study_name}.{claim_name}": claim
        for study_name, study in studies.items()
        for claim_name, claim in study.claims.items()
    }
    for claim_name, claim in paper.claims.items():
        place = [*keys, "claims", claim_name]
        if claim_name in claims or not (claim.study or len(own) == 1):
            message = "name its `study`, and give it a name that no study's claim has."
            raise ConfigFault(place, message)
        claims[claim_name] = claim = claim.model_copy(update={"study": claim.study or list(own)})
        require([*place, "study"], "study of this paper", claim.study, own)
    if paper.gpu_hours and (
        limited := [name for name, study in studies.items() if study.gpu_hours]
    ):
        raise ConfigFault([*keys, "gpu_hours"], f"its study {limited[0]} has a budget of its own.")
    for claim_name, claim in claims.items():
        if not is_built_in:
            _check_across(
                [studies[s] for s in claim.study if s in studies],
                claim,
                [*keys, "claims", claim_name],
            )
        for study in filter(None, map(studies.get, claim.study)):
            claims[claim_name] = claim = _completed(claim, study, paper.max_seeds)
            if not is_built_in:
                _check_claim(config, claim, study, [*keys, "claims", claim_name])
    require([*keys, "only_claims"], "claim", paper.only_claims or (), claims)
    _check_exhibits(paper, studies, keys)
    return paper.model_copy(update={"claims": claims})


def _check_across(studies: list[Study], claim: Claim, keys: list[str]) -> None:
    if not (claim.against or claim.against_sweep) and len({s.baseline_system for s in studies}) > 1:
        raise ConfigFault(
            keys, "its studies have different baselines, so say what it is `against`."
        )
    if studies[1:] and not set.intersection(*(set(study.seeds) for study in studies)):
        raise ConfigFault([*keys, "study"], "these studies have no seed in common.")


def _completed(claim: Claim, study: Study, max_seeds: int | None) -> Claim:
    """A measurement is made for the study's own seeds, so its claim gets no further ones."""
    against = claim.against or ([] if claim.against_sweep else [study.baseline_system])
    most = None if claim.measurement else claim.max_seeds or max_seeds or study.max_seeds
    return claim.model_copy(update={"against": against, "max_seeds": most})


def _check_claim(config: Config, claim: Claim, study: Study, keys: list[str]) -> None:
    swept = study.sweep.systems if study.sweep else {}
    for key in ("system", "against"):
        require(
            [*keys, key], "system", getattr(claim, key), dict.fromkeys([*study.systems, *swept])
        )
    named = {name for pair in claim.pairs(swept) for name in pair}
    if not named or (set(claim.system) & set(claim.against) and claim.measurement != "attention"):
        raise ConfigFault(keys, "it needs another system to be set `against`.")
    if named & swept.keys() and claim.measure == "score" and claim.test_set != "valid":
        raise ConfigFault(keys, "a sweep sees no test set, so write `test_set: valid`.")
    require(
        [*keys, "dataset"], "dataset", filter(None, [claim.dataset]), dict.fromkeys(study.datasets)
    )
    for dataset in (config.datasets[name] for name in claim.dataset.split() or study.datasets):
        sets = dict.fromkeys([*dataset.set_names, POOLED, AVERAGE])
        require([*keys, "test_set"], "set", filter(None, [claim.test_set]), sets)
        metrics = dict.fromkeys(map(str, dataset.metrics))
        require([*keys, "metric"], "metric", filter(None, [claim.metric]), metrics)
    selections: dict[str, None] = dict.fromkeys(
        config.recipes[study.recipe].selections if study.recipe else ()
    )
    require([*keys, "selection"], "selection", filter(None, [claim.selection]), selections)
    faults = {
        "it needs systems that are trained here": (
            (claim.measurement or claim.measure in _NEEDS_TRAININGS)
            and not named <= set(trained_systems(config, study))
        ),
        "it needs a study of one dataset": claim.measurement and study.datasets[1:],
        "it needs the study's `probe_layer`": claim.measure == "future_bits"
        and not study.probe_layer,
        "it needs one `system`, and one to be set `against`": (
            claim.measurement in ("attention", "sample") and claim.pairs(swept)[1:]
        ),
    }
    if fault := next(filter(faults.get, faults), None):
        raise ConfigFault([*keys, "measure"], f"{fault}.")


def _check_exhibits(paper: Paper, known: dict[str, Study], keys: list[str]) -> None:
    for kind, exhibits in {"tables": paper.tables, "figures": paper.figures}.items():
        for name, exhibit in exhibits.items():
            place, studies = [*keys, kind, name], [need.study for need in exhibit.all_needs]
            require(place, "study of this paper", studies, dict.fromkeys(paper.studies))
            plots = dict.fromkeys(get_args(FigureName))
            require([*place, "plot"], "figure", filter(None, [exhibit.plot]), plots)
            if exhibit.plot if kind == "tables" else exhibit.parts:
                raise ConfigFault(place, "a table has `parts`, and a figure has a `plot`.")
            for part in (part for part in exhibit.parts if part.study in known):
                if known[part.study].datasets[1:]:
                    raise ConfigFault(
                        place, f"a part shows one dataset, and {part.study} has more."
                    )
