"""The texts that a config names: where each is or will be, and what identifies its content."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from nmt_repro import paths
from nmt_repro.config.corpora import MULTILINGUAL_FORMATS, Dataset, File, HoldOut, Part, Preparation
from nmt_repro.config.frozen import hashed_settings
from nmt_repro.errors import UserError
from nmt_repro.inspection.shared_sentences import shared_sources
from nmt_repro.inspection.text_summary import summarize
from nmt_repro.jobs.arguments import DataChecks, Generation, Subsetting
from nmt_repro.jobs.stamps import note_planned
from nmt_repro.storage.hashes import checksum, digest
from nmt_repro.storage.text_origin import TextOrigin
from nmt_repro.text.reading.bitext import Bitext, format_of
from nmt_repro.text.reading.lines import Role

GRAMMAR_REVISION = 1  # Raise it when corpus/grammar.py comes to generate other text.
_FILE_KEYS = ("source", "target", "tsv")
Files = Mapping[str, File]  # the config's `files`


def resolve(file: File, files: Files) -> File:
    """Look up a file that is given by name."""
    if not file.file:
        return file
    inside = file.model_dump(include={"member", "within"}, exclude_none=True)
    return files[file.file].model_copy(update=inside)


def download_key(file: File) -> str:
    """Without a checksum the URL stands for the content, and the first download fixes that."""
    assert file.url
    return (file.sha256 or file.md5 or digest(file.url[0])).lower()[:16]


def download_path(file: File) -> Path:
    assert file.url
    name = re.sub(r"[^\w.-]", "_", Path(urlsplit(file.url[0]).path).name) or "download"
    return Path(paths.DOWNLOAD.format(checksum=download_key(file), filename=name))


def _locate(file: File) -> list[Path]:
    """Empty for a file that the user has not supplied."""
    if file.url:
        return [download_path(file)]
    if file.path:
        return [path] if (path := file.path.expanduser()).exists() else []
    found = (sorted(glob.glob(str(Path(pattern).expanduser()))) for pattern in file.find or ())  # noqa: PTH207
    return list(map(Path, next(filter(None, found), [])))


@dataclass(frozen=True)
class Split:
    """The training text, or one validation or test set."""

    parts: Sequence[Part]
    catalogue: Files
    decode_entities: bool = False
    skip_blank: bool = False
    obtain: str = ""  # how a user gets the files
    made_as: str | None = None  # identifies a text that the workflow generates or holds out
    role: Role = "set"
    languages: tuple[str, str] = ("", "")
    reads_headings: bool = True  # whether the header of a downloaded table may choose its columns

    @classmethod
    def made(cls, pattern: str, split: str, kind: str, text_id: str) -> "Split":
        """`kind` is part of every fingerprint on such a text, so its spelling never changes."""
        wildcards = dict(corpus=text_id, subset=text_id, split=split)
        files = (Path(pattern.format(**wildcards, side=side)) for side in paths.SIDES)
        parts, made_as = Bitext.of_lines(*files).parts, digest({kind: text_id}, split)
        return cls(parts, {}, made_as=made_as, role="training" if split == "train" else "set")

    @property
    def files(self) -> list[File]:
        return [resolve(file, self.catalogue) for part in self.parts for file in part.files]

    @property
    def produced(self) -> list[Path]:
        """The files that the workflow must first download or make."""
        if self.made_as:
            return [file.path for file in self.files if file.path]
        return list(dict.fromkeys(download_path(file) for file in self.files if file.url))

    @property
    def missing(self) -> list[str]:
        """The files that the user must supply."""
        absent = (file for file in self.files if not self.made_as and not _locate(file))
        return list(dict.fromkeys(str(f.model_copy(update={"member": None})) for f in absent))

    @cached_property
    def text(self) -> Bitext:
        if missing := self.missing:
            raise UserError(f"{missing[0]}: No such file or directory. {self.obtain}".strip())
        parts = list(self.parts if self.made_as else map(self._located, self.parts))
        return Bitext(
            parts=parts,
            decode_entities=self.decode_entities,
            skip_blank=self.skip_blank,
            role=self.role,
            languages=self.languages,
        )

    @property
    def own_text(self) -> Bitext | None:
        """The parts that need no download, so that they can be checked before any job starts."""
        own = [
            located
            for part, located in zip(self.parts, self.text.parts, strict=True)
            if not self.made_as and not any(resolve(f, self.catalogue).url for f in part.files)
        ]
        return self.text.model_copy(update={"parts": own}) if own else None

    @property
    def identity(self) -> str:
        return digest(self._columns)

    @property
    def source_identity(self) -> str:
        return digest(self._columns[0])

    @cached_property
    def _columns(self) -> list[str]:
        if self.made_as:
            return [self.made_as]
        if not self.produced:
            found = summarize(self.text)
            # Finished translations are matched by the names of their segments.
            is_named = self.role == "translation" and found.names
            return [*found.digests, found.names] if is_named else found.digests
        declared = list(map(self._declaration, self.parts, self.text.parts))
        options = Bitext(parts=[], decode_entities=self.decode_entities, skip_blank=self.skip_blank)
        return [digest(options, [declaration[0] for declaration in declared]), digest(declared)]

    def _declaration(self, part: Part, located: Part) -> list[object]:
        """What identifies a part's first file, and each other one, before they are downloaded."""
        files = [resolve(file, self.catalogue) for file in part.files]
        if not any(file.url for file in files):
            return list(summarize(self.text.model_copy(update={"parts": [located]})).digests)
        note_planned(path for file in files if not file.url for path in _locate(file))
        options = hashed_settings(located.model_copy(update=dict.fromkeys(_FILE_KEYS)))
        options["format"] = format_of(located)
        may_be_named = options["format"] == "tsv" and not part.columns and part.header is not False
        if may_be_named and not self.reads_headings:
            del options["columns"]
        elif may_be_named or options["format"] in MULTILINGUAL_FORMATS:
            options["languages"] = self.languages
        return [
            [download_key(file) if file.url else checksum(*_locate(file)), file.member, options]
            for file in files
        ]

    def _located(self, part: Part) -> Part:
        def locate(file: File) -> list[File]:
            file = resolve(file, self.catalogue)
            return [File(path=p, member=file.member, within=file.within) for p in _locate(file)]

        def one(file: File | None) -> File | None:
            found = locate(file) if file else [None]
            if len(found) > 1:
                raise UserError(f"{file} must be one file, but is {', '.join(map(str, found))}.")
            return found[0]

        targets = [found for file in part.target or () for found in locate(file)]
        changes = {"source": one(part.source), "tsv": one(part.tsv), "target": targets or None}
        located = part.model_copy(update=changes)
        is_download = part.tsv and resolve(part.tsv, self.catalogue).url
        if is_download and format_of(located) == "tsv" and part.header is not False:
            columns = part.columns if self.reads_headings else part.chosen_columns
            located = located.model_copy(update={"columns": columns})
        if not part.tsv and format_of(located) != "sgml" and len(targets) != part.reference_count:
            raise UserError(
                f"Expected {part.reference_count} files of references, but found "
                f"{', '.join(map(str, targets))}. Is `references: {len(targets)}` meant?"
            )
        return located


