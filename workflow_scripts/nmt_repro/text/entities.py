"""HTML entities, which many corpora have in place of `&` and of quotation marks."""

import html
import re
from html.entities import html5

_ENTITY = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")


def decode_entities(text: str) -> str:
    """Once, and only whole ones: `html.unescape` would also take `?a=1&copy=2` for a sign."""

    def character(entity: re.Match[str]) -> str:
        is_known = entity[1].startswith("#") or f"{entity[1]};" in html5
        return re.sub("[\r\n]", " ", html.unescape(entity[0])) if is_known else entity[0]

    return _ENTITY.sub(character, text) if "&" in text else text
