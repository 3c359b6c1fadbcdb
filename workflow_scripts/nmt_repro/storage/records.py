"""What the stages store for each other and for later releases. docs/results.md describes them.

Settings are stored as plain mappings, so that a record opens whatever becomes of the config schema.
"""

import gzip
import zlib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, field_serializer
from pydantic_core import from_json

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.errors import UserError
from nmt_repro.storage.atomic import replacing
from nmt_repro.storage.rows import Rows

FORMAT_VERSION = 1  # of the kinds of record that have not changed since the first release
NEWEST_FORMAT = 2
HEAD_BYTES = 2**20
WHOLE_MATCH = 2520  # of a word. Up to ten occurrences can share it without a remainder
R = TypeVar("R", bound="Record")


class DamagedRecordError(UserError):
    pass


def way_out(path: Path) -> str:
    """Returns what the user can do about a file that is missing or damaged."""
    if path.parts[:2] in [("results", "prepared"), ("results", "carved")]:
        return f" Delete {Path(*path.parts[:3])}, and the next call prepares it again."
    is_record = path.name.endswith((".json", ".json.gz"))
    if path.parts[:2] == ("results", "models") and (not is_record or path.name == paths.PRUNED):
        return f" Restore it from a backup, or train again with `{paths.COMMAND} retrain`."
    if path.parts[:1] == ("results",) and "published" not in path.parts and path.exists():
        return " Delete it, and run the same command again."
    return ""


