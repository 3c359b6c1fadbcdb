"""Any text as LaTeX that compiles, under any engine and with no package, and how wide it is."""

import re
import unicodedata

_MACROS = {
    r"\unicodetext": r"[1]{\ifdefined\Umathchar#1\else[needs XeLaTeX]\fi}",
    r"\latintext": r"[1]{{\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi#1}}",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SIGNS = {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.replace('mbda', 'mda')}"
    ): f"$\\{name}$"
    for name in _GREEK.split()
}
_SIGNS |= {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": "$|$",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "[": "{[}",  # after \\, a bracket would open an argument
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "*": "$^*$",
    "→": r"$\rightarrow$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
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
    """After the definitions of those that it uses."""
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
    """Where a word such as a signature may be broken, if it must be."""
    if text_width(word) <= widest:
        return [word]
    pieces: list[str] = []
    for number, run in enumerate(_OTHER.split(_printable(word))):
        for piece in [run] if number % 2 else re.findall("[^|_/-]*[|_/-]|[^|_/-]+", run):
            is_short = number % 2 or text_width(piece) <= widest
            pieces += [piece] if is_short else re.findall(".{1,5}", piece)
    return pieces


def latex_prose(text: str, widest_word: float = 100) -> str:
    """For a paragraph, whose lines must be able to break."""
    return " ".join(
        r"\allowbreak{}".join(map(latex_text, pieces_of(word, widest_word)))
        for word in re.split(r"\s", text)
    )


def text_width(text: str) -> float:
    """In points, of 9-point type. It is rather too much than too little."""

    def ems(piece: str) -> float:
        return sum(_EMS.get(unicodedata.normalize("NFD", c)[0], 1.03) for c in piece)

    return _POINTS_PER_EM * sum(
        max(ems(piece), ems("[needs XeLaTeX]") if number % 2 else 0)
        for number, piece in enumerate(_OTHER.split(_printable(text)))
    )
