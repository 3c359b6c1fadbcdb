"""FUNMT's Table 9: the settings that the paper states, beside those of our recipes."""

import pandas as pd

from nmt_repro.config.papers import Exhibit
from nmt_repro.labels import number
from nmt_repro.reporting.beside import BESIDE
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.sections import Section

SETTINGS = {
    "tokens_per_update": ("Update tokens", ",.0f"),
    "max_tokens": ("Batch, T", ",.0f"),
    "lr": ("Peak lr", "g"),
    "max_epochs": ("Epochs", ".0f"),
    "max_updates": ("Updates", ",.0f"),
}
FURTHER = {
    "width": "Width",
    "ffn_width": "Feed-forward",
    "heads": "Heads",
    "dropout": "Dropout",
    "weight_decay": "Decay",
    "warmup_updates": "Warm-up",
    "beam": "Beam",
    "length_penalty": "Length penalty",
}


def settings(paper: PaperResults, _exhibit: Exhibit) -> Table:
    data, stated, further = [], [], []
    for study in paper.paper.numbers:
        theirs = {key[-1]: printed.value for key, printed in paper.paper.printed(study).items()}
        if "gpus" not in theirs or study not in paper.studies:
            continue
        recipe = paper.studies[study].planned.recipe
        recipe = recipe | {"max_tokens": recipe["max_tokens"] or recipe["tokens_per_update"]}
        theirs["tokens_per_update"] = theirs["gpus"] * theirs["max_tokens"] * theirs["update_freq"]
        stated.append([study.removeprefix("funmt_")])
        for key, (_, form) in SETTINGS.items():
            ours, printed = recipe[key], theirs.get(key)
            difference = None if ours is None or printed is None else ours - printed
            data.append((study, key, ours, printed, difference))
            stated[-1] += [number(ours, form), number(printed, form)]
        data += [(study, key, recipe[key], None, None) for key in FURTHER]
        further.append([stated[-1][0], *(f"{recipe[key]:g}" for key in FURTHER)])
    groups = [("", 1), *((title, 2) for title, _ in SETTINGS.values())]
    parts = [
        Section("Stated", ["Study", *BESIDE[:2] * len(SETTINGS)], stated, 1, groups),
        Section("Further settings of ours", ["Study", *FURTHER.values()], further, 1),
    ]
    columns = ["study", "setting", "ours", "published", "difference"]
    differing = sum(key in SETTINGS and ours != printed for _, key, ours, printed, _ in data)
    caption = (
        "The paper's tokens per update are its GPUs times T times F. Ours are the same on any "
        f"number of GPUs. {differing or 'None'} of the stated settings differ."
    )
    return Table("", caption, parts, pd.DataFrame(data, columns=columns))