class Record(BaseModel):
    format_version: int = FORMAT_VERSION

    @field_serializer("format_version", when_used="json")
    def _as_it_is_written_now(self, _read: int) -> int:
        return type(self).model_fields["format_version"].default

    def save(self, path: Path) -> None:
        """Write all or nothing. A name that ends in .gz is compressed."""
        if path.suffix == ".gz":
            content = gzip.compress(self.model_dump_json().encode(), compresslevel=6, mtime=0)
        else:
            content = self.model_dump_json(indent=1).encode() + b"\n"
        with replacing(path) as partial:
            partial.write_bytes(content)

    @classmethod
    def load(cls: type[R], path: Path, head_only: bool = False) -> R:
        """With `head_only`, only the first fields of a large record are read."""
        try:
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
                content = file.read(HEAD_BYTES if head_only else -1)
            fields = from_json(content, allow_partial=head_only and len(content) == HEAD_BYTES)
            if Record.model_validate(fields).format_version > NEWEST_FORMAT:
                raise UserError(f"{path} was written by a newer release of nmt-repro.")
            return cls.model_validate(fields)
        except (OSError, EOFError, zlib.error, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise DamagedRecordError(
                f"{path} cannot be read as a record: {cause}.{way_out(path)}"
            ) from None


class View(Record):
    """A record under a name that the user chose. `key` tells which settings the name stood for."""

    key: str

    @staticmethod
    def key_of(path: Path) -> str | None:
        """Returns a record's key, or None if it is missing or damaged.

        One of a newer release is an error.
        """
        try:
            return View.load(path, head_only=True).key
        except DamagedRecordError:
            return None


class Pin(Record):
    """The first download of a file that is declared without a checksum."""

    url: str
    sha256: str


class SubsetRecord(Record):
    pairs: dict[str, int]  # training pairs as read, and those left after each step, in order


class PreparationRecord(Record):
    digest: str  # of the training subwords and the BPE codes
    pairs: dict[str, int]  # as in SubsetRecord
    vocabulary: dict[str, int]  # sizes as fairseq counts them


class EvaluationSetStats(BaseModel):
    sentences: int
    references: int
    sources_in_train: int
    pairs_in_train: int
    talks_in_train: int | None = None  # for TED data
    unknown: dict[str, float] = {}  # shares of the tokens of the source and of the target


class PublishedCount(BaseModel):
    kind: str  # pairs, vocabulary or sets
    name: str
    published: int
    ours: int

    @property
    def label(self) -> str:
        pairs = {"read": "read", "not_empty": "not empty", "kept": "trained on"}
        return {
            "pairs": f"pairs {pairs.get(self.name)}",
            "vocabulary": f"{self.name} vocabulary",
            "sets": f"sentences in {self.name}",
        }[self.kind]

    def __str__(self) -> str:
        return f"{self.label} {self.ours:,} (published: {self.published:,})"


class DataStats(View):
    pairs: dict[str, int]
    vocabulary: dict[str, int]
    joint_vocabulary: bool = True
    sets: dict[str, EvaluationSetStats]
    published: list[PublishedCount] = []
    warnings: list[str] = []  # each follows the dataset's name and a colon

    def differences(self, dataset: str) -> list[str]:
        """A sentence on the counts that are not the published ones, if there are any."""
        listed = "; ".join(str(count) for count in self.published if count.ours != count.published)
        return [f"Counts of {dataset} differ from the published ones: {listed}."] if listed else []


class Progress(Record):
    """Rewritten while a training runs, for the console."""

    done: float  # 0 to 1
    seconds_left: float | None
    nll_loss: float
    updates: int | None = None


class Failure(Record):
    """Why a training's last attempt ended, where it could tell."""

    cause: str
    message: str
    repeats: bool  # another attempt on this machine would end in the same way


class Pruned(Record):
    updates: dict[str, int]  # of the checkpoints that the model had, by name, in order


class Drafts(Record):
    drafter: str  # when its training began, which tells it from a repeated one
    seconds: float  # of writing them, and of training the model that did


class Attempt(BaseModel):
    """One start of a training."""

    started: str
    data_digest: str
    valid_set: str
    device: str
    processes: int = 1
    threads: int
    versions: dict[str, str]
    commit: str = ""
    interpreter: str = ""  # NMT_REPRO_PYTHON
    drafters: list[str] = []  # as in Drafts
    earlier_seconds: float = 0
    method_file: str = ""  # read by `text_hashes`, for a model without a MethodCode
    continued: str = ""  # the fingerprint of the shorter training that this attempt was part of


class Attempts(Record):
    attempts: list[Attempt] = []

    @classmethod
    def in_folder(cls, folder: Path) -> list[Attempt]:
        file = folder / paths.ATTEMPTS
        return cls.load(file).attempts if file.exists() else []


class CurvePoint(BaseModel):
    split: str  # train or valid
    update: int
    epoch: int
    values: dict[str, float]


class Flops(Record):
    """The floating-point operations of a training, as engine/flops.py counts them."""

    per_update: int = 0  # the mean over an epoch
    updates_per_epoch: int = 0
    earlier: int = 0  # the whole trainings that this one needs first, such as its drafters'
    fault: str = ""  # why the model could not be counted

    def planned_updates(self, recipe: Optimization) -> int:
        return recipe.max_updates or self.updates_per_epoch * (recipe.max_epochs or 0)

    def total(self, updates: int) -> int:
        return self.earlier + updates * self.per_update


class TrainingFacts(BaseModel):
    fingerprint: str
    settings: dict[str, Any]
    versions: dict[str, str]
    commit: str = ""
    interpreter: str = ""
    device: str
    arithmetic: list[str] = []  # such as tf32 or mixed bf16. Several if it moved between cards
    processes: int = 1
    threads: int
    started: str
    finished: str
    training_seconds: float
    others_seconds: float = 0  # the part of those that went to other trainings on its GPU
    earlier_seconds: float = 0  # of the trainings and drafts that it needed
    continues: str = ""  # the fingerprint of a shorter training, whose time is included
    restarts: int
    updates: int
    epochs: int
    parameters: int
    flops: Flops | None = None
    frequency_bits: float | None = (
        None  # the NLL of a model that knows only how common each token is
    )

    @property
    def training_flops(self) -> int | None:
        return self.flops.total(self.updates) if self.flops and not self.flops.fault else None

    @property
    def own_seconds(self) -> float:
        return self.training_seconds - self.others_seconds

    @property
    def precision(self) -> str:
        """A record without `arithmetic` is from before TF32 was used."""
        recipe = self.settings.get("recipe", {})
        return " and ".join(self.arithmetic) or recipe.get("precision", "fp32")


class TrainingRecord(TrainingFacts, Record):
    valid_sets: list[str]  # on which the curve's validation loss was measured
    curve: list[CurvePoint]
    checkpoints: list[str] = []  # the numbered ones, with which it ended

    @property
    def hours(self) -> float:
        """The hours that the training would take on one GPU."""
        return self.own_seconds * self.processes / 3600


class Candidate(BaseModel):
    """A checkpoint, or the mean of several, with its validation score."""

    checkpoints: list[str]
    updates: list[int]
    score: float


class SelectionFacts(BaseModel):
    signature: str
    decoding_parameters: int
    candidates: list[Candidate]
    chosen: dict[str, Candidate]  # by selection
    notes: list[str]


class SelectionRecord(SelectionFacts, Record):
    pass


class RunRecord(TrainingFacts, View):
    dataset: str
    recipe: str
    system: str
    seed: int
    decodes_entities: bool = True
    selection: SelectionFacts
    curve: list[CurvePoint]


class Probe(Record):
    """Held-out bits for each token of linear probes on one decoder layer, by what they are given.

    The first two lists are for the tokens j to j + 4, and the others for the tokens after j.
    """

    layer: int
    frequencies: list[float]  # nothing
    state: list[float]  # the layer's state, which has seen the tokens before j
    token: list[float]  # token j
    state_and_token: list[float]

    @property
    def future_bits(self) -> float:
        """The bits that the state saves on a token after j, beyond what token j tells of it."""
        return (sum(self.token) - sum(self.state_and_token)) / len(self.token)


class Scored(BaseModel):
    """One translation of one set under one metric."""

    selection: str | None
    test_set: str
    metric: str
    signature: str
    rows: Rows  # SacreBLEU's sufficient statistics, a row for each sentence


class CometScores(View):
    format_version: int = 2
    scored: list[Scored]


class Matches(BaseModel):
    """How much of each word of a test set's references one translation has."""

    selection: str | None
    test_set: str
    rows: Rows  # for each sentence and word, up to WHOLE_MATCH


class Statistics(View):
    """All that is needed to score one run, or one set of finished translations. It has no text."""

    format_version: int = 2
    dataset: str
    system: str
    run: RunRecord | None
    source_lengths: dict[str, list[int]]  # by set, for those that have a source
    scored: list[Scored]
    notes: list[str]
    seed: int | None = None  # of finished translations that are one of a list
    matches: list[Matches] = []
    # By set, the digits of each word's count: in the training text for a run, else in the set.
    frequencies: dict[str, Rows] = {}
    repeats: dict[str, list[int]] = {}  # by set, where each sentence first stands, if many repeat
    probe: Probe | None = None  # in a study with `probe_layer`

    @property
    def any_seed(self) -> int | None:
        return self.run.seed if self.run else self.seed
