"""What `figures` makes of a fresh clone, as a reader finds it in a real browser."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from browser import broken_links, chromium
from helpers import read_csv, reproduce
from nmt_repro.labels import number
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

PUBLISHED = PROJECT / "results/published"
CUT_OFF = """[...document.querySelectorAll("table, img, pre")]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1).length"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Only the records are copied, so everything else must follow from them."""
    folder = tmp_path_factory.mktemp("clone")
    for record in PUBLISHED.rglob("*.json.gz"):
        (copy := folder / record.relative_to(PROJECT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(record, copy)
    assert "All reports: " in reproduce(folder, "figures")
    return folder / "results"


def test_the_index_leads_to_every_report_and_no_link_is_broken(results):
    linked = re.findall(r'href="([^"]*)"', (results / "index.html").read_text())
    assert sorted(linked) == sorted(
        str(p.relative_to(results)) for p in results.rglob("report.html")
    )
    assert {"papers/funmt/report.html", "published/multi30k/report.html"} <= set(linked)
    assert not broken_links(results)


def test_the_committed_numbers_follow_from_the_records(results):
    files = [
        file for file in PUBLISHED.rglob("*.csv") if file.parent.name not in ("figures", "tables")
    ]
    assert len(files) > 20
    for file in files:
        name = file.relative_to(PUBLISHED)
        assert read_csv(file) == read_csv(
            results / ("" if "papers" in name.parts else "published") / name
        )


def test_a_comparison_has_one_number_in_its_study_and_beside_the_claim(results):
    rows = read_csv(results / "papers/funmt/evidence.csv", id="iwslt14")
    assert len(rows) >= 2
    for row in rows:
        names = {key: row[key] for key in ("system", "test_set")} | {"baseline": row["against"]}
        effect, *_ = read_csv(results / "published" / row["study"] / "effects.csv", **names)
        if effect["seeds"] != effect["planned_seeds"]:  # A paper's report waits for all the seeds.
            effect |= {"ci_low": "", "ci_high": ""}
        assert all(row[key] == effect[key] for key in ("effect", "ci_low", "ci_high", "level"))


def test_no_page_has_a_negative_zero_or_a_name_in_place_of_a_label(results):
    for page in results.rglob("*.html"):
        text = re.sub(r"(?s)<(style|details|code|pre)\b.*?</\1>|<[^>]*>", " ", page.read_text())
        assert not re.search(r"[−-]0\.0+\b|test on test|\bnan\b|\bNone\b(?! of)|<NA>", text), page


def test_pages_fit_a_phone_and_a_sheet_of_paper_and_fetch_nothing(results):
    with chromium() as tab:
        for page in results.rglob("*.html"):
            tab.open(page)
            for media, width in {"screen": 390, "print": 700}.items():
                tab.call("Emulation.setEmulatedMedia", media=media)
                size = dict(width=width, height=800, deviceScaleFactor=1, mobile=False)
                tab.call("Emulation.setDeviceMetricsOverride", **size)
                assert tab.value("document.documentElement.scrollWidth") <= width, (page, media)
            assert tab.value(CUT_OFF) == 0, page  # On paper, a table cannot be scrolled.
        requests = (e["params"] for e in tab.events if e["method"] == "Network.requestWillBeSent")
        assert {each["request"]["url"].partition(":")[0] for each in requests} <= {"file", "data"}


def test_the_first_screen_of_a_paper_has_its_findings_favourable_or_not(results):
    bottom = "document.querySelector('.findings dt:last-of-type').getBoundingClientRect().bottom"
    with chromium() as tab:
        for paper in ("funmt", "parallel_attention"):
            tab.open(results / f"papers/{paper}/report.html")
            assert tab.value(bottom) < 700
            text = tab.value("document.querySelector('.findings').innerText")
            assert all(heading in text for heading in ("Holds", "Does not hold", "Untested"))
        assert "+0.28 BLEU" in text and "−0.40 tokenised BLEU" in text


def test_a_gain_at_equal_updates_never_stands_without_the_result_at_equal_compute(results):
    [row] = read_csv(PUBLISHED / "ted_equal_compute/effects.csv", metric="tokenized_bleu")
    effect = f"{number(float(row['effect']), '+.2f')} tokenised BLEU"
    assert f"at equal compute: {effect}" in (results / "index.html").read_text(encoding="utf-8")
    [claim] = read_csv(results / "papers/funmt/claims.csv", id="iwslt14")
    assert f"at equal compute): {effect}" in claim["other_data"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_a_published_figure_is_a_target_and_takes_the_users_style_and_labels():
    study = Path("results/published/calibration_multi30k")
    study.mkdir(parents=True)
    shutil.copy(PROJECT / study / "study.json.gz", study)
    Path("matplotlibrc").write_text("font.family: DejaVu Serif")
    reproduce(".", figure := study / "figures/learning_curves.pdf")
    assert b"DejaVuSerif" in figure.read_bytes()
    reproduce(".", "figures", "--config", "systems={transformer: {label: Our baseline}}")
    text = subprocess.run(["pdftotext", figure, "-"], capture_output=True, text=True).stdout
    assert "Our baseline" in text and "Multi30k En-De" in text
