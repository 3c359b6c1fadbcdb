"""TMX, the format of translation memories and of OPUS."""

from collections.abc import Iterator

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.elements import attribute, read_elements, text_of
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
            language = attribute(variant, "lang")
            if not language:
                raise UserError(f"{file}, line {line}: a <tuv> has no xml:lang.")
            segments = (text_of(segment, without=_CODES) for segment in variant.iter("seg"))
            texts.setdefault(language, " ".join(segments).strip())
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
