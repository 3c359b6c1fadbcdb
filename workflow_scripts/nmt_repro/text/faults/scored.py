"""Finds references and finished translations that a dataset's metrics would score wrongly."""

import re
from collections.abc import Collection, Iterator, Sequence

from nmt_repro.config.corpora import WORD_BLEUS, Tokenization
from nmt_repro.config.languages import is_unspaced
from nmt_repro.text.faults.alignment import find_shift
from nmt_repro.text.faults.findings import Finding
from nmt_repro.text.faults.parts import lines_apart
from nmt_repro.text.reading.bitext import Segment

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters.
_UNSPACED_LETTER = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_ON_TOKENS = {"tokenized_bleu", "compound_bleu"}
_SAMPLED_LINES = 1000


def find_in_references(
    segments: Sequence[Segment], settings: Tokenization, metrics: Collection[str]
) -> Iterator[Finding]:
    references, place = [segment.references[0] for segment in segments], segments[0].where(1)
    language, text = settings.languages[1], "".join(references[:_SAMPLED_LINES])
    lacks_spaces = len(_UNSPACED_LETTER.findall(text)) > len(text) / 2
    if lacks_spaces and not is_unspaced(language) and set(metrics) & set(WORD_BLEUS):
        cause = f"the references are in a script without spaces, unlike '{language}'"
        remedy = "BLEU would take whole phrases for words. Correct `languages`."
        yield Finding("other_script", place, cause, remedy)
    if (
        settings.tokenizers[1] != "none"
        and _ON_TOKENS & set(metrics)
        and look_tokenized(references)
    ):
        cause = "the references are tokenised, and are tokenised once more for scoring"
        yield Finding("tokenized_text", place, cause, "Such text needs `tokenizer: none`.")


def find_in_translation(
    name: str, lines: Sequence[str], segments: Sequence[Segment], metrics: Collection[str]
) -> Iterator[Finding]:
    """`lines` are the finished translations in the file `name`, in the order of `segments`."""
    references = [max(segment.references, key=bool) for segment in segments]
    filled = max((n for n, line in enumerate(lines, 1) if line.strip()), default=0)
    missing = sum(bool(reference.strip()) for reference in references[filled:])
    if shift := find_shift(lines, references):
        index, offset = shift
        cause = f"the translations of a stretch belong {lines_apart(offset)}"
        remedy = "A line was lost or added near here. Each line must translate that of the source."
        yield Finding("shifted_lines", f"{name}, line {index + 1}", cause, remedy)
    elif filled and missing > 1:  # a system may well give up on a single sentence
        cause = f"the last {len(lines) - filled:,} lines are blank"
        remedy = "The program that wrote them may have stopped early. Translate the rest."
        yield Finding("blank_tail", f"{name}, line {filled + 1}", cause, remedy)
    if set(metrics) & set(WORD_BLEUS) and look_tokenized(lines) and not look_tokenized(references):
        cause = "the translations are tokenised, and the references are not"
        remedy = "Detokenise them, or give tokenised references with `tokenizer: none`."
        yield Finding("tokenized_text", name, cause, remedy)


def look_tokenized(lines: Sequence[str]) -> bool:
    return sum(line.endswith(" .") for line in lines) >= max(10, len(lines) / 2)
