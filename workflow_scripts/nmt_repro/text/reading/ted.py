"""IWSLT's train.tags files: lines of text, with lines of tags around each talk."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from nmt_repro.config.corpora import File, Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.lines import Purpose, Row, read_lines

_TAG = re.compile(r"</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)\b")
_TITLE_TAGS = re.compile(r"</?(title|description)>")


def read_talks(part: Part, purpose: Purpose) -> Iterator[Row]:
    sides = [_text(file, part.format == "ted_with_titles", purpose) for file in part.files]
    for lines in zip_longest(*sides, fillvalue=(0, -1, "")):
        numbers, talks, texts = zip(*lines, strict=True)
        if len(set(talks)) > 1:
            locations = [
                f"{file}, line {number}" if number else f"the end of {file}"
                for file, number in zip(part.files, numbers, strict=True)
            ]
            raise UserError(f"{' and '.join(locations)}: a talk has more lines on one side.")
        yield numbers[0], texts


def _text(file: File, with_titles: bool, purpose: Purpose) -> Iterator[tuple[int, int, str]]:
    """Each line of text, after its own number and that of its talk."""
    talk = 0
    for number, line in enumerate(map(str.strip, read_lines(file, purpose.keeps_nul)), 1):
        tag = _TAG.match(line)
        if not tag:
            yield number, talk, line
        elif tag[0] == "<url":
            talk += 1
        elif with_titles and _TITLE_TAGS.match(line):
            yield number, talk, _TITLE_TAGS.sub("", line)


def talk_ids(file: File) -> set[str]:
    """Returns the ids of the talks, in train.tags and in IWSLT's XML alike."""
    lines = (line for line in read_lines(file, keep_nul=True) if "<talkid>" in line)
    return {found for line in lines for found in re.findall(r"<talkid>\s*([^<\s]+)", line)}
