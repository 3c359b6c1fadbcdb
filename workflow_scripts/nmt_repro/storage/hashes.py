"""The hashes that name results."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel


def digest(*parts: Any) -> str:
    """A short hash of JSON values, and of the settings in models that are not at their default."""

    def changed(model: BaseModel) -> Any:
        return model.model_dump(mode="json", exclude_defaults=True)

    text = json.dumps(parts, sort_keys=True, default=changed)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def checksum(*files: Path, algorithm: str = "sha256") -> str:
    content = hashlib.new(algorithm, usedforsecurity=False)
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                content.update(block)
    return content.hexdigest()