class Corpus:
    """A dataset's texts. Files are read only once a text's identity is asked for."""

    def __init__(self, dataset: Dataset, files: Files) -> None:
        self.dataset, self.files = dataset, files

        def split(parts: list[Part], role: Role = "set", skip_blank: bool = False) -> Split:
            reading = (dataset.decodes_entities, skip_blank, dataset.obtain)
            # The hashes of such datasets have no languages in them, so they must read alike in all.
            by_position = dataset.remove_overlap in (False, "exact")
            return Split(
                parts,
                files,
                *reading,
                role=role,
                languages=dataset.languages,
                reads_headings=not by_position,
            )

        # Counting to every n-th pair takes in the blank ones, as fairseq's scripts do.
        self.given_train = split(
            dataset.train or [], "training", skip_blank=not dataset.hold_out.every
        )
        self.given_sets = {name: split(parts) for name, parts in dataset.given_sets.items()}

    @property
    def generation(self) -> Generation | None:
        sizes = self.dataset.generated
        return Generation(sizes=sizes, languages=self.dataset.languages) if sizes else None

    @property
    def generated(self) -> str:
        # As a list, since the order of the test sets decides which sentences each gets.
        return digest(GRAMMAR_REVISION, self.generation, self.dataset.test_sets)

    @property
    def is_subset(self) -> bool:
        """Whether the training text is less than what its files hold."""
        dataset = self.dataset
        is_exact = dataset.remove_overlap == "exact"
        return bool(dataset.train and (dataset.drawn or dataset.sample or is_exact or self.avoided))

    @property
    def subsetting(self) -> Subsetting:
        dataset = self.dataset
        is_loose = dataset.remove_overlap not in (False, "exact") and (
            dataset.drawn or self.avoided
        )
        return Subsetting(
            hold_out=dataset.hold_out.part(HoldOut, sets=dataset.drawn),
            sample=dataset.sample,
            cleaning=dataset.part(Preparation) if dataset.hold_out.every else None,
            matching="loose" if is_loose else "exact",
        )

    @cached_property
    def shared_sources(self) -> dict[str, set[str]]:
        """The sources that each given set shares with the training files.

        It lacks the sets for which that is known only after a download.
        """
        if not self.dataset.train or self.given_train.produced:
            return {}
        own = {name: split.text for name, split in self.given_sets.items() if not split.produced}
        return dict(zip(own, shared_sources(self.given_train.text, [*own.values()]), strict=True))

    def trained_sources(self, name: str) -> set[str]:
        """Returns those of a set's `shared_sources` that stay in the training text."""
        removed = (self.shared_sources.get(avoided, ()) for avoided in self._avoided)
        return self.shared_sources[name].difference(*removed)

    @cached_property
    def _avoided(self) -> dict[str, Split]:
        wanted = self.dataset.remove_overlap if self.dataset.train else False
        if wanted in (False, "exact"):
            return self.given_sets if wanted else {}
        return {
            name: split
            for name, split in self.given_sets.items()
            if (not isinstance(wanted, list) or name in wanted)
            and split.parts[0].has_source
            and self.shared_sources.get(name, True)
        }

    @property
    def avoided(self) -> list[Split]:
        """The given sets whose sources are removed from the training text."""
        return list(self._avoided.values())

    @cached_property
    def subset_id(self) -> str:
        """Where the removed sentences are known, they count in place of the sets that have them.

        So a set that shares no further sentence can come and go without changing any training.
        """
        known = {} if self.subsetting.matching == "exact" else self.shared_sources
        removed = sorted({source for name in self._avoided for source in known.get(name, ())})
        others = sorted(s.source_identity for n, s in self._avoided.items() if n not in known)
        return digest(self.given_train.identity, self.subsetting, [*others, *removed])

    def checks(self, name: str) -> DataChecks:
        """The built-in downloads, which are given by `file`, are taken as they were published."""
        return DataChecks(
            dataset=name,
            accept=self.dataset.accept,
            metrics=list(self.dataset.metrics),
            downloads=[
                s.text for s in self.given() if any(f.url for p in s.parts for f in p.files)
            ],
            refuses_overlap=self.refuses_overlap,
            origin=self.origin,
        )

    @property
    def refuses_overlap(self) -> bool:
        return bool(self.dataset.train) and self.dataset.remove_overlap not in (False, "exact")

    @property
    def origin(self) -> TextOrigin:
        dataset = self.dataset
        given = self.given_train.identity if dataset.train else self.generated
        return TextOrigin(
            corpus=digest(given, dataset.hold_out, dataset.drawn, dataset.sample),
            sets={name: split.source_identity for name, split in self.given_sets.items()},
            training_text=self.train.identity,
        )

    @cached_property
    def train(self) -> Split:
        return self._made("train") if self.dataset.generated or self.is_subset else self.given_train

    @cached_property
    def sets(self) -> dict[str, Split]:
        """The validation set, if there is one, and the test sets."""
        return {n: self.given_sets.get(n) or self._made(n) for n in self.dataset.set_names}

    def translation(self, file: File) -> Split:
        """A system's finished translations of one of the sets."""
        return replace(
            self.given_train,
            parts=[Part(target=[file])],
            role="translation",
            skip_blank=False,
            obtain="",
        )

    def given(self) -> Iterator[Split]:
        if self.dataset.train:
            yield self.given_train
        yield from self.given_sets.values()

    def _made(self, split: str) -> Split:
        if self.generation:
            return Split.made(paths.GENERATED, split, "corpus", self.generated)
        return Split.made(paths.SUBSET, split, "carved", self.subset_id)
