"""Notices a file that is not in the format it is read in, before its markup passes for words."""

import re
from collections.abc import Sequence

from nmt_repro.errors import UserError

FIRST_LINES = 100  # that are looked at
_XML = ("<?xml", "<mteval", "<srcset", "<refset", "<tstset", "<tmx", "<dataset")
_FAIRSEQ = re.compile(r"[HD]-\d+\s+-?\d")
_JSON = re.compile(r'\[?\s*\{\s*"[^"]*"\s*:')
_CELLS = re.compile(r"[^\t]+\t|\d+ \|\|\| ")


def refuse_xml(name: object, lines: Sequence[str]) -> None:
    if not lines or not lines[0].lower().lstrip().startswith(_XML):
        return
    if any("<tmx" in line.lower() for line in lines):
        raise UserError(f"{name}, line 1: this is TMX. Set `format: tmx`, or name the file *.tmx.")
    raise UserError(
        f"{name}, line 1: this is XML or SGML. Name it *.sgm or set `format: sgml`, as a `source` "
        "or a `target`."
    )


def refuse_json(name: object, lines: Sequence[str]) -> None:
    if number := _first_of_most(_JSON, lines):
        raise UserError(
            f"{name}, line {number}: this is JSON. For a corpus set `format: jsonl`. Save finished "
            "translations as plain text, as with `jq -r .KEY`."
        )


def refuse_fields(name: object, lines: Sequence[str]) -> None:
    """Refuses fields in a file that should hold nothing but one segment on each line."""
    for number, line in enumerate(lines, 1):
        if _FAIRSEQ.match(line):
            raise UserError(
                f"{name}, line {number}: this is fairseq's output, with ids and scores. Keep the "
                "text, in the order of the source: `grep ^D- FILE | sort -V | cut -f 3-`."
            )
    refuse_json(name, lines)
    if first := _first_of_most(_CELLS, lines):
        raise UserError(
            f"{name}, line {first}: the lines have several cells, such as an id and a text. Keep "
            "the text alone, as with `cut -f 2`. In a corpus, `tsv` reads a table, and "
            "`format: lines` takes each line as it is."
        )


def _first_of_most(pattern: re.Pattern[str], lines: Sequence[str]) -> int | None:
    """The number of the first line that matches, if most of those that have text do."""
    filled = [(number, line) for number, line in enumerate(map(str.strip, lines), 1) if line]
    found = [number for number, line in filled if pattern.match(line)]
    return found[0] if 2 * len(found) > len(filled) else None
