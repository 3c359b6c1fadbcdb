"""Streams the elements of well-formed XML, in the encoding that it declares."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from nmt_repro.config.corpora import File
from nmt_repro.errors import UserError
from nmt_repro.text.reading.archives import open_file

MAX_ELEMENT_BYTES = 10_000_000
MAX_DEPTH = 100
_BLOCK = 1 << 16


def read_elements(file: File, tag: str) -> Iterator[tuple[int, Element]]:
    """Each with the line of its start. Tags and the names of attributes are in lower case."""
    collector, size = _Collector(file, tag), 0
    with open_file(file) as stream:
        while block := stream.read(_BLOCK):
            if (size := size + len(block)) > MAX_ELEMENT_BYTES:
                raise collector.error(f"no <{tag}> ends within {MAX_ELEMENT_BYTES:,} bytes")
            for found in collector.feed(block):
                size = 0
                yield found
    yield from collector.feed(b"")


class _Collector:
    def __init__(self, file: File, tag: str) -> None:
        self.file, self.tag = file, tag
        self.found: list[tuple[int, Element]] = []
        self.builder: TreeBuilder | None = None  # within an element that is wanted
        self.depth = self.wanted_depth = self.line = 0
        self.parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        # One that a DTD elsewhere would define, such as &nbsp;. expat would drop it.
        parser.SkippedEntityHandler = lambda name, _: self._text(f"&{name};")
        parser.EntityDeclHandler = self._refuse_entity

    def feed(self, block: bytes) -> list[tuple[int, Element]]:
        """An empty block ends the file."""
        try:
            self.parser.Parse(block, not block)
        except expat.ExpatError as error:
            cause = f"{expat.ErrorString(error.code)}, at column {error.offset + 1}"
            raise self.error(f"this is not well-formed XML: {cause}") from None
        except (LookupError, ValueError):
            raise self.error("its encoding cannot be read. Save the file as UTF-8") from None
        found, self.found = self.found, []
        return found

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.file}, line {self.parser.CurrentLineNumber}: {cause}.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(f"elements may be nested at most {MAX_DEPTH} deep")
        if tag.lower() == self.tag:
            if self.builder:
                raise self.error(f"a <{self.tag}> stands inside another")
            self.builder, self.wanted_depth = TreeBuilder(), self.depth
            self.line = self.parser.CurrentLineNumber
        if self.builder:
            self.builder.start(tag.lower(), {k.lower(): v for k, v in attributes.items()})

    def _text(self, text: str) -> None:
        if self.builder:
            self.builder.data(text.replace("\n", " ").replace("\r", " "))

    def _end(self, tag: str) -> None:
        if self.builder:
            element = self.builder.end(tag.lower())
            if self.depth == self.wanted_depth:
                self.found.append((self.line, element))
                self.builder = None
        self.depth -= 1

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self.error(f"it defines the entity {name}. Expand it, as with `xmllint --noent`")
