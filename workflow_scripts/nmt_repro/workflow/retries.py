"""How often a training is tried: for as long as it gets somewhere."""

from collections.abc import Callable
from typing import Any

from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.patches import patch


class Retries:
    """Makes a profile's `retries` count the attempts in a row that saved no checkpoint."""

    def __init__(self) -> None:
        self._progress: dict[str, tuple[int | None, int]] = {}  # a save, and the attempt behind it
        self._hopeless: set[Any] = set()

    def give_up(self, job: Any) -> None:
        self._hopeless.add(job)

    def allowed(self, fingerprint: str, attempt: int, retries: int) -> int:
        """The retries in all, now that `attempt` has failed."""
        state = ModelState(fingerprint)
        if not retries or (state.failure and state.failure.repeats):
            return 0
        save, progressed = self._progress.get(fingerprint, (None, 0))
        if state.last_save != save:
            progressed = attempt
            self._progress[fingerprint] = (state.last_save, attempt)
        return progressed + retries

    def install(self, job_class: Any) -> None:
        """Snakemake has one fixed number for a rule, so this replaces the property for it."""

        @patch(job_class, "restart_times", "self")
        def restart_times(of_the_rule: Callable[[Any], int], job: Any) -> int:
            if job in self._hopeless:
                return 0
            if job.rule.name != "train_model":
                return of_the_rule(job)
            return self.allowed(job.wildcards.fingerprint, job.attempt, of_the_rule(job))
