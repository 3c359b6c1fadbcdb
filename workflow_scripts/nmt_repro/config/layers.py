"""Reads config files, lays them over each other, and resolves `extends`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from nmt_repro.config.corpora import spelt_out
from nmt_repro.config.yaml_text import parse_yaml
from nmt_repro.errors import UserError, unknown
from nmt_repro.paths import BUILT_IN_CONFIGS

SECTIONS = {
    "files": "file",
    "datasets": "dataset",
    "systems": "system",
    "recipes": "recipe",
    "studies": "study",
    "papers": "paper",
}
MAX_BYTES = 1_000_000
MAX_PARENTS = 50
Keys = Sequence[str | int]


@dataclass(frozen=True)
class Layer:
    origin: str
    values: Mapping[Any, Any]

    @classmethod
    def read(cls, path: Path) -> "Layer":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise UserError(f"{path}: a config may have at most {MAX_BYTES:,} bytes.")
            text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise UserError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
        values = parse_yaml(text, str(path), is_trusted=path in BUILT_IN_CONFIGS)
        if not isinstance(values, dict):
            raise UserError(f"{path}: expected keys such as `run:` and `studies:`.")
        return cls(str(path), values)

    def error(self, keys: Keys, message: str) -> UserError:
        """An error that names the line of the deepest of `keys` that this layer has."""
        node: Any = self.values
        line = ""
        for key in keys:
            if isinstance(key, int):  # a list of one needs no brackets
                if isinstance(node, CommentedSeq) and key < len(node):
                    line, node = f", line {node.lc.item(key)[0] + 1}", node[key]
                continue
            found = [k for k in node if str(k) == str(key)] if isinstance(node, dict) else []
            if not found:
                break
            if isinstance(node, CommentedMap) and found[0] in (node.lc.data or {}):
                line = f", line {node.lc.key(found[0])[0] + 1}"
            node = node[found[0]]
        location = ".".join(key for key in keys if isinstance(key, str))
        return UserError(f"{self.origin}{line}: {location}: {message}")

    def entries(self, section: str) -> dict[str, Any]:
        entries = self.values.get(section) or {}
        if not isinstance(entries, dict):
            raise self.error([section], "expected names, each followed by its settings.")
        return {str(name): entry for name, entry in entries.items()}


class Stack:
    """Layers from the built-in ones up. An entry replaces those of its name below it, whole."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.entries = {
            section: [layer.entries(section) for layer in layers] for section in SECTIONS
        }

    def merged(self) -> dict[str, Any]:
        values = {str(k): _plain(v) for layer in self.layers for k, v in layer.values.items()}
        values = {key: value for key, value in values.items() if value is not None}
        for section in SECTIONS:
            values[section] = {name: self._resolve(section, name) for name in self._names(section)}
        return values

    def error(self, keys: Keys, message: str) -> UserError:
        """An error at `keys`, placed where the user wrote the value, in the entry or a parent."""
        section = str(keys[0])
        if section in SECTIONS and len(keys) > 1 and keys[1] in self._names(section):
            lineage = list(self._lineage(section, str(keys[1])))
            with_key = [
                ancestor for ancestor in lineage if len(keys) > 2 and keys[2] in ancestor[2]
            ]
            keys = ["claims" if key == "only_claims" else key for key in keys]
            level, name, _ = (with_key or lineage)[0]
            if level < lineage[0][0]:  # inherited from a lower layer, where it was no fault
                level, name, _ = lineage[0]
            return self.layers[level].error([section, name, *keys[2:]], message)
        layers = [layer for layer in self.layers if section in map(str, layer.values)]
        return (layers or self.layers)[-1].error(keys, message)

    def is_built_in(self, section: str, name: str, key: str | None = None) -> bool:
        """Whether the user has left an entry, or one key of it, as the built-in config has it."""
        levels = (
            level for level, _, entry in self._lineage(section, name) if not key or key in entry
        )
        return next(levels, len(self.layers)) < len(BUILT_IN_CONFIGS)

    def _names(self, section: str) -> list[str]:
        return list({name: None for entries in self.entries[section] for name in entries})

    def _resolve(self, section: str, name: str) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for _, owner, entry in self._lineage(section, name):
            # A variant must not appear in a table under the label of its parent.
            settings = {k: v for k, v in entry.items() if k != "label" or owner == name} | settings
        settings.pop("extends", None)
        return settings

    def _lineage(self, section: str, name: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """The layer, name and own settings of an entry, and then of each that it extends."""
        levels = self.entries[section]
        level = max(index for index, entries in enumerate(levels) if name in entries)
        seen: set[tuple[int, str]] = set()
        while True:
            entry, layer = _plain(levels[level][name] or {}), self.layers[level]
            if section == "files" and isinstance(entry, str):
                entry = spelt_out(entry)
            if not isinstance(entry, dict):
                raise layer.error([section, name], "expected settings, as `key: value`.")
            if section == "papers":
                entry = _as_paper(name, entry, any(name in entries for entries in levels[:level]))
            if (level, name) in seen:
                raise layer.error([section, name, "extends"], "these entries extend each other.")
            if len(seen) == MAX_PARENTS:
                raise layer.error([section, name], f"`extends` may be {MAX_PARENTS} deep at most.")
            seen.add((level, name))
            yield level, name, entry
            if "extends" not in entry:
                return
            parent = str(entry["extends"])
            # An entry that extends its own name builds on the one that it replaces.
            visible = levels[:level] if parent == name else levels
            found = [index for index, entries in enumerate(visible) if parent in entries]
            if not found:
                others = set(self._names(section)) - {name}
                message = unknown(SECTIONS[section], parent, sorted(others))
                raise layer.error([section, name, "extends"], message)
            level, name = found[-1], parent


def _as_paper(name: str, entry: dict[str, Any], replaces_one: bool) -> dict[str, Any]:
    """An entry without a title adjusts the paper of its name, and a list picks among its claims."""
    if replaces_one and "title" not in entry:
        entry = {"extends": name} | entry
    if not isinstance(entry.get("claims", {}), dict):
        entry["only_claims"] = entry.pop("claims")
    return entry


def _plain(value: Any) -> Any:
    """Built-in containers with text keys: a test set may well be called 2016."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
