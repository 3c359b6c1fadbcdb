"""The settings that a sweep or a tuning tries, and the names under which their runs are stored."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from nmt_repro.config.values import MAX_NAME

MAX_TRIALS = 1000  # trainings of one study's sweep or tuning


def settings_of(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination. The last key changes fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def written(value: Any) -> str:
    """Returns a value as a config would have it."""
    return value if isinstance(value, str) else json.dumps(value)


def in_words(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {written(value)}" for key, value in setting.items())


def varied_name(name: str, setting: Mapping[str, Any]) -> str:
    """Such as cpu-lr-0.001-dropout-0.3. One that is too long for a folder ends in a hash."""
    for key, value in setting.items():
        name += f"-{key}-{written(value).strip('[]')}"
    name = re.sub(r"[^A-Za-z0-9_.\-]+", "_", name)
    if len(name) > MAX_NAME:
        return f"{name[: MAX_NAME - 13]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return name
