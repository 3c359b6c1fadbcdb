"""TMX, the format of translation memories and of OPUS."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.elements import read_elements
from nmt_repro.text.reading.lines import Purpose, Row
from nmt_repro.text.reading.multilingual import columns_error, file_and_columns, matching

_CODES = ("bpt", "ept", "it", "ph", "ut")  # hold the formatting of the original document


def read_units(part: Part, purpose: Purpose) -> Iterator[Row]:
    """A unit that lacks one of the languages has an empty side. One that lacks all is skipped."""
    file, columns = file_and_columns(part, purpose, "TMX")
    seen: dict[str, str] = {}
    has_pair = False
    for line, unit in read_elements(file, "tu"):
        texts: dict[str, str] = {}
        for variant in unit.iter("tuv"):
            language = variant.get("xml:lang") or variant.get("lang")  # before TMX 1.4
            if not language:
                raise UserError(f"{file}, line {line}: a <tuv> has no xml:lang.")
            texts.setdefault(language, " ".join(map(_text, variant.iter("seg"))).strip())
        names = [matching(column, texts) for column in columns]
        chosen = [name for found in names for name in found]
        if any(len(found) > 1 for found in names) or len(set(chosen)) < len(chosen):
            raise columns_error(f"{file}, line {line}", columns, texts)
        if not (has_pair := has_pair or all(names)):
            seen |= texts
        if chosen:
            yield line, [texts[found[0]] if found else "" for found in names]
    if not has_pair:
        raise columns_error(str(file), columns, seen)


def _text(element: Element) -> str:
    inner = (
        ("" if child.tag in _CODES else _text(child)) + (child.tail or "") for child in element
    )
    return (element.text or "") + "".join(inner)
