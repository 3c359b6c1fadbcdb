"""What is pasted into a paper fits its columns at natural size, and prints names as typed."""

import html
import random
import re
import shutil

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from helpers import config_of
from latex import TIMES, printed, typeset
from nmt_repro.evaluation.word_accuracy import WORD_COLUMNS
from nmt_repro.paths import PROJECT
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting import latex
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.report import redraw
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.sections import Section
from nmt_repro.reporting.setup import describe_setup
from nmt_repro.storage.remarks import remarks

LABELS = {
    "transformer": "Łukasz's --base",
    "funmt": "_FUNMT <b>λ</b> $5 & 100%",
    "funmt_detached": "Transformer (big) with back-translation and reranking",
    "aapa2": "Dvořák–Wąs",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The published Multi30k study with labels, and each figure as it was saved."""
    folder = tmp_path_factory.mktemp("published") / "multi30k"
    shutil.copytree(PROJECT / "results/published/multi30k", folder)
    (folder / "words.csv").write_text(",".join(WORD_COLUMNS))
    record = Results(folder / "study.json.gz").study
    record.model_copy(update={"labels": LABELS}).save(folder / "study.json.gz")
    figures, save = {}, Figure.savefig

    def keeping(figure, path, **options):
        figures[path.stem] = figure
        save(figure, path, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", keeping)
        redraw(folder / "study.json.gz")
    return folder, figures


def test_a_label_is_no_part_of_a_training_and_is_not_inherited():
    text = """
systems:
  funmt: {extends: funmt, label: FUNMT}
  aapa2: {extends: aapa2, label: FUNMT}
  transformer: {label: Base}
  mine: {extends: funmt}
"""
    plain, labelled = Plan(config_of("run: [demo]")), Plan(config_of(text))
    assert [run.key for run in labelled.runs("demo")] == [run.key for run in plain.runs("demo")]
    assert labelled.config.systems["mine"].label == ""
    outline = labelled.outline("demo")
    assert list(map(outline.label, outline.systems)) == ["Base", "FUNMT (funmt)", "FUNMT (aapa2)"]


@pytest.mark.slow
@pytest.mark.parametrize("fonts", [TIMES, ""], ids=["Times", "Computer Modern"])
def test_tables_and_the_set_up_fit_an_acl_paper(study, fonts):
    folder, _ = study
    [setup] = re.findall('(?s)<pre class="paste">(.*?)</pre>', (folder / "report.html").read_text())
    tables = [path.read_text() for path in folder.glob("tables/*.tex")]
    typeset([*tables, rf"\sloppy {html.unescape(setup)}"], fonts)  # as ACL's style is
    scores = (folder / "tables/scores.tex").read_text()
    assert r"\label{tab:multi30k-scores}" in scores and "resizebox" not in "".join(tables)
    text = "".join(printed().split())
    assert "BLEU:nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:2.6.0" in text
    assert "--base" in text and "_FUNMT<b>λ</b>$5&100%".replace("_", "") in text
    assert "XeLaTeX" not in text and "detached" not in text.replace("funmt_", "")
    assert ("Łukasz" in text) or not fonts  # Computer Modern puts a stroke on an L


def test_one_test_set_with_two_selections_takes_one_column():
    rows = [
        [selection, system, "37.12 ± 0.20†", "56.20 ± 0.10†"]
        for selection in ("overall", "last")
        for system in ("transformer", "funmt_reverse_only")
    ]
    header, groups = ["Selection", "System", "BLEU", "chrF"], [("", 2), ("newstest2014", 2)]
    tex = Table("T", "", [Section("d", header, rows, 2, groups, folds=["Selection"])], None).latex()
    assert r"\begin{table}" in tex and "table*" not in tex
    typeset([tex])
    assert re.findall("Selection: .*|transformer", printed()) == [
        *("Selection: overall", "transformer", "Selection: last", "transformer")
    ]


@pytest.mark.parametrize("fonts", [TIMES, ""], ids=["Times", "Computer Modern"])
def test_any_table_fits_and_loses_no_number(fonts):
    rng, tables, numbers = random.Random(1), [], []

    def name():
        letters = rng.choice(["abcdefghijklmnopqrstuvwxyz _-", "WMm@", "ABCDEFGH 0123Łé我&%"])
        return "".join(rng.choices(letters, k=rng.choice([3, 8, 14, 25, 100])))

    for number in range(40):
        columns, count = rng.choice([1, 2, 3, 4, 6, 8, 15]), rng.choice([1, 3, 6, 6, 6, 45])
        cells = [
            [f"{rng.randrange(10**6) / 100:.2f}" for _ in range(columns)] for _ in range(count)
        ]
        numbers += [cell for row in cells for cell in row]
        header = [name() for _ in range(columns + 1)]
        groups = rng.choice([(), [("", 1), (name(), columns)]])
        part = Section(name(), header, [[name(), *row] for row in cells], 1, groups)
        tables.append(Table(name(), name(), [part], None).latex(str(number)))
    typeset(tables, fonts)
    assert sorted(re.findall(r"\d+\.\d\d\b", "".join(tables).replace(r"\linewidth", ""))) == sorted(
        numbers
    )


def test_each_character_that_is_taken_for_known_compiles():
    known = [c for c in map(chr, range(33, 0x2300)) if "unicodetext" not in latex.latex_text(c)]
    assert set("ŁłĄęđßğışțλΔ×") <= set(known)
    for fonts in (TIMES, ""):
        typeset([latex.with_macros(rf"\raggedright {latex.latex_prose(' '.join(known))}")], fonts)


def test_figures_are_a_column_or_a_page_wide_with_all_their_text_inside(study):
    folder, figures = study
    figures = {name: figure for name, figure in figures.items() if figure.axes}
    assert len(figures) == 6
    for name, figure in figures.items():
        [points] = re.findall(
            rb"/MediaBox \[ 0 0 ([\d.]+)", (folder / f"figures/{name}.pdf").read_bytes()
        )
        assert float(points) / 72 * 2.54 in (
            pytest.approx(7.67, abs=0.03),
            pytest.approx(15.97, abs=0.03),
        )
        texts = [text for text in figure.findobj(Text) if text.get_text()]
        assert min(text.get_fontsize() for text in texts) >= 7
        figure.draw_without_rendering()
        drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
        assert page.contains(*drawn.min) and page.contains(*drawn.max), name
    legend = [text.get_text() for text in figures["by_length"].legends[0].get_texts()]
    shown = {"".join(text.split()) for text in legend}
    names = {text.removesuffix("(1.7×compute)") for text in shown}
    assert names == {"funmt_reverse_only", *("".join(text.split()) for text in LABELS.values())}


def test_the_set_up_has_the_facts_of_the_record(study):
    results = Results(study[0] / "study.json.gz")
    seconds = {run.fingerprint: run.training_seconds for run in results.all_runs}
    for fact in (
        "29,000 sentence pairs of Multi30k De-En, validate on 1,014",
        "test2016 (1,000 sentences) and test2017 (1,000 sentences)",
        "(Łukasz's --base) has 3 encoder and 2 decoder layers (pre-norm) of width 128",
        "3,200 updates",
        "all trained systems share these settings.",
        "3 seeds",
        "paired bootstrap",
        "BLEU: nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:2.6.0.",
        f"The 19 trainings behind these results took {sum(seconds.values()) / 3600:.1f} hours",
    ):
        assert fact in describe_setup(results)
    for run in results.all_runs:
        if run.system == "aapa2":
            run.settings["recipe"]["dropout"] = 0.3
    assert "except that Dvořák–Wąs has dropout 0.3." in describe_setup(results)


def test_runs_of_different_precisions_are_warned_of(study):
    results = Results(study[0] / "study.json.gz")
    assert not any("precision" in note for note in remarks(results.study, results.folder))
    for run in results.all_runs:
        run.arithmetic = ["tf32" if (run.system, run.seed) == ("aapa2", 2) else "fp32"]
    warning = remarks(results.study, results.folder)[0]
    assert "not all trained in one precision" in warning
    assert warning.endswith("; tf32 for Dvořák–Wąs.")
    assert "except that Dvořák–Wąs has precision tf32." in describe_setup(results)
