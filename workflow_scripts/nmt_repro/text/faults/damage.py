"""What another program has left in a line: markers, special tokens, or a wrong encoding."""

import codecs
import re
import unicodedata
from collections.abc import Iterator

from nmt_repro.config.corpora import Fault

# Those of subword-nmt, SentencePiece, OpenNMT, WordPiece and GPT-2. Maltese words may begin with
# the last one, so it counts only in three words in a row.
_MARKER = re.compile(
    r"(?<=[^\s@])@@(?= |$)|\u2581(?=\w)|\uffed|(?<=\w )##(?=[^\W\d])|\u0120(?=\S+ \u0120\S+ \u0120)"
)
# <unk> is not among them: it stands for a word that the model got wrong.
_SPECIAL_TOKEN = re.compile(
    r"</s>|<(s|pad|eos|bos|sos|blank|extra_id_\d+|(start|end)_of_turn|2[a-z]{2,3})>"
    r"|<\|\w+\|>|\[(CLS|SEP|PAD|EOS|BOS|/?INST)\]|__[a-z]{2,3}(_[A-Za-z]{2,4})?__"
    r"|^\s*(>>[a-z]{2,3}(_\w+)?<<|[a-z]{3}_[A-Z][a-z]{3}\b|[a-z]{2}_[A-Z]{2}\b)",
)
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")
# In which UTF-8 is commonly misread: by Windows in several regions, by a Mac, and by DOS.
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "mac_roman", "cp437", "cp850")
# These stand beside an accented letter in sound text too, as after the French article.
_QUOTES_AND_GAPS = "\u2018\u2019\u201c\u201d\u00ab\u00bb\u2026\u2013\u2014\u00a0"

EXPLANATIONS: dict[Fault, tuple[str, str]] = {
    "subword_markers": (
        "the text is split into subwords ({})",
        "Training and scores would take the pieces for words. Join them first.",
    ),
    "special_tokens": (
        "the text has a model's special tokens ({})",
        "They would count as words. Remove them, as `skip_special_tokens=True` does.",
    ),
    "mojibake": (
        "the text was saved again after it had been read in a wrong encoding ({})",
        "Get the original file, or mend this one, as the program `ftfy` does.",
    ),
    "decomposed_accents": (
        "letters are stored apart from their accents ({})",
        "Models and metrics take them for other letters than the composed ones. Convert the file "
        "to Unicode's form NFC, as with `uconv -x any-nfc`.",
    ),
}


def damage_in(line: str, is_target: bool) -> Iterator[tuple[Fault, str]]:
    """Yields each kind of damage that the line has, with an example of it.

    A source may have special tokens, since that is how a model is told what to write.
    """
    if marker := _MARKER.search(line):
        yield "subword_markers", marker[0]
    if is_target and (token := _SPECIAL_TOKEN.search(line)):
        yield "special_tokens", token[0].strip()
    if not line.isascii():
        if example := _misread(line):
            yield "mojibake", example
        if len(unicodedata.normalize("NFC", line)) < len(line):
            yield "decomposed_accents", "NFD"


def _misread(line: str) -> str:
    """Returns an example, if the line's characters spell UTF-8 in the bytes of a code page."""
    if "\N{REPLACEMENT CHARACTER}" in line:
        return "U+FFFD in place of a character"
    runs = _NON_ASCII_RUN.findall(line)
    if len(runs[0]) == 1 and runs[0] not in "ÃÂ":  # a no-break space after these is often lost
        return ""
    whole = [run for run in runs if run not in ("Ã", "Â")]
    if all(len(run) == 2 and run.strip(_QUOTES_AND_GAPS) != run for run in whole):
        whole = [run for run in whole if run[0] in "ÃÂÅÐÑ"]
    for code_page in _CODE_PAGES if whole else ():
        try:
            meant = [run.encode(code_page, "as_latin_1").decode() for run in whole]
        except UnicodeError:
            continue
        return f"{whole[0][:12]} for {meant[0][:4]}"
    return ""


def _as_latin_1(error: UnicodeError) -> tuple[bytes, int]:
    """Programs pass on the bytes that a code page leaves undefined as Latin-1's characters."""
    assert isinstance(error, UnicodeEncodeError)
    undefined = error.object[error.start : error.end]
    if max(undefined) > "\x9f":
        raise error
    return undefined.encode("latin-1"), error.end


codecs.register_error("as_latin_1", _as_latin_1)
