"""Raw text in, final text out, with any mean of one model's checkpoints."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import torch

from nmt_repro import paths
from nmt_repro.config.frozen import read_stored
from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.decoder import Decoder, drafters_in
from nmt_repro.engine.device import require_device
from nmt_repro.engine.method_code import check_drafters, checked_code
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Member
from nmt_repro.jobs.training import Training
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import SelectionRecord, TrainingRecord
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.text.subwords import BYTE, FAIRSEQ_SYMBOLS, MARKER, Subwords, output_limit
from nmt_repro.text.words import Words


class Output(NamedTuple):
    """Line i answers line i of the input."""

    text: list[str]
    tokens: list[str]  # the words, before they are detokenised
    at_limit: list[int]  # the indices of those that are as long as the search allows

    def save(self, stem: Path) -> None:
        write_lines(stem.with_suffix(".txt"), self.text)
        write_lines(stem.with_suffix(".tok"), self.tokens)


def chosen_weights(member: Member, selection: str = "") -> list[Path]:
    """Returns the checkpoints of `selection` if the recipe has it, and otherwise of its first."""
    chosen = SelectionRecord.load(member.selection).chosen
    candidate = chosen.get(selection) or chosen[member.search.selections[0]]
    return [member.training.parent / name for name in candidate.checkpoints]


def reads_composed(folder: Path) -> bool:
    """Returns whether a model's source text has mostly had its accents joined to their letters."""
    balance = 0
    for entry in read_lines(folder / paths.VOCABULARY / paths.DICTIONARY.format(side="src")):
        piece, _, count = entry.rpartition(" ")
        forms = (unicodedata.normalize(form, piece) for form in ("NFD", "NFC"))
        balance += int(count) * (sum(map(len, forms)) - 2 * len(piece))
    return balance >= 0


class Translator:
    """Builds the model once. Each call of `translate` loads the weights that it is given."""

    @classmethod
    @contextmanager
    def open(
        cls, training: Path, search: Search, gpu: bool, code: str = ""
    ) -> Iterator["Translator"]:
        """While it is open, the checkpoints are safe from `prune` and `retrain`.

        `code` is the hash that the whole code of a user's method must have.
        """
        require_device(int(gpu))
        with locked(training.parent, shared=True):
            yield cls(training, search, "cuda" if gpu else "cpu", code)

    def __init__(self, training: Path, search: Search, device: str = "cpu", code: str = "") -> None:
        folder = training.parent
        self.checkpoints = checkpoints.saved_checkpoints(folder)
        if not self.checkpoints:
            raise UserError(f"{folder} has no checkpoints left to translate with.")
        trained = read_stored(Training, TrainingRecord.load(training).settings)
        checked_code(trained, folder, code)
        self.preparation = trained.preparation
        self.words = Words.of_both_sides(self.preparation)
        self.subwords = Subwords.of_both_sides(self.preparation, folder / paths.VOCABULARY)

        self.options = search.model_dump(exclude={"selections"})
        self.decoder = Decoder(self.checkpoints[-1], device)
        if getattr(self.decoder.model, "translates_with_drafts", False):
            check_drafters(trained)
            self.decoder.drafters = drafters_in(folder, device)
        task = self.decoder.task
        self.dictionaries = (task.source_dictionary, task.target_dictionary)
        self.sources = lru_cache(1)(partial(self.numbers, side=0))  # selection repeats its text

    def translate(self, lines: Sequence[str], averaged: Sequence[Path]) -> Output:
        """An empty line gets an empty answer."""
        self.decoder.load(averaged)
        sources = self.sources(tuple(lines))
        indices = [index for index, numbers in enumerate(sources) if len(numbers) > 1]
        answers: list[list[str]] = [[] for _ in lines]
        ratio, extra = self.options["max_output_ratio"], self.options["max_output_extra"]
        at_limit = []
        for index, pieces in zip(indices, self.search([sources[p] for p in indices]), strict=True):
            answers[index] = self.subwords[1].join(pieces)
            if len(pieces) >= output_limit(len(sources[index]) - 1, ratio, extra):
                at_limit.append(index)
        text = list(map(self.words[1].join, answers))
        if self.preparation.is_raw:  # for the metrics on tokens
            answers = list(map(Words(self.preparation, 1).split, text))
        return Output(text, list(map(" ".join, answers)), at_limit)

    def unknown_share(self, line: str) -> float:
        """Returns the share of a source's characters that are in none of the model's subwords."""
        characters = "".join("".join(self.words[0].split(line)).split())
        unknown = sum(character not in self._alphabet for character in characters)
        return unknown / max(len(characters), 1)

    @cached_property
    def _alphabet(self) -> set[str]:
        symbols = self.dictionaries[0].symbols[len(FAIRSEQ_SYMBOLS) :]
        pieces = (s for s in symbols if not BYTE.fullmatch(s) and not s.startswith("madeupword"))
        return {character for piece in pieces for character in piece.removesuffix(MARKER)}

    def numbers(self, lines: Sequence[str], side: int) -> list[torch.Tensor]:
        """Each line as a model reads it, with the end of the sentence."""
        dictionary = self.dictionaries[side]
        pieces = (self.subwords[side].split(self.words[side].split(line)) for line in lines)
        return [dictionary.encode_line(" ".join(p), add_if_not_exist=False).long() for p in pieces]

    def search(self, sources: list[torch.Tensor]) -> list[list[str]]:
        found = self.decoder.search(sources, **self.options)
        return [[self.dictionaries[1][token] for token in tokens] for tokens in found]
