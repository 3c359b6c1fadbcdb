"""Writes configs/schema.json, with which an editor completes and checks a config file."""

import json
from typing import Any

from nmt_repro.config.layers import SECTIONS
from nmt_repro.config.schema import Config
from nmt_repro.paths import PROJECT

FILE = PROJECT / "configs" / "schema.json"


def json_schema() -> str:
    """The models describe a merged config. A file may leave more out, and has short forms."""
    schema = Config.model_json_schema()
    for name, entry in [("Config", schema), *schema["$defs"].items()]:
        entry.pop("required", None)
        entry["additionalProperties"] = False
        entry["properties"] = {key: _lenient(kind) for key, kind in entry["properties"].items()}
        if name in ("File", "Part"):
            entry["type"] = ["object", "string"]
        if name == "Paper":
            names = entry["properties"].pop("only_claims")
            entry["properties"]["claims"] = {"anyOf": [entry["properties"]["claims"], names]}
        if name.lower() in SECTIONS.values():
            entry["properties"]["extends"] = {"type": "string"}
    return json.dumps(schema, separators=(",", ":")) + "\n"


def _lenient(kind: dict[str, Any]) -> dict[str, Any]:
    """A single value needs no brackets, and a number may stand for a text."""
    kind = {key: value for key, value in kind.items() if key != "title"}
    if kind.get("type") == "string" and "enum" not in kind:
        return kind | {"type": ["string", "number"]}
    if "anyOf" in kind:
        return kind | {"anyOf": list(map(_lenient, kind["anyOf"]))}
    if "items" in kind:
        return {"anyOf": [kind, kind["items"]]}
    if "additionalProperties" in kind:
        return kind | {"additionalProperties": _lenient(kind["additionalProperties"])}
    return kind


if __name__ == "__main__":
    FILE.write_text(json_schema(), encoding="utf-8")
