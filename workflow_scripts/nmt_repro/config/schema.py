"""Every key that a config may hold, those of corpora aside. docs/config.md describes them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from nmt_repro.config.claims import Claim
from nmt_repro.config.corpora import Dataset, File
from nmt_repro.config.grids import MAX_TRIALS, varied_name
from nmt_repro.config.papers import TARGET_SUFFIX, Paper
from nmt_repro.config.values import (
    Listed,
    MaxSeeds,
    Name,
    Rate,
    Seeds,
    Settings,
    Several,
    Share,
    fault,
)

MAX_BEAM = 1000
_NUMBER: TypeAdapter[int | float] = TypeAdapter(int | float)
Precision = Literal["fp32", "mixed", "fp16", "bf16"]
Selection = Literal["last", "best", "averaged", "overall", "last_five", "last_ten"]
TableName = Literal[
    "effects",
    "scores",
    "significance",
    "by_length",
    "sweep",
    "tuning",
    "trainings",
    "costs",
    "length_ratio",
    "word_accuracy",
]
FigureName = Literal[
    "claims",
    "effects",
    "significance",
    "by_length",
    "learning_curves",
    "sweep",
    "agreement",
    "word_accuracy",
    "probe",
]


class Funmt(Settings):
    second_decoder: Literal["reverse", "forward"] = "reverse"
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


class MethodSettings(Funmt, Parallel):
    """What sets one trained system apart from another."""

    reverse_decoder: bool = False
    encoder: Literal["stacked", "apa", "aapa", "acpa"] = "stacked"
    module: Name | None = None
    options: dict[str, bool | int | float | str] = {}
    draft_ratio: PositiveFloat = 2.0


class Optimization(Settings):
    """The part of a recipe that shapes the weights."""

    width: PositiveInt = 512
    ffn_width: PositiveInt = 2048
    heads: PositiveInt = 8
    encoder_layers: PositiveInt | None = 6  # None once a parallel encoder has replaced the stack
    decoder_layers: PositiveInt = 6
    normalize_before: bool = False
    activation: Literal["relu", "gelu", "gelu_accurate", "tanh", "linear"] = "relu"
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
    patience: PositiveInt | None = None  # validations in a row without a new best
    precision: Precision = "fp32"

    @property
    def batch_tokens(self) -> int:
        return self.max_tokens or self.tokens_per_update

    @property
    def batches_per_update(self) -> int:
        return self.tokens_per_update // self.batch_tokens


class Search(Settings):
    """The part of a recipe that turns checkpoints into translations."""

    beam: Annotated[int, Field(gt=0, le=MAX_BEAM)] = 5
    length_penalty: float = 1.0
    max_output_ratio: NonNegativeFloat = 1.5
    max_output_extra: PositiveInt = 10
    selections: Several[Selection] = ["overall"]


class RecipeKeys(Optimization, Search):
    """A recipe's keys, each checked on its own."""

    encoder_layers: PositiveInt = 6
    gpu: bool = True
    cut_outputs: bool = False  # allows a limit on the length that the references do not fit into


def _some_recipe_keys(given: Any) -> dict[str, Any]:
    """Checks some keys of a recipe, and returns each value in one spelling."""
    values = RecipeKeys.model_validate(given).model_dump(mode="json", exclude_unset=True)
    if "selections" in values:
        raise fault("a study's systems share these. List them all in its recipe.", "selections")
    return {key: values[key] for key in given}


Overlay = Annotated[
    dict[str, Any], BeforeValidator(_some_recipe_keys, json_schema_input_type=RecipeKeys)
]


class Recipe(RecipeKeys):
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


class Parent(Settings):
    """The run, of the same seed, from whose last weights a system starts."""

    dataset: Name
    recipe: Name
    system: Name
    allow_overlap: bool = False  # between its training text and the study's sets


class System(MethodSettings):
    label: Annotated[str, Field(max_length=100)] = ""  # its name in tables and figures
    note: str = ""  # shown beside its scores
    recipe: Overlay = {}  # laid over the study's
    dataset: Name | None = None  # It trains on this one, and is tested on the study's.
    init_from: Parent | None = None
    encoder_layers: PositiveInt | None = None
    decoder_layers: PositiveInt | None = None
    drafts: Annotated[Listed[Name], Field(max_length=9)] = []
    translations: Annotated[dict[str, Several[File]], Field(min_length=1)] | None = None

    @property
    def translated_seeds(self) -> list[int | None]:
        """A list of files has one for each seed. A single file has no seed."""
        count = max(map(len, (self.translations or {}).values()), default=0)
        return [None] if count == 1 else list(range(1, count + 1))

    def laid_over(self, recipe: Recipe) -> Recipe:
        return recipe.part(Recipe, **self.recipe) if self.recipe else recipe

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> "System":
        conditions = [
            (
                System.model_fields.keys() - {"translations", "note", "label"},
                not self.translations,
                "a training",
            ),
            (Funmt.model_fields, self.reverse_decoder, "`reverse_decoder: true`"),
            ({"reverse_positions"}, self.second_decoder == "reverse", "`second_decoder: reverse`"),
            (Parallel.model_fields, self.encoder != "stacked", "a parallel `encoder`"),
            ({"options", "drafts"}, self.module, "a `module`"),
            ({"draft_ratio"}, self.drafts, "`drafts`"),
            ({"merge"}, self.encoder != "acpa", "`encoder: apa` or `aapa`"),
            ({"reducer"}, self.encoder == "acpa", "`encoder: acpa`"),
            ({"encoder_layers"}, self.encoder == "stacked", "`encoder: stacked`"),
        ]
        for key in self.model_dump(exclude_defaults=True):
            for keys, holds, needed in conditions:
                if key in keys and not holds:
                    raise fault(f"has no effect without {needed}.", key)
        if len(set(map(len, (self.translations or {}).values()))) > 1:
            raise fault("every test set needs as many files, one for each seed.", "translations")
        for key in self.recipe.keys() & {"encoder_layers", "decoder_layers"}:
            if getattr(self, key) or (key == "encoder_layers" and self.encoder != "stacked"):
                raise fault(f"has no effect, since the system sets its {key}.", "recipe", key)
        if self.module and self.dropnet_rate is not None:
            raise fault("cannot be combined with DropNet, which changes the decoder.", "module")
        return self


