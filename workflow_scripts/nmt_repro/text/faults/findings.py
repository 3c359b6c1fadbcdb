"""A fault that was found in a text. It stops the run, unless the dataset accepts its kind."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from nmt_repro.config.corpora import Fault
from nmt_repro.errors import UserError


class Finding(NamedTuple):
    kind: Fault
    place: str  # the file and the line
    cause: str  # it has no path, since it may become a note in a record that is shared
    remedy: str


def refuse(findings: Iterable[Finding], dataset: str, accepted: Collection[Fault]) -> None:
    """Raises an error that lists the findings whose kind the dataset does not accept."""
    refused = [finding for finding in dict.fromkeys(findings) if finding.kind not in accepted]
    if refused:
        kinds = ", ".join(dict.fromkeys([*accepted, *(finding.kind for finding in refused)]))
        lines = [f"{finding.place}: {finding.cause}. {finding.remedy}" for finding in refused]
        way_on = f"If the text is meant to be so, set `accept: [{kinds}]` in datasets.{dataset}."
        raise UserError("\n".join([*lines, way_on]))
