"""How scores and settings are worded, on the console and in reports alike."""

import math
from collections.abc import Mapping
from datetime import timedelta

METRICS = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "uncased_bleu": "uncased BLEU",
    "tokenized_bleu": "tokenised BLEU",
    "compound_bleu": "compound-split BLEU",
    "sentence_char_bleu": "sentence-mean character BLEU",
    "comet": "COMET",
}
SELECTIONS = {
    "last": "last checkpoint",
    "best": "best single checkpoint",
    "averaged": "better checkpoint average",
    "overall": "best checkpoint or average",
    "last_five": "mean of the last five checkpoints",
    "last_ten": "mean of the last ten checkpoints",
}
MISSING = "\N{EN DASH}"


def mean_and_sd(mean: float | None, sd: float | None, digits: int = 2) -> str:
    if mean is None or math.isnan(mean):
        return MISSING
    spread = "" if sd is None or math.isnan(sd) else f" ± {sd:.{digits}f}"
    return f"{mean:.{digits}f}{spread}"


def number(value: float | None, form: str) -> str:
    return (
        MISSING if value is None else format(value, form).replace("-", "\N{MINUS SIGN}", value < 0)
    )


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def describe_undecided(
    low: float | None, high: float | None, seeds: int, planned: int, more: int | None
) -> str:
    """What an open result has ruled out, and what would decide it."""
    missing = f"It has {seeds} of {planned} planned seeds. " if seeds < planned else ""
    if low is None or high is None:
        return f"{missing}One seed does not show the noise of training, so it needs more."
    known = f"Effects below {number(low, '+.2f')} and above {number(high, '+.2f')} are ruled out."
    if more is None:
        return f"{missing}{known} More seeds alone are unlikely to decide it."
    return f"{missing}{known} About {more} more seed{'s' if more > 1 else ''} would decide it."


def describe_effect(row: Mapping[str, str], margin: float) -> str:
    """A row of effects.csv, as it is written there, in a sentence or three."""
    low, high = (float(row[end]) if row[end] else None for end in ("ci_low", "ci_high"))
    seeds, more = int(row["seeds"]), int(row["more_seeds"]) if row["more_seeds"] else None
    size = f"{number(float(row['effect']), '+.2f')} {METRICS[row['metric']]}"
    basis = "one seed"
    if low is not None:
        ends = f"{number(low, '+.2f')} to {number(high, '+.2f')}"
        basis = f"{float(row['level']):.0%} interval {ends}, {seeds} seeds"
    findings = {
        "better": "{} is better than {}",
        "worse": "{} is worse than {}",
        "equivalent": f"{{}} is within {margin:g} of {{}}",
        "undecided": "{} against {} is undecided",
    }
    finding = findings[row["conclusion"]].format(row["system"], row["baseline"])
    sets = "the pooled test sets" if row["test_set"] == "pooled" else row["test_set"]
    sentence = f"{finding} on {sets}: {size} ({basis})."
    if row["conclusion"] != "undecided":
        return sentence
    return f"{sentence} {describe_undecided(low, high, seeds, int(row['planned_seeds']), more)}"
