"""Small copies of the built-in corpora: real text, under the member names of the real archives.

Where no text in a language pair is at hand, that of another stands in. The layout is what counts.
"""

import gzip
import io
import re
import tarfile
import zipfile
from html import escape
from itertools import islice
from pathlib import Path

from nmt_repro.text.reading.lines import read_lines

LINES = 120  # of each WMT training part


def tar(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def text(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def lines_of(path):
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode().replace("\r\n", "\n").removesuffix("\n").split("\n")


def segments_of(path):
    return [each.strip() for each in re.findall(r"<seg id=\"\d+\">(.*)</seg>", path.read_text())]


def first_documents(path, count=2):
    documents = path.read_text().split("</doc>")
    return "</doc>".join([*documents[:count], documents[-1]]).encode()


def first_talks(path, count=2):
    lines = lines_of(path)
    ends = [number for number, line in enumerate(lines, 1) if "</doc>" in line]
    return text(lines[: ends[count - 1]])


def talks(lines, first_id=9000):
    """As train.tags files have them since 2016, in talks of 40 lines."""
    for start in range(0, len(lines), 40):
        number = first_id + start
        yield from (f'<doc docid="{number}" genre="lectures">', f" <url>http://t/{number}</url> ")
        yield from ("<keywords>talks</keywords>", "<speaker>A</speaker>")
        yield from (
            f"<talkid>{number}</talkid>",
            "<title>T</title>",
            "<description>D</description>",
        )
        yield from lines[start : start + 40]
        yield from ('<reviewer href="r">R</reviewer>', "<translator>T</translator>", "</doc>")


def refsets(*versions):
    """NIST's XML. Each version has its documents in another order."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<mteval>"]
    for number, version in enumerate(versions):
        starts = list(range(0, len(version), 5))
        lines.append(f'<refset setid="s" refid="ref{number}">')
        for start in starts[number:] + starts[:number]:
            lines.append(f'<doc docid="D{start}" genre="nw">')
            for n, line in enumerate(version[start : start + 5], 1):
                lines.append(f'<hl><seg id="{n}"> {escape(line, quote=False)} </seg></hl>')
            lines.append("</doc>")
        lines.append("</refset>")
    return text([*lines, "</mteval>"])


class Releases:
    def __init__(self, corpora):
        self.corpora = corpora
        names = dict(en="src.eng", de="ref.deu", zh="ref.zho-CN", ja="ref.jpn")
        self.ntrex = {
            k: lines_of(corpora / f"ntrex/newstest2019-{v}.txt") for k, v in names.items()
        }
        self.captions = {
            k: lines_of(corpora / f"multi30k/train.{k}.gz") for k in ("en", "de", "fr")
        }

    def downloads(self):
        """By their names in configs/files.yaml, with the last part of their URLs."""
        years = {"train": "train", "val": "val", "2016": "test_2016_flickr"}
        multi30k = {
            f"multi30k_{short}_{language}": (
                f"{name}.{language}.gz",
                gzip.compress(
                    text(lines_of(self.corpora / f"multi30k/{name}.{language}.gz")[:300])
                ),
            )
            for short, name in (years | {"2017": "test_2017_flickr"}).items()
            for language in ("de", "en", "fr")
        }
        with zipfile.ZipFile(self.corpora / "tatoeba/deu-eng.zip") as archive:
            rows = archive.read("deu.txt").decode().splitlines()[::200]
        credited = text(f"{row}\tCC-BY 2.0 (France) Attribution: tatoeba.org" for row in rows)
        crawl = zip(self.ntrex["zh"][1000:1400], self.ntrex["ja"][1000:1400], strict=True)
        crawled = text(f"a.cn\tb.jp\t0.8\t{zh}\t{ja}" for zh, ja in crawl)
        kyoto = {
            f"kftt-data-1.0/data/orig/kyoto-{name}.{language}": text(
                islice(read_lines(self.corpora / f"kftt/{name}.{language}.gz"), size)
            )
            for name, size in dict(train=300, tune=10, dev=20, test=30).items()
            for language in ("en", "ja")
        }
        return {
            **multi30k,
            "kftt": ("kftt-data-1.0.tar.gz", tar(kyoto)),
            **self._wmt_training(),
            **self._wmt_sets(),
            "tatoeba_deu_eng": ("deu-eng.zip", zipped({"_about.txt": "", "deu.txt": credited})),
            "iwslt14_de_en": ("de-en.tgz", self.iwslt14(whole=False)),
            "iwslt17_en_de": ("en-de.tgz", self._iwslt(17, "de")),
            "iwslt17_en_fr": ("en-fr.tgz", self._iwslt(17, "fr")),
            "iwslt17_zh_en": ("zh-en.tgz", self._iwslt17_zh_en()),
            "jparacrawl_zh_ja": (
                "zh-ja.tar.gz",
                tar({"zh-ja/zh-ja.crowdsourcing_b05l07.txt": crawled}),
            ),
            "ntrex_zh": ("newstest2019-ref.zho-CN.txt", text(self.ntrex["zh"][:30])),
            "ntrex_ja": ("newstest2019-ref.jpn.txt", text(self.ntrex["ja"][:30])),
        }

    def supply(self, folder=Path("corpora")):
        """The licensed ones, where the messages tell a user to put them."""
        zh, ja, en = (self.ntrex[language] for language in ("zh", "ja", "en"))
        inner = {"2016-01/texts/en/fr/en-fr.tgz": self._iwslt(16, "fr")}
        files = {
            "iwslt16/en-de.tgz": (
                self.corpora / "iwslt14/train-samples/iwslt16.en-de.tgz"
            ).read_bytes(),
            "iwslt16/2016-01.tgz": tar(inner),
            "nist/train.zh": text(zh[:300]),
            "nist/train.en": text(en[:300]),
        }
        for name, start, end in [("train", 0, 300), ("dev", 300, 320), ("test", 320, 350)]:
            rows = (f"JST_JC-{n} ||| {ja[n]} ||| {zh[n]}" for n in range(start, end))
            files[f"ASPEC-JC/{name}/{name}.txt"] = text(rows)
        for year in (2, 3, 4, 5, 6, 8):
            source, references = self.nist_set(year)
            stem = f"nist/mt0{year}_chinese_evalset_v0"
            if year == 8:  # as laboratories keep them
                files["nist/mt08.src"] = text(source)
                files |= {f"nist/mt08.ref{n}": text(each) for n, each in enumerate(references)}
            elif year == 6:
                files[f"{stem}-src.sgm"] = self._sgml({"": source})
                files[f"{stem}-ref.sgm"] = self._sgml(dict(zip("cfgh", references, strict=True)))
            else:
                files[f"{stem}-src.xml"] = refsets(source).replace(b"refset", b"srcset")
                files[f"{stem}-ref.xml"] = refsets(*references)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def nist_set(self, year):
        chosen = slice(300 + 20 * year, 320 + 20 * year)
        references = [[f"{line} ({n})" for line in self.ntrex["en"][chosen]] for n in range(4)]
        return self.ntrex["zh"][chosen], references

    @staticmethod
    def _sgml(versions):
        lines = ["<REFSET setid=s>"]
        for start in range(0, 20, 5):
            for sysid, version in versions.items():
                lines.append(f"<DOC docid=D{start} sysid=ch{sysid}>")
                part = enumerate(version[start : start + 5], 1)
                lines += [f"<SEG id={n}>{line}</SEG>" for n, line in part] + ["</DOC>"]
        return text([*lines, "</REFSET>"])

    def iwslt14(self, whole):
        raw = self.corpora / "iwslt14/raw"
        members = {
            f"de-en/{path.name}": path.read_bytes() if whole else first_documents(path, 1)
            for path in raw.glob("*.xml")
        }
        for language in ("de", "en"):
            path = self.corpora / f"iwslt16/IWSLT16.TED.tst2013.de-en.{language}.xml"
            tags = ["<talkid>7</talkid>", "<title>A Title</title>", "<description>D</description>"]
            lines = ["<url>http://t/7</url>", "<keywords>k</keywords>", *segments_of(path), *tags]
            members[f"de-en/train.tags.de-en.{language}"] = text(lines)
        return tar(members)

    def _iwslt(self, year, target):
        members = {}
        for language, real, sample in [("en", "en", "en"), (target, "de", "id")]:
            path = self.corpora / f"iwslt14/train-samples/iwslt17.train.tags.en-id.{sample}.gz"
            members[f"en-{target}/train.tags.en-{target}.{language}"] = first_talks(path)
            for name in ("tst2013", "tst2014"):
                path = self.corpora / f"iwslt16/IWSLT16.TED.{name}.de-en.{real}.xml"
                member = f"en-{target}/IWSLT{year}.TED.{name}.en-{target}.{language}.xml"
                members[member] = first_documents(path, 1)
        return tar(members)

    def _iwslt17_zh_en(self):
        with zipfile.ZipFile(self.corpora / "iwslt14/train-samples/iwslt17.zh-en.zip") as archive:
            members = {n.removeprefix("dummy_data/"): archive.read(n) for n in archive.namelist()}
        for language in ("zh", "en"):
            members[f"zh-en/train.tags.zh-en.{language}"] += text(talks(self.ntrex[language][:200]))
        return tar(members)

    def _wmt_training(self):
        starts = iter(range(0, 29000, LINES))

        def part(stem, *foreign):
            start = next(starts)
            return {
                f"{stem}.{each}-en.{side}": text(self.captions[side][start : start + LINES])
                for each in foreign
                for side in (each, "en")
            }

        giga = {
            f"giga-fren.release2.fixed.{side}.gz": gzip.compress(text(self.captions[side][-1000:]))
            for side in ("en", "fr")
        }
        archives = {
            "europarl_v7": ("europarl-v7", part("training/europarl-v7", "de", "fr")),
            "common_crawl": ("commoncrawl", part("commoncrawl", "de", "fr")),
            "un_2000": ("un", part("un/undoc.2000", "fr")),
            "news_commentary_v9": ("nc-v9", part("training/news-commentary-v9", "de", "fr")),
            "news_commentary_v11": (
                "nc-v11",
                part("training-parallel-nc-v11/news-commentary-v11", "de"),
            ),
            "news_commentary_v12": ("nc-v12", part("training/news-commentary-v12", "de")),
        }
        return {
            **{k: (f"training-parallel-{n}.tgz", tar(m)) for k, (n, m) in archives.items()},
            "rapid2016": ("rapid2016.tgz", tar(part("rapid2016", "de"))),
            "giga_fren": ("training-giga-fren.tar", tar(giga, "w")),
        }

    def _wmt_sets(self):
        wmt = self.corpora / "wmt"
        source, reference = (
            first_documents(wmt / f"newstest2014-deen-{name}.sgm") for name in ("src.en", "ref.de")
        )
        dev = {
            f"dev/newstest2013.{name[-2:]}": text(
                segments_of(wmt / f"newstest2013-{name}.sgm")[:40]
            )
            for name in ("src.en", "ref.de")
        }
        full = {}
        for each in ("de", "fr"):
            full[f"test-full/newstest2014-{each}en-src.en.sgm"] = source
            full[f"test-full/newstest2014-{each}en-ref.{each}.sgm"] = reference
        files = {"wmt_dev": ("dev.tgz", tar(dev)), "wmt14_test": ("test-full.tgz", tar(full))}
        for year in (16, 17):
            stem = f"test/newstest20{year}-ende"
            members = {f"{stem}-src.en.sgm": source, f"{stem}-ref.de.sgm": reference}
            files[f"wmt{year}_test"] = ("test.tgz", tar(members))
        return files
