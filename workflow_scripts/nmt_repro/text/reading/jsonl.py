"""JSON lines: an object for each pair, flat or with Hugging Face's `translation` inside."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.lines import Purpose, Row, read_lines
from nmt_repro.text.reading.multilingual import columns_error, file_and_columns, matching

_USUAL_KEYS = (["source", "target"], ["src", "tgt"], ["src", "trg"])
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_objects(part: Part, purpose: Purpose) -> Iterator[Row]:
    """The first object decides the keys. Blank lines are skipped, and null is an empty side."""
    file, columns = file_and_columns(part, purpose, "JSON lines")
    choices = [columns, *([] if part.columns else (k[-len(columns) :] for k in _USUAL_KEYS))]
    keys: list[str] = []
    for number, line in enumerate(read_lines(file, purpose.keeps_nul), 1):
        if line.strip():
            where = f"{file}, line {number}"
            fields = _fields(line, where)
            keys = keys or _keys(choices, fields, where, is_chosen=bool(part.columns))
            yield number, [_text(fields, key, where, purpose) for key in keys]


def _fields(line: str, where: str) -> dict[str, Any]:
    cause = ""
    try:
        record = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        record, cause = None, f" ({error.msg}, at column {error.colno})"
    except (ValueError, RecursionError):  # too long a number, or nested too deep
        record = None
    if not isinstance(record, dict):
        advice = " `jq -c '.[]'` turns an array into such lines." if line.lstrip()[0] == "[" else ""
        raise UserError(f"{where}: expected one whole JSON object on the line{cause}.{advice}")
    fields = {key.lower(): value for key, value in record.items()}
    if isinstance(inner := fields.get("translation"), dict):
        return {key.lower(): value for key, value in inner.items()}
    return fields


def _keys(
    choices: list[list[str]], fields: dict[str, Any], where: str, is_chosen: bool
) -> list[str]:
    # Beside two other keys, `id` is more likely the pair's than the code of Indonesian.
    names = [key for key in fields if key != "id" or is_chosen or len(fields) <= 2]
    for columns in choices:
        found = [matching(column, names) for column in columns]
        if all(len(keys) == 1 for keys in found) and len({k[0] for k in found}) == len(found):
            return [keys[0] for keys in found]
    raise columns_error(where, choices[0], [ascii(key)[1:-1] for key in fields])


def _text(fields: dict[str, Any], key: str, where: str, purpose: Purpose) -> str:
    if key not in fields:
        raise UserError(f"{where}: the key {key!r} is missing.")
    text = "" if fields[key] is None else fields[key]
    if not isinstance(text, str):
        raise UserError(f"{where}: the value of {key!r} is not a string.")
    if _SURROGATE.search(text):
        raise UserError(f"{where}: {key!r} holds half of a surrogate pair, which is no character.")
    if "\0" in text and not purpose.keeps_nul:
        raise UserError(f"{where}: {key!r} holds a NUL character.")
    return re.sub("\r\n|[\r\n]", " ", text)
