"""The values that hashes leave out. This table never changes, whatever becomes of the defaults.

A hash covers every setting that differs from the value listed here. So a default of the config may
change, and a model that was trained under the old default still cannot pass for a new one.

A new key enters the table with the value that means "as it was before the key existed". That keeps
every earlier hash, and tells what a stored record means when it lacks the key.
"""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

M = TypeVar("M", bound=BaseModel)

_TOKENIZATION: dict[str, Any] = {
    "tokenizer": ["auto"],
    "lowercase": False,
    "split_hyphens": False,
    "normalize_punctuation": False,
    "straighten_apostrophes": False,
    "dotless_i": False,
}

# By the name of the class that holds the settings, and with the values as JSON has them.
OMITTED: dict[str, dict[str, Any]] = {
    "Training": {"drafters": [], "valid_set": "", "code": "", "drafting": [], "parent": None},
    "Optimization": {
        "width": 512,
        "ffn_width": 2048,
        "heads": 8,
        "encoder_layers": 6,
        "decoder_layers": 6,
        "normalize_before": False,
        "activation": "relu",
        "share_embeddings": "all",
        "dropout": 0.1,
        "attention_dropout": 0.0,
        "activation_dropout": 0.0,
        "label_smoothing": 0.1,
        "lr": 5e-4,
        "schedule": "inverse_sqrt",
        "warmup_updates": 4000,
        "adam_betas": [0.9, 0.98],
        "adam_eps": 1e-8,
        "weight_decay": 0.0,
        "clip_norm": 0.0,
        "tokens_per_update": 4096,
        "max_tokens": None,
        "max_updates": None,
        "max_epochs": None,
        "save_every": None,
        "patience": None,
        "precision": "fp32",
    },
    "MethodSettings": {
        "reverse_decoder": False,
        "second_decoder": "reverse",
        "k": None,
        "lambda_r": 0.5,
        "lambda_a": 1.0,
        "agreement": "mse",
        "agreement_start_fraction": 1 / 7,
        "agreement_gradient": "both",
        "reverse_positions": "left",
        "reverse_embeddings": "share_input",
        "dropnet_rate": None,
        "encoder": "stacked",
        "branches": 5,
        "branch_depth": 1,
        "merge": "sum",
        "reducer": "relu",
        "module": None,
        "options": {},
        "draft_ratio": 2.0,
    },
    "Search": {
        "beam": 5,
        "length_penalty": 1.0,
        "max_output_ratio": 1.5,
        "max_output_extra": 10,
        "selections": ["overall"],
    },
    "Tokenization": _TOKENIZATION,
    "Preparation": {
        **_TOKENIZATION,
        "segmentation": "bpe",
        "bpe_merges": 8000,
        "vocabulary": "joint",
        "min_count": 1,
        "max_length": 250,
        "max_ratio": None,
        "clean": "both",
    },
    "Subsetting": {"matching": "exact"},
    "Generated": {"seed": 1},
    "HoldOut": {"sets": None, "size": None, "seed": 1, "every": None, "after_cleaning": False},
    "Published": {"pairs": {}, "vocabulary": {}, "sets": {}},
    "Bitext": {"decode_entities": False, "skip_blank": False, "role": "set", "languages": ["", ""]},
    "Part": {
        "source": None,
        "target": None,
        "format": None,
        "references": None,
        "tsv": None,
        "columns": None,
        "header": None,
        "quoted": None,
        "separator": "\t",
        "width": None,
    },
}
# The first defaults of the keys that decide what a hash is taken of, without being part of it.
_UNHASHED: dict[str, dict[str, Any]] = {"Dataset": {"remove_overlap": False}}


def moved_defaults(entry: BaseModel) -> dict[str, tuple[Any, Any]]:
    """Returns the frozen and the present value of each moved default that an entry relies on."""
    kind = type(entry)
    tables = (t.get(base.__name__, {}) for base in kind.__mro__ for t in (OMITTED, _UNHASHED))
    frozen = {key: value for table in tables for key, value in table.items()}
    defaults = {
        key: to_jsonable_python(field.default)
        for key, field in kind.model_fields.items()
        if key in frozen and key not in entry.model_fields_set and not field.is_required()
    }
    return {key: (frozen[key], now) for key, now in defaults.items() if now != frozen[key]}


def hashed_settings(model: BaseModel) -> dict[str, Any]:
    """Returns the settings that differ from the table. Nested settings are returned as they are."""
    omitted, plain = OMITTED.get(type(model).__name__, {}), model.model_dump(mode="json")
    return {
        key: value if _holds_settings(value) else plain[key]
        for key, value in model
        if key not in omitted or plain[key] != omitted[key]
    }


def _holds_settings(value: Any) -> bool:
    return any(isinstance(v, BaseModel) for v in (value if isinstance(value, list) else [value]))


def read_stored(kind: type[M], stored: Mapping[str, Any]) -> M:
    """Returns the settings that a record holds. Keys that it lacks come from the table."""
    values = OMITTED.get(kind.__name__, {}) | dict(stored)
    for key, field in kind.model_fields.items():
        for inner in get_args(field.annotation) or [field.annotation]:
            if isinstance(inner, type) and issubclass(inner, BaseModel) and values.get(key):
                if isinstance(values[key], list):
                    values[key] = [read_stored(inner, item) for item in values[key]]
                else:
                    values[key] = read_stored(inner, values[key])
    return kind(**values)
