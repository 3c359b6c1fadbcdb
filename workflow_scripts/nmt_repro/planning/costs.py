"""Rough sizes and times of a run's jobs, from its recipe and data, before any of them has run."""

import math
from dataclasses import dataclass
from functools import cached_property

from nmt_repro.inspection.text_summary import summarize
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.borrowed import BorrowedCorpus
from nmt_repro.planning.runs import Run
from nmt_repro.planning.texts import Corpus, download_path
from nmt_repro.storage.records import Flops

# Sustained FLOP/s. The CPU's is one core on the `cpu` recipe. The GPU's are assumed, and low.
CPU_FLOPS = 30e9
GPU_FLOPS = {"fp32": 5e12, "mixed": 20e12, "fp16": 20e12, "bf16": 20e12}
GPU_SECONDS_PER_BATCH = 0.05  # at the least: a small model waits for the host to start its kernels
BYTES_PER_TOKEN = 4
TOKENS_PER_SENTENCE = 25
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".tgz", ".zip")


def corpus_tokens(corpus: Corpus) -> int | None:
    """Subwords on the target side of the training text. None for a download of unknown size."""
    corpus = corpus.trained if isinstance(corpus, BorrowedCorpus) else corpus
    settings, train = corpus.dataset, corpus.given_train
    if settings.generated:
        return settings.generated.train * 15
    if pairs := settings.sample or max(settings.published.pairs.values(), default=0):
        return pairs * TOKENS_PER_SENTENCE
    downloads = {download_path(file): file.size for file in train.files if file.url}
    sizes = {p: p.stat().st_size if p.exists() else size for p, size in downloads.items()}
    if None in sizes.values():
        return None
    both_sides = sum((n or 0) * (3 if p.suffix in COMPRESSED else 1) for p, n in sizes.items())
    own = summarize(train.own_text).target_bytes if train.own_text else 0
    return (own + both_sides // 2) // BYTES_PER_TOKEN


@dataclass(frozen=True)
class Cost:
    run: Run

    @property
    def vocabulary(self) -> int:
        """A word for each merge of the BPE. Whole words grow with the root of the text."""
        preparation = self.run.design.preparation
        if preparation.segmentation != "word":
            return preparation.bpe_merges
        return round(25 * (corpus_tokens(self.run.training_data.corpus) or 10**8) ** 0.5)

    @property
    def vocabularies(self) -> tuple[int, int]:
        """Returns the sizes on the source and the target side, as published or estimated."""
        published = self.run.training_data.settings.published.vocabulary
        source, target = published.get("source"), published.get("target")
        if self.run.design.preparation.vocabulary != "separate":
            source = target = published.get("joint")
        return source or self.vocabulary, target or self.vocabulary

    @cached_property
    def parameters(self) -> int:
        """The matrices alone."""
        training = self.run.design
        recipe, method, width = training.recipe, training.method, training.recipe.width
        encoder_layer = 4 * width * width + 2 * width * recipe.ffn_width
        decoder_layer = encoder_layer + 4 * width * width
        encoder_layers = recipe.encoder_layers or (
            method.branches * method.branch_depth + (method.encoder != "apa")
        )
        tables = {"all": 1, "decoder": 2, "none": 3}[recipe.share_embeddings]
        if method.reverse_decoder:
            tables += {"share_all": 0, "share_input": 1, "separate": 2}[method.reverse_embeddings]
            tables += method.agreement == "kl"
        decoders = 2 if method.reverse_decoder or method.module else 1  # a guess, for a module
        return (
            encoder_layers * encoder_layer
            + decoders * recipe.decoder_layers * decoder_layer
            + tables * self.vocabulary * width
        )

    @property
    def tokens(self) -> int | None:
        """The number of target tokens in the whole training."""
        recipe = self.run.design.recipe
        if recipe.max_updates:
            return recipe.max_updates * recipe.tokens_per_update
        tokens = corpus_tokens(self.run.training_data.corpus)
        return tokens and tokens * (recipe.max_epochs or 1)

    @property
    def flops(self) -> Flops:
        """An estimate for `plan`, which has to do without the real count."""
        recipe, earlier = self.run.design.recipe, 0
        for needed in filter(None, [*self.run.drafters, self.run.parent]):
            flops = Cost(needed).flops
            earlier += flops.total(flops.planned_updates(needed.design.recipe))
        tokens = corpus_tokens(self.run.training_data.corpus) if recipe.max_epochs else None
        return Flops(
            per_update=6 * self.parameters * recipe.tokens_per_update,
            updates_per_epoch=math.ceil((tokens or 1) / recipe.tokens_per_update),
            earlier=earlier,
        )

    def training_hours(self, gpu: bool) -> float | None:
        """Returns the hours on one card or one core, at 6 FLOP for each parameter and token."""
        recipe = self.run.design.recipe
        seconds = 6 * self.parameters / (GPU_FLOPS[recipe.precision] if gpu else CPU_FLOPS)
        if gpu:
            seconds = max(seconds, GPU_SECONDS_PER_BATCH / recipe.batch_tokens)
        return self.tokens and self.tokens * seconds / 3600

    def training_minutes(self, placement: Placement) -> float:
        hours = self.training_hours(placement.gpu)
        return math.inf if hours is None else 60 * hours / placement.processes

    def timing_minutes(self, gpu: bool) -> float:
        """Returns its share of a job that times several systems in turns (engine/speed.py)."""
        recipe = self.run.design.recipe
        tokens = 6 * min(recipe.tokens_per_update, 4 * recipe.batch_tokens) if gpu else 3 * 512
        seconds = 6 * self.parameters * tokens / (GPU_FLOPS[recipe.precision] if gpu else CPU_FLOPS)
        searched = 10 * (128 if gpu else 4) * TOKENS_PER_SENTENCE * self.run.search.beam
        return 0.2 + seconds / 60 + self._search_minutes(gpu, searched)

    def decoding_minutes(self, gpu: bool, passes: int) -> float:
        """Over a set of 5,000 sentences."""
        return self._search_minutes(gpu, 5000 * TOKENS_PER_SENTENCE * self.run.search.beam * passes)

    def drafting_minutes(self, gpu: bool) -> float:
        return self._search_minutes(gpu, corpus_tokens(self.run.training_data.corpus) or math.inf)

    def _search_minutes(self, gpu: bool, tokens: float) -> float:
        """Search is far from the speed of training."""
        return 2 * self.parameters * tokens / (GPU_FLOPS["fp32"] / 10 if gpu else CPU_FLOPS) / 60

    @property
    def disk_bytes(self) -> int:
        """Ten checkpoints and one to resume from. Three of them have Adam's moments as well."""
        return 4 * self.parameters * (11 + 3 * 2)

    def _activation_bytes(self, batch_tokens: int) -> float:
        """They grow as the parameters do over the width."""
        return 16 * batch_tokens * self.parameters / self.run.design.recipe.width

    def gpu_memory_mb(self, batch_tokens: int) -> float:
        """Weights, gradients, moments and activations with half to spare, and CUDA's own."""
        return (1.5 * (16 * self.parameters + self._activation_bytes(batch_tokens)) + 2e9) / 1e6

    def memory_mb(self, placement: Placement, batch_tokens: int) -> float:
        """Returns a node's memory for the weights, Adam's moments, a save's copies and the corpus's
        index.
        """
        pairs = (corpus_tokens(self.run.training_data.corpus) or 10**9) / TOKENS_PER_SENTENCE
        per_process = 2e9 + 32 * self.parameters + 200 * pairs
        if placement.gpu:
            per_process += 4e9  # CUDA's libraries
        else:
            per_process += self._activation_bytes(batch_tokens)
        return placement.processes_per_node * per_process / 1e6
