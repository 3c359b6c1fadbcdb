"""The metrics, split into per-sentence statistics and the score of their sum.

SacreBLEU's own significance tests use the same two methods, although their names are private.
COMET's statistics come from evaluation/comet_scores.py.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from nmt_repro.config.corpora import COMET, WORD_BLEUS, Tokenization
from nmt_repro.config.languages import (
    CHINESE_SCRIPTS,
    DOTLESS_I,
    is_unspaced,
    script_of,
    standard_code,
)
from nmt_repro.text.entities import decode_entities

SENTENCE_MEAN = "sentence_char_bleu"
_SCALE = 10**6  # a sentence's score is stored as a whole number
CHUNK = 1000  # sentences
Lines = Sequence[str]


class Definition(NamedTuple):
    scorer: Callable[[str, bool], Metric]  # for a language, and whether case is ignored
    on_tokens: bool = False  # of the dataset's own tokeniser
    rewrite: Callable[[str, Tokenization], str] | None = None  # each line, before it is scored
    signed_as: str = ""  # how the signature names `rewrite`
    is_sentence_mean: bool = False


def _chrf(_language: str, lowercase: bool) -> Metric:
    return CHRF(lowercase=lowercase)


def _bleu(language: str, lowercase: bool) -> Metric:
    tokenize = None  # SacreBLEU's own choice for the language
    if is_unspaced(language) and language != "ja":
        tokenize = "zh" if script_of(language) in CHINESE_SCRIPTS else "char"
    return BLEU(lowercase, force=True, tokenize=tokenize, trg_lang=language)


def _uncased_bleu(language: str, _lowercase: bool) -> Metric:
    return _bleu(language, lowercase=True)


def _multi_bleu(_language: str, lowercase: bool) -> Metric:
    """Returns a scorer that computes what multi-bleu.perl does."""
    return BLEU(lowercase, force=True, tokenize="none", smooth_method="none")


def _split_compounds(line: str, _settings: Tokenization) -> str:
    """Splits hyphens off, as fairseq's compound_split_bleu.sh does."""
    return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", line)


def _split_characters(line: str, settings: Tokenization) -> str:
    scorer = _scorer("bleu", standard_code(settings.languages[1]), settings.lowercase)
    words = scorer._preprocess_segment(line)
    return " ".join(words.replace(" ", "\N{OPEN BOX}"))


DEFINITIONS = {
    "bleu": Definition(_bleu),
    "chrf": Definition(_chrf),
    "uncased_bleu": Definition(_uncased_bleu),
    "tokenized_bleu": Definition(_multi_bleu, on_tokens=True),
    "compound_bleu": Definition(
        _multi_bleu,
        on_tokens=True,
        rewrite=_split_compounds,
        signed_as="+compounds",
    ),
    SENTENCE_MEAN: Definition(
        _multi_bleu,
        rewrite=_split_characters,
        signed_as="char+spaces|mean:sentences",
        is_sentence_mean=True,
    ),
}
ON_TOKENS = tuple(name for name, definition in DEFINITIONS.items() if definition.on_tokens)


@cache
def _scorer(name: str, language: str = "", lowercase: bool = False) -> Metric:
    return DEFINITIONS[name].scorer(language, lowercase)


