"""What a language's code says: its usual form, and how the language is written."""

import re
from functools import cache

from langcodes import Language

DOTLESS_I = ("tr", "az", "crh", "gag")  # their capital I is that of a letter without a dot
CHINESE_SCRIPTS = ("Hans", "Hant", "Hani")
_SOUTH_EAST_ASIAN = ("Thai", "Laoo", "Khmr", "Mymr", "Lana", "Tale", "Talu", "Tavt")
_UNSPACED_SCRIPTS = (*CHINESE_SCRIPTS, *_SOUTH_EAST_ASIAN, "Jpan", "Tibt", "Yiii")
# langcodes takes Tagalog for Filipino, and `src`, which stands for any source, for Sardinian.
_EXCEPTIONS = dict(tgl="tl", src="src")


@cache
def standard_code(code: str) -> str:
    """The two-letter code of the language or its macrolanguage, if any: arb_Arab is ar."""
    code = re.split("[-_]", code.strip())[0].lower()
    if not re.fullmatch("[a-z]{3}", code) or code in _EXCEPTIONS:
        return _EXCEPTIONS.get(code, code)
    standard = Language.get(code).prefer_macrolanguage().language or code
    return standard if len(standard) == 2 else code


@cache
def script_of(code: str) -> str | None:
    """The usual one."""
    return Language.make(standard_code(code)).maximize().script


def is_unspaced(code: str) -> bool:
    """Whether the language is written without spaces between its words."""
    return script_of(code) in _UNSPACED_SCRIPTS
