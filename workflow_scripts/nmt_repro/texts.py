"""The text files that a config names: where each is or will be, and what identifies its content."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from nmt_repro import paths
from nmt_repro.config.schema import VALID, Dataset, File, Generated
from nmt_repro.errors import UserError
from nmt_repro.records import Record
from nmt_repro.textfiles import read_lines

GRAMMAR_REVISION = 1  # Raise it when corpus/grammar.py comes to generate other text.


def digest(*parts: Any) -> str:
    """A short hash of JSON values, and of the settings in models that are not at their default."""

    def changed(model: BaseModel) -> Any:
        return model.model_dump(mode="json", exclude_defaults=True)

    text = json.dumps(parts, sort_keys=True, default=changed)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Scan(Record):
    """What one pass over a user's file found."""

    stamp: tuple[int, int, int]  # size, mtime and ctime, which tell when to scan again
    digest: str
    lines: int
    characters: int
    first_empty_lines: list[int]


def scan(path: Path) -> Scan:
    """Hash the lines and not the bytes: saving with CRLF or compressing changes no training."""
    try:
        status = path.stat()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    cache = paths.CACHE / "scans" / f"{digest(str(path.resolve()))}.json"
    if cache.exists() and (cached := Scan.load(cache)).stamp == stamp:
        return cached
    content = hashlib.sha256()
    found = Scan(stamp=stamp, digest="", lines=0, characters=0, first_empty_lines=[])
    number = characters = 0
    for number, line in enumerate(read_lines(path), 1):
        content.update(line.strip().encode() + b"\n")
        characters += len(line)
        if not line.strip() and len(found.first_empty_lines) < 100:
            found.first_empty_lines.append(number)
    found.digest, found.lines, found.characters = content.hexdigest(), number, characters
    found.save(cache)
    return found


@dataclass(frozen=True)
class Text:
    path: Path
    declared: str | None = None  # identifies a text that the workflow will fetch or generate
    url: str | None = None

    @classmethod
    def of(cls, file: File) -> "Text":
        if file.path:
            return cls(file.path.expanduser())
        assert file.url and file.sha256
        checksum = file.sha256.lower()
        name = re.sub(r"[^\w.-]", "_", Path(urlsplit(file.url).path).name) or "download"
        path = Path(paths.DOWNLOAD.format(checksum=checksum[:16], filename=name))
        return cls(path, checksum, file.url)

    @cached_property
    def identity(self) -> str:
        return digest(self.declared or scan(self.path).digest)


@dataclass(frozen=True)
class Split:
    source: Text | None
    targets: list[Text]

    @property
    def texts(self) -> list[Text]:
        return [self.source, *self.targets] if self.source else self.targets

    @property
    def files(self) -> list[Path]:
        return [text.path for text in self.texts]

    @property
    def identity(self) -> str:
        return digest(self.source and self.source.identity, [t.identity for t in self.targets])


@dataclass(frozen=True)
class Corpus:
    train: Split | None
    sets: dict[str, Split]  # the validation set, if there is one, and the test sets

    @classmethod
    def of(cls, dataset: Dataset) -> "Corpus":
        if dataset.generated:
            splits = {s: _generated_split(dataset.generated, s) for s in ("train", VALID, "test")}
            return cls(splits.pop("train"), splits)
        train = dataset.train
        sets = {VALID: dataset.valid} | dataset.test
        return cls(
            Split(Text.of(train.source), [Text.of(train.target)]) if train else None,
            {
                name: Split(Text.of(s.source) if s.source else None, list(map(Text.of, s.target)))
                for name, s in sets.items()
                if s
            },
        )


def generated_key(generated: Generated) -> str:
    return digest(GRAMMAR_REVISION, generated)


def _generated_split(generated: Generated, split: str) -> Split:
    corpus = generated_key(generated)
    names = [paths.GENERATED.format(corpus=corpus, split=split, side=side) for side in paths.SIDES]
    source, target = (Text(Path(name), f"{corpus} {Path(name).name}") for name in names)
    return Split(source, [target])
