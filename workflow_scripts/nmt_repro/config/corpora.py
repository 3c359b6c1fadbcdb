"""The keys that describe a corpus: its files, how they are read, and how they are prepared."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from nmt_repro.config.languages import DOTLESS_I, is_unspaced, standard_code
from nmt_repro.config.values import Language, Listed, Name, Seed, Settings, Several, fault
from nmt_repro.errors import unknown

VALID, TEST, POOLED = "valid", "test", "pooled"
MAX_SET_LINES = 200_000  # validation and test sets are held in memory
# `tokenizer: auto` leaves these as they are. Stored models rely on the list, so it never changes.
UNSEGMENTED_LANGUAGES = ("th", "km", "lo", "my", "bo")
MULTILINGUAL_FORMATS = ("tmx", "jsonl")  # one file holds all sides, by their languages
GENERATED_LANGUAGES = ("de", "en", "zh", "ja")

MetricName = Literal[
    "bleu", "chrf", "uncased_bleu", "tokenized_bleu", "compound_bleu", "sentence_char_bleu", "comet"
]
COMET = "comet"
WORD_BLEUS = ("bleu", "uncased_bleu", "tokenized_bleu", "compound_bleu")
Tokenizer = Literal["auto", "moses", "jieba", "mecab", "none"]
# What stops a run, unless the dataset's `accept` lists it. docs/corpus-checks.md describes each.
Fault = Literal[
    "swapped_sides",
    "shifted_lines",
    "identical_sides",
    "subword_markers",
    "special_tokens",
    "mojibake",
    "decomposed_accents",
    "blank_tail",
    "tokenized_text",
    "other_script",
    "word_ratio",
]
Segmentation = Literal["bpe", "separate_bpe", "word", "sentencepiece"]


def spelt_out(file: str) -> dict[str, Any]:
    return {"url" if file.startswith(("http://", "https://")) else "path": file}


class File(Settings):
    """Where a text is. `member` is its name inside an archive."""

    path: Path | None = None
    find: Several[str] | None = None  # patterns; the first that matches anything counts
    url: Several[Annotated[str, Field(pattern="^https?://")]] | None = None  # tried in turn
    file: Name | None = None  # an entry of the config's `files`
    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    md5: Annotated[str, Field(pattern="^[0-9a-fA-F]{32}$")] | None = None
    size: PositiveInt | None = None
    within: str | None = None  # an inner archive, which is opened if the archive has it
    member: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_text(cls, data: Any) -> Any:
        return spelt_out(data) if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check(self) -> "File":
        if sum(map(bool, [self.path, self.find, self.url, self.file])) != 1:
            raise fault("give one of path, find, url and file.")
        if not self.url and (self.sha256 or self.md5 or self.size):
            raise fault("sha256, md5 and size belong to a url.")
        if len(self.url or ()) > 1 and not (self.sha256 or self.md5):
            raise fault("several URLs need a sha256 or md5, to show that they agree.", "url")
        if self.sha256 and self.md5:
            raise fault("give one checksum.", "md5")
        return self

    def __str__(self) -> str:
        location = self.path or self.file or " or ".join(self.url or self.find or ())
        return f"{location} ({self.member})" if self.member else str(location)


class Part(Settings):
    """A source with its translations: in files side by side, or in the columns of a table."""

    source: File | None = None
    target: Several[File] | None = None
    format: Literal["lines", "sgml", "ted", "ted_with_titles", "tmx", "jsonl"] | None = None
    references: PositiveInt | None = None

    tsv: File | None = None
    columns: Several[PositiveInt | str] | None = None
    header: bool | None = None
    quoted: bool | None = None
    separator: Annotated[str, Field(min_length=1)] = "\t"
    width: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_table(cls, data: Any) -> Any:
        return {"tsv": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check(self) -> "Part":
        if not self.tsv and not self.target:
            raise fault("give a `target` with its `source`, or a `tsv`.")
        in_one_file = {"format"} if self.format in MULTILINGUAL_FORMATS else set()
        for key in self.model_dump(exclude_defaults=True, exclude=in_one_file):
            if (key in ("source", "target", "format", "references")) == bool(self.tsv):
                raise fault(f"has no effect {'with' if self.tsv else 'without'} `tsv`.", key)
        if len(self.chosen_columns) < 2:
            raise fault("list the source's column, and then that of each target.", "columns")
        if self.header is False and any(isinstance(column, str) for column in self.chosen_columns):
            raise fault("columns with names need a header.", "header")
        if self.quoted and len(self.separator) > 1:
            raise fault("needs a separator of one character.", "quoted")
        return self

    @property
    def files(self) -> list[File]:
        return [file for file in (self.tsv, self.source, *(self.target or ())) if file]

    @property
    def chosen_columns(self) -> list[int | str]:
        return self.columns or [1, 2]

    @property
    def has_source(self) -> bool:
        return bool(self.source or self.tsv)

    @property
    def reference_count(self) -> int:
        return self.references or len(self.target or self.chosen_columns[1:])


Parts = Annotated[Listed[Part], Field(min_length=1)]
SetSize = Annotated[int, Field(gt=0, le=10_000)]


class Generated(Settings):
    """Sentence pairs to draw from the built-in grammar."""

    train: Annotated[int, Field(gt=0, le=1_000_000)]
    valid: SetSize
    test: SetSize | Annotated[dict[Name, SetSize], Field(min_length=1)]
    seed: Seed = 1

    @property
    def test_sets(self) -> dict[str, int]:
        return self.test if isinstance(self.test, dict) else {TEST: self.test}


class HoldOut(Settings):
    """Sets to take out of the training text: at random, or each `every`-th pair for validation."""

    sets: Listed[Literal["valid", "test"]] | None = None  # by default, those that are not given
    size: Annotated[int, Field(gt=0, le=MAX_SET_LINES)] | None = None
    seed: Seed = 1
    every: Annotated[int, Field(gt=1)] | None = None
    after_cleaning: bool = False

    @model_validator(mode="after")
    def _check(self) -> "HoldOut":
        if self.every and self.size:
            raise fault("has no effect with `every`.", "size")
        if self.after_cleaning and not self.every:
            raise fault("has no effect without `every`.", "after_cleaning")
        return self


class Tokenization(Settings):
    """How raw text becomes words."""

    languages: tuple[Language, Language]
    tokenizer: Annotated[Listed[Tokenizer], Field(min_length=1, max_length=2)] = ["auto"]
    lowercase: bool = False
    split_hyphens: bool = False
    normalize_punctuation: bool = False  # of the training text
    straighten_apostrophes: bool = False  # of all other text
    dotless_i: bool = False  # `lowercase` follows the languages that have such a letter

    @property
    def dotless(self) -> list[bool]:
        """Whether the source's and the target's language have a dotless i."""
        return [self.dotless_i and standard_code(code) in DOTLESS_I for code in self.languages]

    @property
    def tokenizers(self) -> list[str]:
        """The tokenisers of the source and of the target."""
        by_language = {"zh": "jieba", "ja": "mecab"} | dict.fromkeys(UNSEGMENTED_LANGUAGES, "none")
        return [
            by_language.get(language, "moses") if name == "auto" else name
            for name, language in zip(self.tokenizer * 2, self.languages, strict=False)
        ]

    @property
    def length_unit(self) -> str:
        """The unit in which a source's length is counted."""
        language = self.languages[0]
        is_segmented = language in ("zh", "ja") or self.tokenizers[0] in ("jieba", "mecab")
        return "characters" if is_unspaced(language) and not is_segmented else "words"


