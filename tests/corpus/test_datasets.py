"""The built-in datasets, from archives on loopback to fairseq's binary files."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from helpers import config_of, reproduce
from nmt_repro.config.loading import load_config
from nmt_repro.errors import UserError
from nmt_repro.paths import PROJECT
from nmt_repro.planning.plan import Plan
from nmt_repro.text.reading.lines import read_lines
from nmt_repro.text.subwords import Subwords
from preparations import prepare_dataset
from releases import LINES, Releases, segments_of
from servers import serving

# Training pairs as read, and the sentences of each set.
NEWS, CAPTIONS = 39, dict(valid=300, test2016=300, test2017=300)
TALKS = dict(valid=63, tst2014=128)
EXPECTED = {
    "multi30k": (300, CAPTIONS),
    "multi30k_en_de": (300, CAPTIONS),
    "multi30k_en_de_lower": (300, CAPTIONS),
    "multi30k_en_fr": (300, CAPTIONS),
    "tatoeba_de_en": (846, dict(valid=42, test=42)),
    "kftt_en_ja": (300, dict(valid=20, test=30)),
    "kftt_ja_en": (300, dict(valid=20, test=30)),
    "kftt_sample": (300, dict(valid=20, test=20)),
    "iwslt14_de_en": (995, dict(valid=42, test=592)),
    "iwslt14_de_en_separate": (995, dict(valid=42, test=592)),
    "iwslt14_sample": (995, dict(valid=42, test=592)),
    "iwslt14_sample_en_de": (995, dict(valid=42, test=592)),
    "wmt14_en_de": (3 * LINES, dict(valid=40, newstest2014=NEWS)),
    "wmt14_en_de_short": (3 * LINES, dict(valid=40, newstest2014=NEWS)),
    "wmt16_en_de": (3 * LINES, dict(valid=40, newstest2014=NEWS, newstest2016=NEWS)),
    "wmt17_en_de": (4 * LINES, dict(valid=40, newstest2017=NEWS)),
    "wmt14_en_fr": (4 * LINES + 1000, dict(valid=1, newstest2014=NEWS)),
    "nist_zh_en": (300, dict.fromkeys(["valid", "mt03", "mt04", "mt05", "mt06", "mt08"], 20)),
    "aspec_zh_ja": (300, dict(valid=20, test=30)),
    "iwslt16_en_de": (192, TALKS),
    "iwslt16_en_fr": (240, TALKS),
    "iwslt17_en_de_substitute": (240, TALKS),
    "iwslt17_en_fr_substitute": (240, TALKS),
    "iwslt17_zh_en_substitute": (209, {"valid": 5} | {f"tst201{n}": 5 for n in range(1, 6)}),
    "jparacrawl_zh_ja_substitute": (400, dict(valid=20, ntrex=30)),
}


@pytest.fixture(scope="module")
def releases(corpora):
    return Releases(corpora)


@pytest.fixture(scope="module")
def moved(releases):
    """A config that points every download at a server of small copies."""
    downloads = {f"{key}/{name}": data for key, (name, data) in releases.downloads().items()}
    with serving(downloads) as server:
        files = {path.partition("/")[0]: f"{server.url}/{path}" for path in downloads}
        smaller = {name: {"extends": name, "bpe_merges": 200} for name in EXPECTED}
        smaller["jparacrawl_zh_ja_substitute"] |= {"hold_out": {"size": 20}, "sample": 99}
        smaller["kftt_sample"] |= {"hold_out": {"sets": "test", "size": 20}, "sample": 200}
        for name in ("iwslt14_sample", "iwslt14_sample_en_de"):
            smaller[name] |= {"sample": 300}
        yield json.dumps({"files": files, "datasets": smaller})


def test_the_tests_and_the_docs_cover_every_dataset():
    names = load_config().datasets.keys() - {"demo"}
    assert names == EXPECTED.keys()
    page = (PROJECT / "docs/datasets.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_copies_have_the_names_of_the_real_files(releases):
    real = {k: Path(urlsplit(f.url[0]).path).name for k, f in load_config().files.items() if f.url}
    assert {key: name for key, (name, _) in releases.downloads().items()} == real


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_a_built_in_dataset_is_prepared(releases, moved, name):
    releases.supply()
    prepared = prepare_dataset(config_of(moved), name)
    stats, pairs = prepared.stats, prepared.train()
    assert (stats.pairs["read"], {n: s.sentences for n, s in stats.sets.items()}) == EXPECTED[name]
    assert len(pairs) == stats.pairs["kept"] > 0.2 * stats.pairs["read"]
    assert not [pair for pair in pairs if re.search(r"&lt; /?[a-z]+ |\|\|\||CC-BY", " ".join(pair))]
    assert len(list(prepared.binary.glob("*.src-tgt.*"))) == 8
    assert bool(stats.differences(name)) == (name != "tatoeba_de_en")

    # Each side is in its own language.
    marks = dict(en=" the ", de=" und ", fr=" une ", zh="的", ja="の")
    languages = config_of(moved).datasets[name].languages
    if not re.match("iwslt16_en_fr|iwslt17_en", name):  # these have Indonesian in its place
        for side, language in enumerate(languages):
            own, other = (sum(marks[language] in p[s] for p in pairs) for s in (side, 1 - side))
            assert own > 2 * other


@pytest.mark.parametrize("year", [3, 6, 8], ids=["xml", "sgml", "plain"])
def test_nist_references_are_matched_by_document_and_segment(releases, year):
    releases.supply()
    source, references = releases.nist_set(year)
    text = Plan(load_config()).data["nist_zh_en"].corpus.sets[f"mt0{year}"].text
    assert text.columns() == [source, *references]


def test_wmt_sgml_is_read_whole_and_keeps_its_bare_ampersands(corpora):
    files = [corpora / f"wmt/newstest2014-deen-{name}.sgm" for name in ("src.en", "ref.de")]
    sets = json.dumps({"news": {"source": str(files[0]), "target": str(files[1])}})
    config = config_of(f"datasets: {{d: {{extends: wmt14_en_de, test: {sets}}}}}")
    columns = Plan(config).data["d"].corpus.sets["news"].text.columns()
    assert columns == list(map(segments_of, files))
    assert len(columns[0]) == 3003 and any(" & " in line for line in columns[0])


def test_ted_text_is_all_lines_but_the_tags(corpora):
    stem = corpora / "iwslt14/train-samples/iwslt17.train.tags.en-id"
    train = json.dumps({"source": f"{stem}.en.gz", "target": f"{stem}.id.gz", "format": "ted"})
    config = config_of(f"datasets: {{d: {{languages: [en, id], train: {train}}}}}")
    assert sum(1 for _ in Plan(config).data["d"].corpus.given_train.text.rows()) == 4834


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nist_zh_en", ["corpora/nist/train.zh", "Linguistic Data Consortium", "LDC2002E18"]),
        ("aspec_zh_ja", ["corpora/ASPEC-JC/train/train.txt", "JST", "jparacrawl_zh_ja_substitute"]),
        ("iwslt16_en_fr", ["corpora/iwslt16/en-fr.tgz", "WIT3", "2016-01.tgz"]),
    ],
)
def test_a_licensed_corpus_says_what_to_get_and_where_to_put_it(name, words):
    with pytest.raises(UserError) as raised:
        Plan(load_config()).data[name].prepared  # noqa: B018
    assert [word for word in words if word not in str(raised.value)] == []


def test_aspec_je_is_not_taken_for_aspec_jc(releases):
    releases.supply()
    Path("corpora/ASPEC-JC/dev/dev.txt").write_text("A-1 ||| 0 ||| 日本語 ||| English\n")
    with pytest.raises(UserError, match=r"dev.txt, line 1: 4 cells where 3 are expected"):
        Plan(load_config()).data["aspec_zh_ja"].prepared  # noqa: B018


@pytest.mark.slow
def test_the_workflow_writes_the_iwslt14_test_set_as_fairseqs_script_does(releases, tmp_path):
    with serving({"de-en.tgz": releases.iwslt14(whole=True)}) as server:
        Path("mine.yaml").write_text(
            f"files: {{iwslt14_de_en: {server.url}/de-en.tgz}}\n"
            "datasets: {iwslt14_de_en: {extends: iwslt14_de_en, bpe_merges: 200}}"
        )
        reproduce(tmp_path, "results/data/iwslt14_de_en/stats.json", "--configfile", "mine.yaml")
    expected = releases.corpora / "iwslt14/expected"
    subwords = Subwords(expected / "bpe.codes")
    for ours, language in {"src": "de", "ref1": "en"}.items():
        words = Path(f"results/data/iwslt14_de_en/sets/test.tok.{ours}")
        assert words.read_bytes() == (expected / f"test.tok.{language}").read_bytes()
        pieces = "".join(" ".join(subwords.split(s.split())) + "\n" for s in read_lines(words))
        assert pieces.encode() == (expected / f"test.bpe.{language}").read_bytes()
