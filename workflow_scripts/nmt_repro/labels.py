"""How scores and settings are worded, on the console and in reports alike."""

import math
from datetime import timedelta

METRICS = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "uncased_bleu": "uncased BLEU",
    "tokenized_bleu": "tokenised BLEU",
    "compound_bleu": "compound-split BLEU",
    "sentence_char_bleu": "sentence-mean character BLEU",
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


def mean_and_sd(mean: float | None, sd: float | None) -> str:
    if mean is None or math.isnan(mean):
        return MISSING
    return f"{mean:.2f}" if sd is None or math.isnan(sd) else f"{mean:.2f} ± {sd:.2f}"


def number(value: float | None, form: str) -> str:
    return (
        MISSING if value is None else format(value, form).replace("-", "\N{MINUS SIGN}", value < 0)
    )


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
