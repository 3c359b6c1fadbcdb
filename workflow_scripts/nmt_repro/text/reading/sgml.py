"""The SGML and XML of WMT, NIST and IWSLT. By pattern, since much of it is not well formed."""

import re
from collections import defaultdict
from collections.abc import Iterator

from nmt_repro.config.corpora import File, Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.lines import Purpose, Row, read_lines
from nmt_repro.text.reading.markup import refuse_xml
from nmt_repro.text.reading.wmt_xml import Kind, Segments, read_versions

MAX_CHARACTERS = 200_000_000

_TAG = re.compile(
    r"<(?P<tag>refset|doc)\b(?P<attributes>[^<>]*)>"
    r"|<seg\b(?P<id>[^<>]*?)(?:/>|>(?P<text>.*?)(?P<end></seg\s*>|<seg\b|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_OTHER_ROOT = re.compile(r"<(dataset|tmx)\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")


def read_segments(part: Part, purpose: Purpose) -> Iterator[Row]:
    """Yields the segments in the order of the source.

    The other files are matched by name, and never by position.
    """
    versions = []
    if part.source:
        versions = [(part.source, version) for version in _versions(part.source, "src", purpose)]
    if len(versions) > 1:
        raise UserError(f"{part.source}: holds several versions of its text, as references do.")
    kind: Kind = "hyp" if purpose.role == "translation" else "ref"
    for file in part.target or ():
        versions += [(file, version) for version in _versions(file, kind, purpose)]
    if (found := len(versions) - part.has_source) != part.reference_count:
        raise UserError(
            f"{', '.join(map(str, part.target or ()))}: expected {part.reference_count} "
            f"translations of the text, but found {found}. Is `references: {found}` meant?"
        )
    first_file, first = versions[0]
    for file, segments in versions[1:]:
        for name in (name for name in first if name not in segments):
            raise UserError(f"{file} lacks {name}, which {first_file} has.")
        for name in (name for name in segments if name not in first):
            raise UserError(f"{first_file} lacks {name}, which {file} has.")
    for name in first:
        yield name, [segments[name] for _, segments in versions]


def _versions(file: File, kind: Kind, purpose: Purpose) -> list[Segments]:
    """One for each translator. XML tells them apart by refset, and SGML by a document's sysid."""
    markup = _whole(file, purpose)
    if root := _OTHER_ROOT.search(markup, 0, 2000):
        if root[1].lower() == "tmx":
            refuse_xml(file, [root[0]])
        return read_versions(file, kind, purpose.languages)
    versions: dict[tuple[int, str], Segments] = defaultdict(dict)
    refset, document = 0, dict[str, str]()
    for match in _TAG.finditer(markup):
        if match["tag"]:
            refset += match["tag"].lower() == "refset"
            document = _attributes(match["attributes"])
            continue
        segments = versions[refset, document.get("sysid", "")]
        name = f"document {document.get('docid')}, segment {_attributes(match['id']).get('id')}"
        is_open = match["end"] is not None and not match["end"].startswith("</")
        if is_open or name in segments:
            line = markup.count("\n", 0, match.start()) + 1
            cause = "is not closed" if is_open else "is there twice"
            raise UserError(f"{file}, line {line}: {name} {cause}.")
        segments[name] = (match["text"] or "").replace("\n", " ").strip()
    if not versions:
        raise UserError(f"{file}: has no <seg> elements.")
    return list(versions.values())


def _whole(file: File, purpose: Purpose) -> str:
    lines, size = [], 0
    for line in read_lines(file, purpose.keeps_nul):
        lines.append(line)
        if (size := size + len(line) + 1) > MAX_CHARACTERS:
            raise UserError(f"{file}: SGML may have at most {MAX_CHARACTERS:,} characters.")
    return "\n".join(lines)


def _attributes(text: str) -> dict[str, str]:
    return {name.lower(): "".join(value).strip() for name, *value in _ATTRIBUTE.findall(text)}