class Preparation(Tokenization):
    """How raw text becomes the tokens of a model."""

    segmentation: Segmentation = "bpe"
    bpe_merges: PositiveInt = 8000
    vocabulary: Literal["joint", "separate"] = "joint"
    min_count: PositiveInt = 1
    max_length: Annotated[int, Field(gt=0, le=1000)] = 250
    max_ratio: Annotated[float, Field(ge=1)] | None = None
    clean: Literal["both", "words", "subwords"] = "both"

    @property
    def is_raw(self) -> bool:
        """Whether a model reads and writes text that no tokeniser has touched."""
        return self.segmentation == "sentencepiece"

    @property
    def limits_subwords(self) -> bool:
        """Whether max_length and max_ratio count subwords alone."""
        return self.clean == "subwords" or (self.is_raw and self.clean == "both")


class Published(Settings):
    """Counts from a paper or a release, under the names that stats.json has for ours."""

    pairs: dict[Literal["read", "not_empty", "kept"], PositiveInt] = {}
    vocabulary: dict[Literal["source", "target", "joint"], PositiveInt] = {}
    sets: dict[Name, PositiveInt] = {}


class CometModel(str):
    """The name of a model on Hugging Face, or the path of a checkpoint."""

    @property
    def path(self) -> Path | None:
        return Path(self).expanduser() if self.endswith(".ckpt") else None

    @property
    def shown(self) -> str:
        """The name in a signature, which is published. A path shows only its last folder."""
        return "/".join(self.path.parts[-3:]).lstrip("/") if self.path else self


