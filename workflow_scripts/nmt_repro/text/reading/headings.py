"""What the headings of a table say about its columns."""

import re
from collections.abc import Sequence

from nmt_repro.config.languages import standard_code

_WORD = r"[\w-]{1,20}([./:][\w-]{1,20})?"
_TERM = "source|target|text|sentence|segment|translation|reference|original"
# One or two words, or up to four with such a term, and perhaps a remark in brackets.
_LIKE_A_HEADING = re.compile(
    rf"(?i)({_WORD}( {_WORD})?|(?=.{{0,60}}\b({_TERM})s?\b){_WORD}( {_WORD}){{2,3}})"
    r"( ?[(\[].{1,30}[)\]]| [-/|] [\w-]{1,20})?:?"
)
_INDEX_HEADING = re.compile(r"|Unnamed: \d+")  # as pandas writes it, once and twice
_SIDES = (
    {"source", "src", "original", "input"},
    {"target", "tgt", "trg", "translation", "reference", "ref"},
)
_FILLERS = {"text", "sentence", "sentences", "segment", "in", "lang", "language"}.union(*_SIDES)
_SUBTAG = re.compile(
    r"(?<=[a-z]{2})[-_](?:[a-z]{2}|\d{3}|latn|cyrl|arab|han[gst]|jpan|deva|thai)\b"
)
# The names of the most translated languages, in English and in themselves. Any code works too.
_NAMES = """
    af afrikaans, am amharic, ar arabic العربية, az azerbaijani, bg bulgarian български,
    bn bengali, ca catalan català, cs czech čeština, cy welsh, da danish dansk, de german deutsch,
    el greek ελληνικά, en english englisch anglais inglés, es spanish español, et estonian eesti,
    eu basque, fa persian farsi فارسی, fi finnish suomi, fr french français, ga irish,
    gu gujarati, ha hausa, he hebrew עברית, hi hindi, hr croatian hrvatski, hu hungarian magyar,
    hy armenian, id indonesian, is icelandic, it italian italiano, ja japanese 日本語, ka georgian,
    kk kazakh, km khmer, ko korean 한국어, lo lao, lt lithuanian, lv latvian, ml malayalam,
    mn mongolian, mr marathi, ms malay, mt maltese, my burmese, ne nepali, nl dutch nederlands,
    no norwegian norsk, pa punjabi, pl polish polski, ps pashto, pt portuguese português,
    ro romanian română, ru russian русский, si sinhala, sk slovak, sl slovenian, so somali,
    sq albanian, sr serbian, sv swedish svenska, sw swahili, ta tamil, te telugu, th thai ไทย,
    tl tagalog, tr turkish türkçe, uk ukrainian українська, ur urdu, uz uzbek, vi vietnamese,
    xh xhosa, yo yoruba, zh chinese 中文, zu zulu
"""
_CODES = {name: code for code, *names in map(str.split, _NAMES.split(",")) for name in names}


def looks_like_a_header(cells: Sequence[str]) -> bool:
    return all(_LIKE_A_HEADING.fullmatch(cell.strip()) for cell in cells)


def is_an_index(heading: str, cells: Sequence[str]) -> bool:
    """Whether a column has no name and numbers the rows, as the index of pandas does."""
    is_unnamed = _INDEX_HEADING.fullmatch(heading.strip())
    return bool(is_unnamed) and all(cell.strip().isdecimal() for cell in cells)


def named_columns(
    cells: Sequence[str], languages: tuple[str, str], is_header: bool = False
) -> list[int] | None:
    """Returns the indices of the source and the target, if the row's cells name both.

    Languages count before words such as "source", since one table may serve both directions. In a
    row of two cells that is known to be a header, one language is enough.
    """
    words = [_words(cell) for cell in cells]
    codes = [_language(own) for own in words]
    found = [[n for n, code in enumerate(codes) if code == standard_code(x)] for x in languages]
    if len(cells) > 2:  # beside two other columns, `id` is more likely the pair's than Indonesian
        found = [[n for n in each if words[n] != ["id"]] or each for each in found]
    if is_header and len(cells) == 2 and sorted(map(len, found)) == [0, 1]:
        return [0, 1] if found in ([[0], []], [[], [1]]) else [1, 0]
    if not all(found) or languages[0] == languages[1]:
        found = [[n for n, own in enumerate(words) if _names(own, side)] for side in _SIDES]
        if not found[0]:  # as in `text, translation`
            found[0] = [n for n, own in enumerate(words) if own in (["text"], ["sentence"])]
    if [len(each) for each in found] == [1, 1] and found[0] != found[1]:
        return [found[0][0], found[1][0]]
    return None


def _words(cell: str) -> list[str]:
    if len(cell) > 60 or cell.rstrip().endswith((".", "!", "?")):
        return []
    return re.findall(
        r"[^\W_]+", _SUBTAG.sub("", cell.lower()) if _has_code(cell) else cell.lower()
    )


def _has_code(cell: str) -> bool:
    """Tells de_DE, where the second part is a region, from text_de, where it is the language."""
    return not set(re.findall(r"([a-z]+)[-_]", cell.lower())) & _FILLERS


def _names(words: list[str], side: set[str]) -> bool:
    return bool(side.intersection(words)) and _FILLERS.issuperset(words)


def _language(words: list[str]) -> str | None:
    """Returns the code of the language, if all words but those such as "text" name the same."""
    codes = {_CODES.get(word) or standard_code(word) for word in words if word not in _FILLERS}
    return codes.pop() if len(codes) == 1 else None
