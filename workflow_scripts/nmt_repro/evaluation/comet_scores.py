"""COMET's score for each sentence. It runs in envs/comet.yaml, and is slow, so scores are kept."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import COMET, CometModel
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Scoring
from nmt_repro.storage.hashes import checksum, digest
from nmt_repro.storage.records import CometScores, DamagedRecordError, Scored
from nmt_repro.storage.rows import Rows
from nmt_repro.text.metrics import sentence_mean_row
from nmt_repro.text.reading.bitext import Bitext, Segment, in_order_of
from nmt_repro.text.reading.lines import read_lines, unequal_lines

DIGITS = 5  # the rest depends on what else is in a sentence's batch


@contextmanager
def _offline() -> Iterator[None]:
    """Keeps transformers from asking the Hub about a tokeniser of over 100,000 pieces.

    It does so in spite of `local_files_only`, and reads HF_HUB_OFFLINE only when it is imported.
    """
    from transformers.utils import hub

    was_offline, hub._is_offline_mode = hub._is_offline_mode, True
    try:
        yield
    finally:
        hub._is_offline_mode = was_offline


class Scorer:
    """What is on this machine comes first, since a cluster's nodes may have no network."""

    def __init__(self, name: str) -> None:
        self.name = CometModel(name)

    @cached_property
    def checkpoint(self) -> Path:
        if self.name.path:
            return self.name.path
        from huggingface_hub import snapshot_download

        for is_offline in (True, False):
            try:
                folder = Path(snapshot_download(self.name, local_files_only=is_offline))
            except (OSError, ValueError) as error:
                cause = str(error).strip().partition("\n")[0]
                continue
            files = [folder / "checkpoints/model.ckpt", folder / "hparams.yaml"]
            if all(file.exists() for file in files):
                return files[0]
            cause = "It has no checkpoints/model.ckpt with an hparams.yaml."
        raise UserError(
            f"the COMET model {self.name} could not be fetched from Hugging Face: {cause}\n"
            "A gated model needs HF_TOKEN. Or set `comet_model` to the path of a checkpoint."
        )

    @cached_property
    def signature(self) -> str:
        weights = checksum(self.checkpoint)[:12]
        return f"model:{self.name.shown}|sha256:{weights}|version:{version('unbabel-comet')}"

    @cached_property
    def model(self) -> Any:
        checkpoint = str(self.checkpoint)
        from comet import load_from_checkpoint

        try:
            with suppress(OSError, TypeError), _offline():  # unless its tokeniser is missing
                return load_from_checkpoint(checkpoint, local_files_only=True)
            return load_from_checkpoint(checkpoint)
        except Exception as error:  # COMET raises the base class
            cause = str(error).strip().partition("\n")[0]
            raise UserError(f"COMET cannot load {checkpoint}: {cause}") from None

    def scored(self, segments: Sequence[Segment], lines: Sequence[str]) -> Scored:
        """With several references, a sentence has the mean of its scores against each."""
        samples = [
            [
                {"src": segment.source, "mt": line, "ref": reference}
                for reference in list(filter(str.strip, segment.references)) or [""]
            ]
            for segment, line in zip(segments, lines, strict=True)
        ]
        key = digest(self.signature, samples)
        kept = Path(paths.COMET_KEPT.format(key=key))
        with suppress(DamagedRecordError):
            return CometScores.load(kept).scored[0]
        flat = [sample for own in samples for sample in own]
        scores = iter(self.model.predict(flat, gpus=0, progress_bar=False).scores)
        means = [statistics.fmean([next(scores) for _ in own]) for own in samples]
        counts = set(map(len, samples))
        found = Scored(
            selection=None,
            test_set="",
            metric=COMET,
            signature=f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}|{self.signature}",
            rows=Rows([sentence_mean_row(100 * round(mean, DIGITS)) for mean in means]),
        )
        CometScores(key=key, scored=[found]).save(kept)
        return found


def fetch_model(model: str, output: Path) -> None:
    """To load it fetches its encoder's tokeniser too."""
    scorer = Scorer(model)
    output.write_text(f"{type(scorer.model).__name__} {scorer.signature}\n", encoding="utf-8")


def score(
    key: str,
    model: str,
    scoring: Scoring,
    decoded: list[Path],
    finished: dict[str, Bitext],
    output: Path,
) -> None:
    """`decoded` are a run's SELECTION/SET.txt, and `finished` are translations from elsewhere."""
    translations: dict[tuple[str | None, str], tuple[object, list[str]]] = {
        (file.parent.name, file.stem): (file, list(read_lines(file))) for file in decoded
    }
    for name, text in finished.items():
        translations[None, name] = text, in_order_of(scoring.sets[name], text)
    scorer, scored = Scorer(model), []
    for (selection, name), (origin, lines) in translations.items():
        if len(lines) != len(segments := scoring.sets[name].segments()):
            raise UserError(
                unequal_lines([(origin, len(lines)), (scoring.sets[name], len(segments))])
            )
        names = {"selection": selection, "test_set": name}
        scored.append(scorer.scored(segments, lines).model_copy(update=names))
    CometScores(key=key, scored=scored).save(output)