class Sweep(Settings):
    """One system with several values of one setting, scored on validation data alone."""

    system: Name
    setting: str
    values: Several[bool | int | float | str | list[float] | None]
    seeds: Seeds | None = None

    @field_validator("values", mode="before")
    @classmethod
    def _as_numbers(cls, given: Any, info: ValidationInfo) -> Any:
        """The values name folders, so '5e-4' and 0.0005 must be one."""
        setting, values = info.data.get("setting", ""), _at_most(given)
        for index, value in enumerate(values):
            is_text_option = isinstance(value, str) and setting.startswith("options.")
            # The folders of a sweep of reverse_decoder have always ended in 1 and 0.
            if not is_text_option and (not isinstance(value, bool) or setting == "reverse_decoder"):
                with suppress(ValidationError):
                    values[index] = _NUMBER.validate_python(value)
        return values

    @property
    def systems(self) -> dict[str, Any]:
        return {varied_name(self.system, {self.setting: value}): value for value in self.values}


def _at_most(given: Any) -> list[Any]:
    values = list(given) if isinstance(given, list) else [given]
    if len(values) > MAX_TRIALS:
        raise fault(f"a list may have {MAX_TRIALS:,} values to try, not {len(values):,}.")
    return values


def _grid(given: Any) -> Any:
    if not isinstance(given, dict):
        return {} if given is None else given
    return {
        key: [_some_recipe_keys({key: value})[key] for value in _at_most(values)]
        for key, values in given.items()
    }


class Study(Settings):
    description: str = ""
    datasets: Several[Name]
    recipe: Name | None = None
    systems: Several[Name]
    baseline: Name | None = None
    seeds: Seeds = [1]
    max_seeds: MaxSeeds | None = None
    margin: PositiveFloat = 0.5
    equal: Literal["updates", "compute"] = "updates"
    probe_layer: PositiveInt | Literal["middle"] | None = None
    claims: dict[Name, Claim] = {}
    gpu_hours: PositiveFloat | None = None
    sweep: Sweep | None = None
    tune: Annotated[dict[str, Several[Any]], BeforeValidator(_grid)] = {}
    tables: list[TableName] | None = None
    figures: list[FigureName] | None = None

    @model_validator(mode="after")
    def _check(self) -> "Study":
        if self.max_seeds and self.max_seeds < len(self.seeds):
            raise fault(f"must be at least the {len(self.seeds)} of `seeds`.", "max_seeds")
        varied = {*self.tune, *([self.sweep.setting] if self.sweep else [])}
        for key in varied & {"max_updates", "max_epochs"} if self.equal == "compute" else ():
            raise fault(f"sets each system's budget, so {key} cannot be varied.", "equal")
        return self

    @property
    def baseline_system(self) -> str:
        return self.baseline or self.systems[0]


class Config(Settings):
    run: Several[Name]
    mirrors: Listed[Path] = []
    precision: Precision | None = None  # in place of that of every recipe
    files: dict[Name, File] = {}
    datasets: dict[Name, Dataset] = {}
    systems: dict[Name, System] = {}
    recipes: dict[Name, Recipe] = {}
    studies: dict[Name, Study] = {}
    papers: dict[Name, Paper] = {}
    _reference_studies: set[str] = set()
    _unusable: dict[str, str] = {}
    _notes_on_run: list[str] = []

    @property
    def notes_on_run(self) -> list[str]:
        """What to tell a user whose files leave `run:` to the built-in config."""
        return self._notes_on_run

    @model_validator(mode="after")
    def _apply_precision(self) -> "Config":
        for name, recipe in self.recipes.items() if self.precision else ():
            self.recipes[name] = recipe.part(Recipe, precision=self.precision)
        for system in self.systems.values() if self.precision else ():
            system.recipe.pop("precision", None)
        return self

    @property
    def unusable(self) -> dict[str, str]:
        """The built-in studies that do not fit the user's entries, each with its fault."""
        return self._unusable

    @property
    def reference_studies(self) -> set[str]:
        """The studies of the built-in papers. A user's version is held to the built-in one."""
        return self._reference_studies

    @property
    def paper_targets(self) -> dict[str, str]:
        """The name of each paper, by its target."""
        return {name + TARGET_SUFFIX: name for name in self.papers}

    @property
    def swept_systems(self) -> set[str]:
        return {name for s in self.studies.values() if s.sweep for name in s.sweep.systems}

    def named_files(self) -> Iterator[tuple[list[str], File]]:
        """Each file that a dataset or a system names, after the keys of that entry."""
        for name, dataset in self.datasets.items():
            yield from ((["datasets", name], file) for file in dataset.files())
        for name, system in self.systems.items():
            for files in (system.translations or {}).values():
                yield from ((["systems", name], file) for file in files)
