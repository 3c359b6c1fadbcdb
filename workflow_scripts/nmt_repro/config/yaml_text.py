"""Reads YAML 1.2, unlike Snakemake's own reader: `5e-4` is a number and `no` is Norwegian."""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import ruamel.yaml
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from nmt_repro.config.values import Numeral
from nmt_repro.errors import UserError

MAX_DEPTH = 50
MAX_VALUES = 200_000


class _Integer(Numeral, int):
    pass


class _Float(Numeral, float):
    pass


class _Constructor(RoundTripConstructor):
    """Numbers keep their spelling and dates stay text, since either may be a name."""

    def integer(self, node: Any) -> Numeral:
        return _Integer(self.construct_yaml_int(node)).written(node.value)

    def real(self, node: Any) -> Numeral:
        return _Float(self.construct_yaml_float(node)).written(node.value)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.integer)
_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.real)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse_yaml(text: str, origin: str, is_trusted: bool = False) -> Any:
    """The project's own files are trusted. To spare each call their parsing, it is cached."""
    if not is_trusted:
        return _parse(text, origin, is_trusted)
    version = f"{sys.implementation.cache_tag}-{ruamel.yaml.__version__}"
    key = hashlib.sha256(Path(__file__).read_bytes() + f"{version}{text}".encode()).digest()
    cache = Path(__file__).with_name("__pycache__") / f"{Path(origin).name}.{version}.pickle"
    with suppress(OSError, EOFError, pickle.UnpicklingError):  # missing, or being written
        if (stored := cache.read_bytes()).startswith(key):
            return pickle.loads(stored[len(key) :])
    values = _parse(text, origin, is_trusted)
    with suppress(OSError):  # an installed project may be read-only
        cache.write_bytes(key + pickle.dumps(values))
    return values


def _parse(text: str, origin: str, is_trusted: bool) -> Any:
    reader = YAML()
    reader.Constructor = _Constructor
    try:
        if not is_trusted:
            _check_size(text, origin)
        return reader.load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f"{origin}, line {mark.line + 1}" if mark else origin
        raise UserError(f"{location}: not YAML: {getattr(error, 'problem', error)}.") from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        AssertionError,
        OverflowError,
    ) as error:
        # As for `!!int x`, or a mapping as a key.
        raise UserError(f"{origin}: a value cannot be read: {error!r}.") from None


def _check_size(text: str, origin: str) -> None:
    """Before anything is built. An alias counts as all that it stands for."""
    sizes: dict[str, tuple[int, int]] = {}  # by anchor, its values and its depth
    open_nodes: list[list[Any]] = []  # each with its anchor, the values before it, and its depth
    values = 0
    for event in YAML().parse(text):
        size, depth = 0, 0
        if isinstance(event, CollectionStartEvent):
            sizes.pop(event.anchor, None)
            open_nodes.append([event.anchor, values, 0])
            size = 1
        elif isinstance(event, CollectionEndEvent):
            anchor, before, inner = open_nodes.pop()
            sizes[anchor] = values - before, (depth := inner + 1)
        elif isinstance(event, AliasEvent):
            is_endless = any(event.anchor == node[0] for node in open_nodes)
            size, depth = (MAX_VALUES + 1, 0) if is_endless else sizes.get(event.anchor, (1, 0))
        elif isinstance(event, ScalarEvent):
            size = 1
        values += size
        if open_nodes:
            open_nodes[-1][2] = max(open_nodes[-1][2], depth)
        if values > MAX_VALUES or len(open_nodes) + depth > MAX_DEPTH:
            raise UserError(
                f"{origin}, line {event.start_mark.line + 1}: with its aliases expanded, a config "
                f"may have at most {MAX_VALUES:,} values, nested {MAX_DEPTH} deep."
            )
