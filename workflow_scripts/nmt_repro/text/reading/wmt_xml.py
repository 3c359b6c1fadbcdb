"""WMT's XML since 2021: each document holds its source, its references and systems' outputs."""

from collections import defaultdict
from typing import Literal

from nmt_repro.config.corpora import File
from nmt_repro.config.languages import standard_code
from nmt_repro.errors import UserError
from nmt_repro.text.reading.elements import Element, attribute, read_elements, text_of

Kind = Literal["src", "ref", "hyp"]
Segments = dict[str, str]  # by document and number, in the order of the file


def read_versions(file: File, kind: Kind, languages: tuple[str, str]) -> list[Segments]:
    """One for each translator or system. A segment that one of them left out is empty.

    As in SacreBLEU, test suites are left out, and so are the segments that have no reference.
    """
    texts: dict[tuple[str, str, str], Segments] = defaultdict(dict)
    for line, document in read_elements(file, "doc"):
        is_test_suite = attribute(document, "testsuite") is not None
        for text in () if is_test_suite else document.iterchildren("src", "ref", "hyp"):
            author = attribute(text, "translator") or attribute(text, "system") or ""
            language = standard_code(attribute(text, "lang") or "")
            segments = texts[text.tag, language, "" if text.tag == "src" else author]
            _add(segments, text, f"document {attribute(document, 'id')}", f"{file}, line {line}")

    language, other = map(standard_code, languages if kind == "src" else languages[::-1])
    found = sorted(key for key in texts if key[0] == kind)
    if not found:
        raise UserError(f"{file}: has no <{kind}> elements.")
    chosen = [key for key in found if key[1] == language] or found
    if language != other and all(key[1] == other for key in chosen):
        raise UserError(f"{file}: its <{kind}> is in {other}, but `languages` asks for {language}.")
    if kind == "hyp" and len(chosen) > 1:
        systems = ", ".join(key[2] for key in chosen)
        raise UserError(f"{file}: holds the outputs of {systems}. Take one out with wmt-unwrap.")

    references = [segments for key, segments in texts.items() if key[0] == "ref"]
    names = dict.fromkeys(
        n for key in sorted(texts, key=lambda k: k[0] != "src") for n in texts[key]
    )
    kept = [n for n in names if not references or any(version.get(n) for version in references)]
    if kind == "ref":
        return [{name: texts[key].get(name, "") for name in kept} for key in chosen]
    return [{name: texts[key][name] for name in kept if name in texts[key]} for key in chosen]


def _add(segments: Segments, text: Element, document: str, where: str) -> None:
    for segment in text.iter("seg"):
        name = f"{document}, segment {attribute(segment, 'id')}"
        if name in segments:
            raise UserError(f"{where}: {name} is there twice.")
        segments[name] = text_of(segment).strip()
