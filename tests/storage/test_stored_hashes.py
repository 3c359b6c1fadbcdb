"""Each hash that names stored work is that of the first release.

A failure here means that users' finished trainings would be lost, or would stand for other
settings. Mend the code and not the pin. New keys and new built-in entries need no pin.
"""

import gzip
import json
from pathlib import Path

import pytest
from pydantic import create_model

from nmt_repro import paths
from nmt_repro.config.corpora import Generated, HoldOut, Part, Preparation, Published, Tokenization
from nmt_repro.config.frozen import OMITTED, read_stored
from nmt_repro.config.loading import load_config
from nmt_repro.config.schema import MethodSettings, Optimization, Search, Study
from nmt_repro.corpus.subset import take_subset
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.texts import download_path
from nmt_repro.storage.hashes import checksum, digest
from releases import tar, text, zipped
from stored import FORMATS, with_upgrade_lines

PINS = FORMATS / "1" / "pins"
DEFAULTS, HASHES, RUNS = (
    json.loads((PINS / f"{name}.json").read_text()) for name in ("defaults", "hashes", "runs")
)


PINNED_AT = {
    Optimization: "config.recipes",
    Search: "config.recipes",
    MethodSettings: "config.systems",
    Tokenization: "config.datasets",
    Preparation: "config.datasets",
    Generated: "config.datasets.generated",
    HoldOut: "config.datasets.hold_out",
    Published: "config.datasets.published",
    Part: "config.datasets.train",
}


@pytest.mark.parametrize("kind", PINNED_AT)
def test_hashes_leave_out_the_first_releases_defaults_and_a_value_for_each_later_key(kind):
    omitted, first = OMITTED[kind.__name__], DEFAULTS[PINNED_AT[kind]]
    optional = {key for key, field in kind.model_fields.items() if not field.is_required()}
    assert optional <= omitted.keys()
    shared = optional & first.keys()
    assert {key: omitted[key] for key in shared} == {key: first[key] for key in shared}


def test_a_default_that_moves_gives_another_hash_and_leaves_stored_settings_their_meaning():
    moved = create_model("MethodSettings", __base__=MethodSettings, lambda_r=(float, 0.3))
    assert digest(moved()) != digest(moved(lambda_r=0.5)) == digest(MethodSettings())
    assert read_stored(moved, {}).lambda_r == 0.5


def lines(name, count=3):
    return [f" Zeile {number} für {name} &amp; Co. " for number in range(count)]


def sgml(name):
    segments = (f'<seg id="{number}">{line}</seg>' for number, line in enumerate(lines(name)))
    return text(['<doc docid="a">', *segments, "</doc>"])


def talks(name):
    return text(["<url>a</url>", f"<title>{name}</title>", *lines(name)])


def own_files():
    """The training text has a blank pair, and a pair of the test set."""
    files, train = {}, {}
    for side in ("de", "en"):
        train[side] = [*lines(f"train.{side}", 99), "", lines(f"news.{side}")[0]]
        files |= {f"{name}.{side}": text(lines(f"{name}.{side}")) for name in ("valid", "news")}
        files |= {f"train.{side}": text(train[side]), f"talks.{side}": talks(side)}
        files[f"news.{side}.sgm"] = sgml(side)
    pairs = [pair for pair in zip(*train.values(), strict=True) if any(pair)]
    return files | {
        "train.de.gz": gzip.compress(files["train.de"]),
        "own.zip": zipped(files),
        "train.tsv": text(map("\t".join, pairs)),
        "table.csv": text(["en,de", *(f'"{en}","{de}"' for de, en in pairs)]),
    }


def licensed_files():
    """Stand-ins for those of the built-in datasets that the user must supply."""
    files = {f"nist/train.{side}": text(lines(side)) for side in ("zh", "en")}
    for year in ("02", "03", "04", "05", "06", "08"):
        for name in (f"mt{year}.{side}" for side in ("src", "ref0", "ref1", "ref2", "ref3")):
            files[f"nist/{name}"] = text(lines(name))
    for name in ("train", "dev", "test"):
        files[f"ASPEC-JC/{name}/{name}.txt"] = text([f"1 ||| ja {name} ||| zh {name}"])
    for target in ("de", "fr"):
        members = {}
        for side in (f"en-{target}.en", f"en-{target}.{target}"):
            members[f"train.tags.{side}"] = talks(side)
            members |= {f"IWSLT16.TED.tst{y}.{side}.xml": sgml(f"{side}{y}") for y in (2013, 2014)}
        files[f"iwslt16/en-{target}.tgz"] = tar(members)
    return {f"corpora/{name}": content for name, content in files.items()}


def write_files():
    for name, content in (own_files() | licensed_files()).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


@pytest.fixture(scope="module")
def config():
    return load_config(overrides=with_upgrade_lines(PINS / "hashes.yaml"))


def names_of(run):
    return " ".join([run.hashes["fingerprint"], run.hashes["search"], run.key])


def run_of(config, dataset="plain", recipe="every_key", system="transformer"):
    study = Study(datasets=[dataset], recipe=recipe, systems=[system])
    [run] = Plan(config.model_copy(update={"studies": {"one": study}})).runs("one")
    return run


def of_dataset(config, name):
    run = run_of(config, dataset=name)
    corpus = run.data.corpus
    found = {"run": names_of(run), "prepared": run.data.prepared}
    found["sources"] = " ".join(split.source_identity for split in corpus.sets.values())
    if corpus.generation:
        found["generated"] = corpus.generated
    if corpus.is_subset:
        found["carved"] = corpus.subset_id
    if corpus.is_subset and not corpus.given_train.produced:
        record = Path(paths.SUBSET_RECORD.format(subset=corpus.subset_id))
        avoided = [split.text for split in corpus.avoided]
        take_subset(corpus.subsetting, corpus.given_train.text, avoided, 1, record)
        made = [path for split in run.data.splits for path in split.produced]
        found["carved_text"] = checksum(*made)[:16]
    files = [file for split in corpus.given() for file in split.files if file.url]
    if files:
        found["downloads"] = sorted({"/".join(download_path(file).parts[-2:]) for file in files})
    return found


def of_recipe(config, name):
    return names_of(run_of(config, recipe=name))


def of_system(config, name):
    if config.systems[name].translations:
        return Plan(config).external("plain", name).key
    return names_of(run_of(config, system=name))


HASHES_OF = {"datasets": of_dataset, "recipes": of_recipe, "systems": of_system}


@pytest.mark.parametrize("section", HASHES_OF)
def test_each_entry_names_the_same_results(config, section):
    write_files()
    assert {name: HASHES_OF[section](config, name) for name in HASHES[section]} == HASHES[section]


def test_the_studies_still_mean_the_same_runs(config):
    write_files()
    plan = Plan(config)
    today = {run.label: run for study in config.studies for run in plan.runs(study)}
    assert {label: names_of(today[label]) for label in RUNS} == RUNS
