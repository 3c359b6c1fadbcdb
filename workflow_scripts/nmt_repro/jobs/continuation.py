"""Whether a training can go on from a finished one that differs in its budget alone."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from nmt_repro import paths
from nmt_repro.config.frozen import read_stored
from nmt_repro.jobs.method_code import read_code
from nmt_repro.jobs.training import Training
from nmt_repro.storage.method_records import MethodCode
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.storage.states import ModelState, finished_models


class Shorter(NamedTuple):
    record: TrainingRecord
    obstacle: str  # empty if its updates are those that the longer training would begin with

    @property
    def folder(self) -> Path:
        return ModelState(self.record.fingerprint).folder


def finished_trainings() -> list[tuple[Training, TrainingRecord]]:
    found = []
    for record in filter(None, (ModelState(name).facts for name in finished_models())):
        try:
            training = read_stored(Training, record.settings)
        except ValidationError:  # of a later release
            continue
        if training.fingerprint == record.fingerprint:
            found.append((training, record))
    return found


def shorter_training(
    training: Training, finished: Iterable[tuple[Training, TrainingRecord]]
) -> Shorter | None:
    """The longest that can be continued, or else the longest. None after a `retrain`."""
    if any(Path(paths.RETIRED).glob(f"{training.fingerprint}-*")):
        return None
    found = [
        Shorter(record, _obstacle(other, record, training))
        for other, record in finished
        if _budget(other) < _budget(training) and _rest(other) == _rest(training)
    ]
    return max(found, key=lambda one: (not one.obstacle, one.record.updates), default=None)


def _budget(training: Training) -> int:
    return training.recipe.max_updates or training.recipe.max_epochs or 0


def _rest(training: Training) -> object:
    budget = {"recipe": {"max_updates", "max_epochs"}, "method": {"agreement_start_fraction"}}
    rest = training.model_dump(exclude={**budget, "drafters": True, "drafting": True, "code": True})
    return rest, training.recipe.max_epochs is None


def _obstacle(shorter: Training, record: TrainingRecord, longer: Training) -> str:
    code = read_code(longer.method.module)
    own_code = b"".join(Path(file).read_bytes() for file in (code.files if code else ()))
    known = MethodCode.in_folder(ModelState(record.fingerprint).folder)
    is_same_code = (known and known.training) == (code and code.training)
    obstacles = {
        "a linear schedule makes each rate depend on the budget": (
            longer.recipe.schedule == "linear"
        ),
        "agreement starts at a fraction of the budget, so at another update": (
            _agreement_start(shorter) != _agreement_start(longer)
        ),
        "the drafts come from other models": (shorter.drafters, shorter.drafting)
        != (longer.drafters, longer.drafting),
        f"{longer.recipe.precision} saves rounded weights, as `precision: mixed` does not": (
            longer.recipe.precision in ("fp16", "bf16")
        ),
        "the method's code is not known to be the same": not is_same_code,
        "the method's code reads the budget": b"max_update" in own_code or b"max_epoch" in own_code,
        "it was pruned, and has lost its optimiser": ModelState(record.fingerprint).pruned,
    }
    return next(filter(obstacles.get, obstacles), "")


def _agreement_start(training: Training) -> int:
    """The update or epoch, as FUNMT's criterion counts it."""
    method = training.method
    if not (method.reverse_decoder and method.lambda_a):
        return 0
    return math.ceil(round(_budget(training) * method.agreement_start_fraction, 6))