class Dataset(Preparation):
    segmentation: Segmentation = "sentencepiece"
    dotless_i: SkipJsonSchema[bool] = False  # no key of the config: the languages decide it
    label: Annotated[str, Field(max_length=100)] = ""  # its name in tables and figures
    description: str = ""
    obtain: str = ""
    substitute_for: str = ""
    train: Parts | None = None
    valid: Parts | None = None
    test: dict[Name, Parts] = {}
    generated: Generated | None = None
    decode_entities: bool | None = None
    hold_out: HoldOut = HoldOut()
    sample: PositiveInt | None = None
    remove_overlap: bool | Literal["exact"] | list[str] = True  # a list names the sets
    accept: Listed[Fault] = []
    metrics: Several[MetricName] = ["bleu", "chrf"]
    comet_model: str = "Unbabel/wmt22-comet-da"
    published: Published = Published()
    _written_languages: tuple[str, str]

    @model_validator(mode="after")
    def _apply_the_rules_of_the_languages(self) -> "Dataset":
        """Only a dataset does this. A stored model keeps the rules that it was trained with."""
        if "dotless_i" in self.model_fields_set:
            raise fault("unknown key 'dotless_i'. The languages decide it.", "dotless_i")
        self._written_languages = self.languages
        languages = tuple(map(standard_code, self.languages))
        # `dotless_i` is part of a fingerprint, so it is off wherever it would change nothing.
        dotless_i = self.lowercase and any(code in DOTLESS_I for code in languages)
        vars(self).update(languages=languages, dotless_i=dotless_i)
        return self

    @property
    def written_languages(self) -> tuple[str, str]:
        """The codes before they were given their standard form."""
        return self._written_languages

    @field_validator("remove_overlap", mode="wrap")
    @classmethod
    def _explain_the_choices(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise fault(f"should be true, false, exact or a list of sets, not {value!r}.") from None

    @model_validator(mode="after")
    def _check(self) -> "Dataset":
        if self.generated and (self.train or self.valid or self.test):
            raise fault("a generated dataset has no files.", "generated")
        if self.generated and not set(self.languages) <= set(GENERATED_LANGUAGES):
            raise fault(f"the grammar has only {', '.join(GENERATED_LANGUAGES)}.", "languages")
        if not self.test_sets:
            raise fault(
                "a dataset needs at least one set under `test`, or `train` to take it from."
            )
        for name in {"train", VALID, POOLED}.intersection(self.test_sets):
            raise fault(f"'{name}' is reserved. Give the test set another name.", "test", name)
        for name, parts in self.given_sets.items():
            if len({(part.has_source, part.reference_count) for part in parts}) > 1:
                keys = [VALID] if name == VALID else ["test", name]
                raise fault("all parts need a source, and as many references.", *keys)
        self._check_training()
        self._check_comet()
        return self

    def _check_comet(self) -> None:
        if COMET not in self.metrics:
            if "comet_model" in self.model_dump(exclude_defaults=True):
                raise fault("has no effect without `comet` among the `metrics`.", "comet_model")
            return
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*|.*\.ckpt", self.comet_model):
            message = "give a name such as Unbabel/wmt22-comet-da, or the path of a .ckpt file."
            raise fault(message, "comet_model")
        if self.metrics[0] == COMET and self.can_train:
            message = (
                "the first one chooses checkpoints, which COMET cannot. List it after another."
            )
            raise fault(message, "metrics")
        for name in set(self.test_sets) - set(self.sets_with_source):
            raise fault("COMET needs its `source`.", "test", name)

    def _check_training(self) -> None:
        if any(not part.has_source or part.reference_count > 1 for part in self.train or ()):
            raise fault("each part needs a source and one target.", "train")
        changed = self.model_dump(exclude_defaults=True)
        for key in ("hold_out", "sample"):
            if key in changed and not self.train:
                raise fault("has no effect without `train`.", key)
        for key in ("normalize_punctuation", "straighten_apostrophes", "min_count"):
            if key in changed and self.is_raw:
                message = "changes the text, which SentencePiece keeps. Add `segmentation: bpe`."
                raise fault(message, key)
        for name in self.given_sets.keys() & self.drawn[-1:]:
            raise fault(f"the dataset has a set called {name} already.", "hold_out", "sets")
        for name in self.remove_overlap if isinstance(self.remove_overlap, list) else ():
            if name not in self.set_names:
                raise fault(unknown("set", name, self.set_names), "remove_overlap")
        if self.hold_out.every and self.drawn != [VALID]:
            raise fault("takes the validation set, and no other.", "hold_out", "every")

    @property
    def given_sets(self) -> dict[str, list[Part]]:
        return ({VALID: self.valid} if self.valid else {}) | self.test

    @property
    def drawn(self) -> list[str]:
        """The sets that are drawn from the training text.

        Beside a test set, a validation set is drawn even if the user gives another one. So giving
        `valid` changes neither the test set nor the training text.
        """
        if not self.train:
            return []
        if self.hold_out.sets is not None:
            return [name for name in (VALID, TEST) if name in self.hold_out.sets]
        if not self.test:
            return [VALID, TEST]
        return [] if self.valid else [VALID]

    @property
    def held_out(self) -> list[str]:
        """The drawn sets that are used."""
        return [name for name in self.drawn if name not in self.given_sets]

    @property
    def test_sets(self) -> list[str]:
        if self.generated:
            return list(self.generated.test_sets)
        return [TEST, *self.test] if TEST in self.held_out else list(self.test)

    @property
    def set_names(self) -> list[str]:
        has_valid = self.generated or self.valid or VALID in self.held_out
        return [VALID, *self.test_sets] if has_valid else self.test_sets

    @property
    def can_train(self) -> bool:
        return bool(self.generated or self.train) and VALID in self.set_names

    @property
    def sets_with_source(self) -> list[str]:
        given = self.given_sets
        return [name for name in self.set_names if name not in given or given[name][0].has_source]

    @property
    def decodes_entities(self) -> bool:
        """Text that is tokenised already has Moses's escapes, and is left as it is."""
        if self.decode_entities is None:
            return self.tokenizer[-1] != "none"
        return self.decode_entities

    def files(self) -> Iterator[File]:
        for parts in [self.train or [], *self.given_sets.values()]:
            for part in parts:
                yield from part.files