def sentence_statistics(
    name: str,
    settings: Tokenization,
    translations: Lines,
    references: Sequence[Lines],
    tokens: Lines | None = None,
) -> tuple[list[list[int]], str]:
    """A row for each sentence, and the signature. `references` holds one list for each file.

    `tokens` is what a model wrote before it was detokenised. To tokenise its final text again would
    not give that back: in `he left. she stayed`, Moses takes `left.` for an abbreviation.
    """
    if any(len(reference) != len(translations) for reference in references):
        raise ValueError("SacreBLEU would silently score the shorter of the two")
    definition, language = DEFINITIONS[name], standard_code(settings.languages[1])
    metric = _scorer(name, language, settings.lowercase)
    texts, tokenizer, case = [translations, *references], "", "case:lc"
    if definition.on_tokens:
        # Hyphens that were split off for training would count as words, and raise the score.
        unsplit = settings.model_copy(update={"split_hyphens": False})
        if tokens and settings.split_hyphens:
            tokens = [re.sub(" ?@-@ ?", "-", line) for line in tokens]
        texts = [tokens or _tokenized(translations, unsplit)]
        texts += [_tokenized(reference, unsplit) for reference in references]
        tokenizer = settings.tokenizers[1]
    if language in DOTLESS_I and metric.lowercase:  # type: ignore[attr-defined]
        texts, case = list(map(_lowered_with_dotless_i, texts)), "case:lc-dotless"
    if definition.rewrite:
        texts = [[definition.rewrite(line, settings) for line in text] for text in texts]
        tokenizer += definition.signed_as

    rows = _in_chunks(metric, texts)
    if definition.is_sentence_mean:
        rows = [sentence_mean_row(metric._compute_score_from_stats(row).score) for row in rows]
    signature = str(metric.get_signature())
    return rows, signature.replace("tok:none", f"tok:{tokenizer}").replace("case:lc", case)


def scored_words(line: str, settings: Tokenization) -> list[str]:
    """Returns BLEU's tokens that have a letter or a digit. Tokenised text keeps its own."""
    language = standard_code(settings.languages[1])
    if settings.lowercase:
        line = _lowered_with_dotless_i([line])[0] if language in DOTLESS_I else line.lower()
    if settings.tokenizers[1] == "none" and not is_unspaced(language):
        line = decode_entities(line)
    else:
        line = _scorer("bleu", language)._preprocess_segment(line)
    return [word for word in line.split() if any(map(str.isalnum, word))]


def _in_chunks(metric: Metric, texts: Sequence[Lines]) -> list[list[int]]:
    """SacreBLEU holds the n-grams of all references that it is given, some 27 kB for each."""
    rows, reference_counts = [], set()
    for start in range(0, len(texts[0]), CHUNK):
        translations, *references = (text[start : start + CHUNK] for text in texts)
        rows += metric._extract_corpus_statistics(translations, _without_gaps(references))
        reference_counts.add(metric.num_refs)
    if len(reference_counts) > 1:
        metric.num_refs = -1  # its mark for `nrefs:var`
    return rows


def _without_gaps(references: Sequence[Lines]) -> list[Any]:
    """Beside another reference, an empty one is none. It would cancel the brevity penalty."""
    segments = (
        [line if line.strip() else None for line in lines] if any(map(str.strip, lines)) else lines
        for lines in zip(*references, strict=True)
    )
    return list(zip(*segments, strict=True))


def _lowered_with_dotless_i(lines: Lines) -> Lines:
    from nmt_repro.text.words import lower

    return [lower(line, dotless_i=True) for line in lines]


def _tokenized(lines: Lines, settings: Tokenization) -> list[str]:
    from nmt_repro.text.words import Words  # Moses takes a while to load, and tables do without it

    words = Words(settings, 1)
    return [" ".join(words.split(line)) for line in lines]


def sentence_mean_row(score: float) -> list[int]:
    return [round(_SCALE * score), 1]


def score_of_totals(name: str, totals: Sequence[int]) -> float:
    """The corpus score, from the sum of the rows of any sentences."""
    if name == COMET or DEFINITIONS[name].is_sentence_mean:
        return totals[0] / totals[1] / _SCALE
    return _scorer(name)._compute_score_from_stats(list(totals)).score


def score_of_rows(name: str, rows: Sequence[Sequence[int]]) -> float:
    return score_of_totals(name, [sum(column) for column in zip(*rows, strict=True)])


def is_meaningful(name: str, rows: Sequence[Sequence[int]]) -> bool:
    """False without sentences, and where BLEU is 0 only because all are under four words long."""
    if name not in (*DEFINITIONS, COMET):
        raise KeyError(name)
    if name not in WORD_BLEUS:
        return bool(rows)
    # A BLEU row starts with the lengths of the translation and of the reference.
    return any(max(row[0], row[1]) >= 4 for row in rows)
