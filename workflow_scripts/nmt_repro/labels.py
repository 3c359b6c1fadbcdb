"""How scores and settings are worded, on the console and in reports alike."""

import math
from collections.abc import Iterable, Mapping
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
SYMBOLS = {"lambda_r": "λᵣ", "lambda_a": "λₐ"}
MISSING = "\N{EN DASH}"


def mean_and_sd(mean: float | None, sd: float | None, digits: int = 2) -> str:
    if mean is None or math.isnan(mean):
        return MISSING
    spread = "" if sd is None or math.isnan(sd) else f" ± {sd:.{digits}f}"
    return f"{mean:.{digits}f}{spread}"


def number(value: float | None, form: str) -> str:
    """A value that rounds to zero has no minus sign."""
    if value is None or math.isnan(value):
        return MISSING
    if not format(value, form).strip("+-0.,"):
        value = 0.0
    return format(value, form).replace("-", "\N{MINUS SIGN}", value < 0)


def interval(low: float | None, high: float | None, form: str = "+.2f") -> str:
    if low is None or math.isnan(low):
        return MISSING
    return f"{number(low, form)} to {number(high, form)}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def hours_text(hours: float) -> str:
    """Rounds an estimate to what it is worth."""
    if hours < 1:
        return f"{max(5, 5 * round(12 * hours))} minutes"
    return f"{float(f'{hours:.2g}'):,g} hours"


def percent(level: float) -> str:
    return f"{100 * level:.4g}%"


def set_label(name: str) -> str:
    """Returns how a sentence calls a set."""
    known = {"pooled": "the pooled test sets", "average": "the test sets on average"}
    return (known | {"test": "the test set", "valid": "the validation set"}).get(name, name)


def set_title(name: str) -> str:
    """Returns how a heading calls a set."""
    return set_label(name).removeprefix("the ")


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def is_unequal(compute_ratio: float | None) -> bool:
    """Whether two systems' training FLOPs are so far apart that each effect must say so."""
    return compute_ratio is not None and abs(compute_ratio - 1) > 0.1


def times(compute_ratio: float) -> str:
    return f"{compute_ratio:.{1 if compute_ratio >= 1.5 else 2}f}\N{MULTIPLICATION SIGN}"


def describe_undecided(low: float | None, high: float | None, seeds: int, planned: int) -> str:
    """Returns what an open result has ruled out, or why it has ruled out nothing."""
    if seeds < planned:
        return f"It has {seeds} of {planned} planned seeds."
    if low is None or high is None:
        return "One seed does not show the noise of training, so a conclusion needs several."
    return f"Effects below {number(low, '+.2f')} and above {number(high, '+.2f')} are ruled out."


def describe_effect(row: Mapping[str, str], margin: float) -> str:
    """A row of effects.csv, as it is written there, in a sentence or three."""
    low, high = (float(row[end]) if row[end] else None for end in ("ci_low", "ci_high"))
    seeds = int(row["seeds"])
    size = f"{number(float(row['effect']), '+.2f')} {METRICS[row['metric']]}"
    basis = "one seed"
    if low is not None:
        basis = f"{percent(float(row['level']))} interval {interval(low, high)}, {seeds} seeds"
    findings = {
        "better": "{} is better than {}",
        "worse": "{} is worse than {}",
        "equivalent": f"{{}} is within {margin:g} of {{}}",
        "undecided": "{} against {} is undecided",
    }
    finding = findings[row["conclusion"]].format(row["system"], row["baseline"])
    ratio = float(row["compute_ratio"] or 1)
    cost = f", with {times(ratio)} the training compute" if is_unequal(ratio) else ""
    sentence = f"{finding} on {set_label(row['test_set'])}{cost}: {size} ({basis})."
    if row["conclusion"] != "undecided":
        return sentence
    return f"{sentence} {describe_undecided(low, high, seeds, int(row['planned_seeds']))}"
