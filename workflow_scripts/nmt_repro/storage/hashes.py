"""The hashes that name results."""

import hashlib
import json
from pathlib import Path
from typing import Any

from nmt_repro.config.frozen import hashed_settings


def digest(*parts: Any) -> str:
    """Returns a short hash of JSON values and settings. config/frozen.py says which count."""
    text = json.dumps(parts, sort_keys=True, default=hashed_settings)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def checksum(*files: Path, algorithm: str = "sha256") -> str:
    content = hashlib.new(algorithm, usedforsecurity=False)
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                content.update(block)
    return content.hexdigest()
