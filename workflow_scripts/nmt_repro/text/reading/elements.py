"""Streams the elements of well-formed XML, in the encoding that it declares."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from nmt_repro.config.corpora import File
from nmt_repro.errors import UserError
from nmt_repro.text.reading.archives import open_file

MAX_ELEMENT_BYTES = 10_000_000
_BLOCK = 1 << 16
Element = Any  # lxml's


def read_elements(file: File, tag: str) -> Iterator[tuple[int, Element]]:
    """Yields each element with its line. Tags and attributes get local names in lower case."""
    parser = etree.XMLPullParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    size = 0
    try:
        with open_file(file) as stream:
            for block in iter(lambda: stream.readline(_BLOCK), b""):
                if (size := size + len(block)) > MAX_ELEMENT_BYTES:
                    raise UserError(f"{file}: no <{tag}> ends within {MAX_ELEMENT_BYTES:,} bytes.")
                parser.feed(block.replace(b"XML:LANG=", b"xml:lang="))
                for _, element in parser.read_events():
                    element.tag = _local(element.tag)
                    if element.tag == tag:
                        yield element.sourceline, _checked(element, file)
                        _forget(element)
                        size = 0
            parser.close()
    except etree.XMLSyntaxError as error:
        where = f"{file}, line {error.lineno or 1}"
        raise UserError(f"{where}: this is not well-formed XML: {error.msg}.") from None


def attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.items() if _local(key) == name), None)


def text_of(element: Element, without: tuple[str, ...] = ()) -> str:
    """Returns all text inside, on one line. An entity of a DTD, such as &nbsp;, stays as it is."""
    inner = (("" if c.tag in without else text_of(c, without)) + (c.tail or "") for c in element)
    return ((element.text or "") + "".join(inner)).replace("\n", " ").replace("\r", " ")


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2].lower()


def _checked(element: Element, file: File) -> Element:
    if any(_local(outer.tag) == element.tag for outer in element.iterancestors()):
        where = f"{file}, line {element.sourceline}"
        raise UserError(f"{where}: a <{element.tag}> stands inside another.")
    for entity in element.iter(etree.Entity):
        dtd = element.getroottree().docinfo.internalDTD
        if dtd is not None and entity.name in (defined.name for defined in dtd.iterentities()):
            raise UserError(
                f"{file}, line {element.sourceline}: it uses its own entity {entity.name}. Expand "
                "it, as with `xmllint --noent`."
            )
    return element


def _forget(element: Element) -> None:
    """Frees what has been read. The element itself stays, empty, since the parser is behind it."""
    element.clear()
    while element.getprevious() is not None and element.getparent() is not None:
        del element.getparent()[0]
