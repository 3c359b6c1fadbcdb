"""Every key that a config may hold. docs/config.md describes them for users.

Fingerprints leave out the settings that are at their default, so that a new setting does not
orphan finished trainings. In return, no default here may ever change.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)
from pydantic_core import PydanticCustomError

from nmt_repro.errors import unknown

T = TypeVar("T")
S = TypeVar("S", bound="Settings")

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.\-]{0,99}"
VALID, POOLED = "valid", "pooled"


def fault(message: str, *keys: str) -> PydanticCustomError:
    """A validation error about `keys`, below the mapping that is being validated."""
    return PydanticCustomError("config", "{message}", {"message": message, "keys": keys})


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise fault(f"'{name}' cannot name a folder. Use up to 100 letters, digits, _ . and -.")
    return name


def _check_language(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*", code):
        raise fault(f"'{code}' is not a language code such as de, en or zh-CN.")
    language = re.split("[-_]", code)[0].lower()
    # SacreBLEU knows these by their two-letter codes alone, and would not segment them.
    return {"zho": "zh", "chi": "zh", "cmn": "zh", "jpn": "ja", "kor": "ko"}.get(language, language)


def _no_repeats(values: list[T]) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise fault(f"{value} is listed twice.")
    return values


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Name = Annotated[str, AfterValidator(check_name)]
Language = Annotated[str, AfterValidator(_check_language)]
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Several = Annotated[
    list[T], Field(min_length=1), BeforeValidator(_as_list), AfterValidator(_no_repeats)
]
MetricName = Literal["bleu", "chrf", "tokenized_bleu"]
Selection = Literal["last", "best", "averaged", "overall"]
TableName = Literal["scores", "significance", "by_length", "sweep", "trainings"]
FigureName = Literal["by_length", "learning_curves", "sweep", "agreement"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise fault(unknown("key", key, cls.model_fields), key)
        return data

    def part(self, kind: type[S], **changes: Any) -> S:
        """The settings that `kind` knows, as a `kind`."""
        return kind(**self.model_dump(include=set(kind.model_fields)) | changes)


class File(Settings):
    """A path, or a download."""

    path: Path | None = None
    url: str | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    size: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_plain_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check(self) -> "File":
        if bool(self.path) == bool(self.url) or bool(self.url) != bool(self.sha256):
            raise fault("give either a path, or a url with its sha256.")
        return self


class TrainingSet(Settings):
    source: File
    target: File


class EvaluationSet(Settings):
    source: File | None = None
    target: Several[File]


class Generated(Settings):
    """Sentence pairs to draw from the built-in grammar."""

    train: Annotated[int, Field(gt=0, le=1_000_000)]
    valid: Annotated[int, Field(gt=0, le=10_000)]
    test: Annotated[int, Field(gt=0, le=10_000)]
    seed: Seed = 1


class Preparation(Settings):
    """How raw text becomes subwords."""

    languages: tuple[Language, Language]
    tokenizer: Literal["moses", "none"] = "moses"
    bpe_merges: PositiveInt = 8000
    max_length: Annotated[int, Field(gt=0, le=1000)] = 250
    max_ratio: Annotated[float, Field(ge=1)] | None = None


class Dataset(Preparation):
    description: str = ""
    train: TrainingSet | None = None
    valid: EvaluationSet | None = None
    test: dict[Name, EvaluationSet] = {}
    generated: Generated | None = None
    metrics: Several[MetricName] = ["bleu", "chrf"]

    @model_validator(mode="after")
    def _check(self) -> "Dataset":
        if self.generated and (self.train or self.valid or self.test):
            raise fault("a generated dataset has no files.", "generated")
        if not self.generated and not self.test:
            raise fault("a dataset needs at least one set under `test`.")
        for name in {VALID, POOLED} & self.test.keys():
            raise fault(f"'{name}' is reserved. Give the test set another name.", "test", name)
        return self

    @property
    def test_sets(self) -> list[str]:
        return ["test"] if self.generated else list(self.test)


class Funmt(Settings):
    k: PositiveInt | None = None
    lambda_r: Rate = 0.5
    lambda_a: NonNegativeFloat = 1.0
    agreement: Literal["mse", "kl", "none"] = "mse"
    agreement_start_fraction: Share = 1 / 7
    agreement_gradient: Literal["both", "forward_only"] = "both"
    reverse_positions: Literal["left", "right"] = "left"
    reverse_embeddings: Literal["share_input", "share_all", "separate"] = "share_input"
    dropnet_rate: Share | None = None


class Parallel(Settings):
    branches: Annotated[int, Field(gt=0, le=1000)] = 5
    branch_depth: PositiveInt = 1
    merge: Literal["sum", "mean"] = "sum"
    reducer: Literal["relu", "ffn"] = "relu"


class Method(Funmt, Parallel):
    """What sets one trained system apart from another."""

    reverse_decoder: bool = False
    encoder: Literal["stacked", "apa", "aapa", "acpa"] = "stacked"


class System(Method):
    encoder_layers: PositiveInt | None = None
    translations: Annotated[dict[str, File], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> "System":
        conditions = [
            (System.model_fields.keys() - {"translations"}, not self.translations, "a training"),
            (Funmt.model_fields, self.reverse_decoder, "`reverse_decoder: true`"),
            (Parallel.model_fields, self.encoder != "stacked", "a parallel `encoder`"),
            ({"merge"}, self.encoder != "acpa", "`encoder: apa` or `aapa`"),
            ({"reducer"}, self.encoder == "acpa", "`encoder: acpa`"),
            ({"encoder_layers"}, self.encoder == "stacked", "`encoder: stacked`"),
        ]
        for key in self.model_dump(exclude_defaults=True):
            for keys, holds, needed in conditions:
                if key in keys and not holds:
                    raise fault(f"has no effect without {needed}.", key)
        return self


class Optimization(Settings):
    """The part of a recipe that shapes the weights."""

    width: PositiveInt = 512
    ffn_width: PositiveInt = 2048
    heads: PositiveInt = 8
    encoder_layers: PositiveInt | None = 6  # None once a parallel encoder has replaced the stack
    decoder_layers: PositiveInt = 6
    normalize_before: bool = False
    share_embeddings: Literal["all", "decoder", "none"] = "all"
    dropout: Rate = 0.1
    attention_dropout: Rate = 0.0
    activation_dropout: Rate = 0.0
    label_smoothing: Rate = 0.1
    lr: PositiveFloat = 5e-4
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    warmup_updates: PositiveInt = 4000
    adam_betas: tuple[Rate, Rate] = (0.9, 0.98)
    adam_eps: PositiveFloat = 1e-8
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: NonNegativeFloat = 0.0
    tokens_per_update: PositiveInt = 4096
    max_tokens: PositiveInt | None = None
    max_updates: PositiveInt | None = None
    max_epochs: PositiveInt | None = None
    save_every: PositiveInt | None = None
    precision: Literal["fp32", "fp16", "bf16"] = "fp32"

    @property
    def batch_tokens(self) -> int:
        return self.max_tokens or self.tokens_per_update

    @property
    def batches_per_update(self) -> int:
        return self.tokens_per_update // self.batch_tokens


class Search(Settings):
    """The part of a recipe that turns checkpoints into translations."""

    beam: Annotated[int, Field(gt=0, le=1000)] = 5
    length_penalty: float = 1.0
    max_output_ratio: NonNegativeFloat = 1.5
    max_output_extra: PositiveInt = 10
    selections: Several[Selection] = ["overall"]


class Recipe(Optimization, Search):
    encoder_layers: PositiveInt = 6
    gpu: bool = True

    @model_validator(mode="after")
    def _check(self) -> "Recipe":
        if (self.max_updates is None) == (self.max_epochs is None):
            raise fault("give one of max_updates and max_epochs, and leave the other null.")
        if self.schedule == "linear" and self.max_updates is None:
            raise fault("a linear schedule needs max_updates.", "schedule")
        if self.width % self.heads:
            raise fault(f"{self.heads} heads do not divide a width of {self.width}.", "heads")
        if self.tokens_per_update % self.batch_tokens:
            raise fault(f"must divide tokens_per_update ({self.tokens_per_update}).", "max_tokens")
        return self


class Sweep(Settings):
    """One system with several values of one setting, scored on validation data alone."""

    system: Name
    setting: str
    values: Several[int | float]
    seeds: Several[Seed] | None = None

    @property
    def systems(self) -> dict[str, float]:
        return {f"{self.system}-{self.setting}-{value}": value for value in self.values}


class Study(Settings):
    description: str = ""
    datasets: Several[Name]
    recipe: Name | None = None
    systems: Several[Name]
    baseline: Name | None = None
    seeds: Several[Seed] = [1]
    sweep: Sweep | None = None
    tables: list[TableName] | None = None
    figures: list[FigureName] | None = None

    @property
    def baseline_system(self) -> str:
        return self.baseline or self.systems[0]


class Config(Settings):
    run: Several[Name]
    mirrors: Annotated[list[Path], BeforeValidator(_as_list)] = []
    datasets: dict[Name, Dataset] = {}
    systems: dict[Name, System] = {}
    recipes: dict[Name, Recipe] = {}
    studies: dict[Name, Study] = {}

    @property
    def swept_systems(self) -> set[str]:
        return {name for s in self.studies.values() if s.sweep for name in s.sweep.systems}

    def files(self) -> Iterator[File]:
        for dataset in self.datasets.values():
            if dataset.train:
                yield from (dataset.train.source, dataset.train.target)
            for each in filter(None, [dataset.valid, *dataset.test.values()]):
                yield from filter(None, [each.source, *each.target])
        for system in self.systems.values():
            yield from (system.translations or {}).values()
