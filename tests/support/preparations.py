"""Takes a dataset through the corpus stage, without Snakemake."""

from dataclasses import dataclass
from pathlib import Path

from helpers import config_of
from nmt_repro import paths
from nmt_repro.config.corpora import Preparation
from nmt_repro.corpus.binarize import binarize
from nmt_repro.corpus.download import fetch
from nmt_repro.corpus.prepare import prepare
from nmt_repro.corpus.stats import write_stats
from nmt_repro.corpus.subset import take_subset
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.texts import download_key, download_path
from nmt_repro.storage.records import DataStats
from nmt_repro.text.reading.lines import read_lines
from nmt_repro.text.subwords import Subwords


@dataclass
class Prepared:
    stats: DataStats
    subwords: Path
    binary: Path
    sets: Path
    preparation: Preparation

    def train(self):
        """The pairs that a model would see, as words."""
        both = Subwords.of_both_sides(self.preparation, self.subwords)
        sides = [
            [" ".join(subwords.join(line.split())) for line in read_lines(self.subwords / name)]
            for subwords, name in zip(both, ("train.src", "train.tgt"), strict=True)
        ]
        return list(zip(*sides, strict=True))

    def lines(self, name):
        return list(read_lines(self.sets / name))


def prepare_dataset(config, name, threads=1):
    data = Plan(config).data[name]
    corpus, subsetting = data.corpus, []
    for file in (file for split in corpus.given() for file in split.files if file.url):
        pin = Path(paths.PIN.format(checksum=download_key(file)))
        if not download_path(file).exists():
            fetch(file, config.mirrors, pin, download_path(file))
    if corpus.is_subset:
        subsetting = [Path(paths.SUBSET_RECORD.format(subset=corpus.subset_id))]
        avoided = [split.text for split in corpus.avoided]
        take_subset(corpus.subsetting, corpus.given_train.text, avoided, threads, *subsetting)
    subwords, binary = (
        Path(p.format(prepared=data.prepared)) for p in (paths.SUBWORDS, paths.BINARY)
    )
    prepare(data.preparation, data.train.text, data.valid.text, threads, subwords)
    binarize(subwords, threads, binary)
    stats = Path(paths.DATA_STATS.format(dataset=name))
    write_stats(
        *(data.key, data.preparation, data.settings.published, data.train.text),
        [split.text for split in data.talks],
        {name: split.text for name, split in corpus.sets.items()},
        *(corpus.checks(name), subsetting, subwords, stats),
    )
    return Prepared(
        DataStats.load(stats), subwords, binary, stats.parent / "sets", data.preparation
    )


def dataset_config(settings, languages="de, en"):
    return config_of(f"datasets:\n  d: {{languages: [{languages}], {settings}}}")


def prepare_own(settings, languages="de, en", threads=1):
    return prepare_dataset(dataset_config(settings, languages), "d", threads)


def prepare_with_moses(settings, languages="de, en", threads=1):
    """Prepares a dataset as the papers do: with a tokeniser and BPE, and with any overlap."""
    papers = f"languages: [{languages}], segmentation: bpe, remove_overlap: false"
    datasets = f"{{papers: {{{papers}, test: {{t: t}}}}, d: {{extends: papers, test: {{}}}}}}"
    config = config_of(f"datasets: {datasets}", f"datasets: {{d: {{extends: d, {settings}}}}}")
    return prepare_dataset(config, "d", threads)
