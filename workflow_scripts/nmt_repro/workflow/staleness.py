"""When a result is out of date.

Nothing here relies on Snakemake's stored metadata, which a copied folder lacks. Costly results are
named by a hash of their settings and take their data as `ancient`, so they are made only when
missing. Results under the user's names record a key, and `if_changed` reruns them when it is stale.
"""

import time
from functools import cached_property
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import stopping_on_user_error
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import View
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.lookup import Lookup, Wildcards


class Staleness:
    def __init__(self, find: Lookup) -> None:
        self.find = find

    def study_key(self, wildcards: Wildcards) -> str:
        """It covers the members' keys, since another study may have rebuilt their records."""
        name = self.find.study(wildcards).name
        with stopping_on_user_error():
            keys = [self.find.check(run).key for run in self.find.plan.runs(name)]
            keys += [external.key for external in self.find.plan.externals(name)]
        return digest(self.find.study(wildcards), keys)

    def if_changed(self, pattern: str, wildcards: Wildcards, key: str) -> list[str]:
        """An input newer than any result, if the stored record was made for other settings."""
        record = Path(pattern.format(**wildcards))
        with stopping_on_user_error():
            return [self.just_now] if record.exists() and View.load(record).key != key else []

    def if_run_changed(self, wildcards: Wildcards) -> list[str]:
        """Also if its model is being trained again, or Snakemake would not miss the model."""
        run = self.find.run(wildcards)
        if ModelState(run.training.fingerprint).begun:
            return [self.just_now]
        return self.if_changed(paths.RUN_RECORD, wildcards, run.key)

    @cached_property
    def just_now(self) -> str:
        marker = paths.CACHE / "settings-changed"
        marker.parent.mkdir(parents=True, exist_ok=True)
        # Snakemake ignores the time of a small file whose content it has seen before.
        marker.write_text(str(time.time_ns()))
        return str(marker)
