"""Any text as LaTeX that compiles, under any engine and with no package, and how wide it is."""

import re
import unicodedata

from pylatexenc.latexencode import unicode_to_latex

_MACROS = {
    r"\unicodetext": r"[1]{\ifdefined\Umathchar#1\else[needs XeLaTeX]\fi}",
    r"\latintext": r"[1]{{\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi#1}}",
}
# pylatexenc has more signs, but those need packages.
_PLAIN = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ&%$#_{}\\~^<>→≤≥"
_SIGNS = {sign: unicode_to_latex(sign) for sign in _PLAIN} | {
    "|": "$|$",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "[": "{[}",  # after \\, a bracket would open an argument
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "*": "$^*$",
    "ᵣ": "$_r$",
    "ₐ": "$_a$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": "--",
    "\N{MINUS SIGN}": "$-$",
    "\N{DOUBLE LOW-9 QUOTATION MARK}": ",,",
}
_ONLY_IN_T1 = "ÐðÞþĄąĐđĘęĮįŊŋŲų«»"
# What pdfLaTeX can set, beside the signs above.
_KNOWN = "¡¿«»À-ÖØ-öø-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț\u2014\u2018\u2019\u201c\u201d\u2026"
_OTHER = re.compile(f"([^ -~{_KNOWN}{re.escape(''.join(_SIGNS))}]+)")
_SIGNS |= {letter: rf"\latintext{{{letter}}}" for letter in _ONLY_IN_T1}
# Between two characters that a font would join into a third, as it does -- and ''.
_LIGATURE = re.compile(r"(?<=[-\u2013])(?=[-\u2013])|(?<=')(?=')|(?<=,)(?=,)")
_SIGNS["\0"] = r"\/"

# In ems, of Computer Modern or Times, whichever is the wider.
_WIDTHS = {
    0.28: "il.,:;'![]|",
    0.34: " jf-",
    0.4: "trs()I",
    0.45: "cez",
    0.5: "0123456789ago/_\N{EN DASH}†*$",
    0.56: 'bdhnpukqvxyJS?"',
    0.69: "EFLPZ",
    0.78: "wABCDGHKNOQRTUVXY+=<>±\N{MINUS SIGN}",
    0.84: "mΔ%&#",
}
_EMS = {character: width for width, characters in _WIDTHS.items() for character in characters}
_POINTS_PER_EM = 9.3  # of 9-point type, whose letters are a little wider than those of 10-point


def with_macros(latex: str) -> str:
    """Returns the LaTeX after the definitions of the macros that it uses."""
    used = (f"\\providecommand{{{n}}}{body}\n" for n, body in _MACROS.items() if n in latex)
    return "".join(used) + latex


def _printable(text: str) -> str:
    kept = (c for c in re.sub(r"\s", " ", text) if unicodedata.category(c)[0] != "C")
    return unicodedata.normalize("NFC", "".join(kept))


def latex_text(text: str) -> str:
    return "".join(
        rf"\unicodetext{{{piece}}}"
        if number % 2
        else _LIGATURE.sub("\0", piece).translate(str.maketrans(_SIGNS))
        for number, piece in enumerate(_OTHER.split(_printable(text)))
    )


def pieces_of(word: str, widest: float) -> list[str]:
    """Splits a word that is too wide, such as a signature, where a line may break."""
    if text_width(word) <= widest:
        return [word]
    pieces: list[str] = []
    for number, run in enumerate(_OTHER.split(_printable(word))):
        for piece in [run] if number % 2 else re.findall("[^|_/-]*[|_/-]|[^|_/-]+", run):
            is_short = number % 2 or text_width(piece) <= widest
            pieces += [piece] if is_short else re.findall(".{1,5}", piece)
    return pieces


def latex_prose(text: str, widest_word: float = 100) -> str:
    """Returns a paragraph as LaTeX whose lines can break."""
    return " ".join(
        r"\allowbreak{}".join(map(latex_text, pieces_of(word, widest_word)))
        for word in re.split(r"\s", text)
    )


def text_width(text: str) -> float:
    """Returns the width of 9-point text in points. It is rather too much than too little."""

    def ems(piece: str) -> float:
        return sum(_EMS.get(unicodedata.normalize("NFD", c)[0], 1.03) for c in piece)

    return _POINTS_PER_EM * sum(
        max(ems(piece), ems("[needs XeLaTeX]") if number % 2 else 0)
        for number, piece in enumerate(_OTHER.split(_printable(text)))
    )
