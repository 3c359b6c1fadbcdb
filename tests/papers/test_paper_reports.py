"""A paper's tables, verdicts and report, from planted records."""

import csv
import re
from itertools import product
from pathlib import Path

import pytest

from helpers import config_of, read_csv
from latex import typeset
from nmt_repro.errors import UserError
from nmt_repro.evaluation.describe import describe, rescore
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.evaluation.verdicts import write_claims
from nmt_repro.paths import PROJECT
from nmt_repro.planning.departures import departures_of
from nmt_repro.planning.measurements import all_needs, planned_measurements
from nmt_repro.planning.papers import paper_record
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.exhibits import draw_figure, write_table
from nmt_repro.reporting.findings import findings
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.report import redraw
from nmt_repro.storage import records, study_records
from nmt_repro.storage.paper_records import Attention, Sentence, Sentences, Speed, Speeds
from nmt_repro.text.reading.lines import write_lines
from paper_extras.examples import marked
from planted import statistics
from releases import Releases
from studies import score_study

FOLDER = Path("results/papers/funmt")
RECORD = FOLDER / "paper.json"
AWKWARD = '=R&D 100% #1 a_b <b>{x}</b> $y$ ~^\\ „þ“ "q" 我们 ひらがな \x07'
SUBSTITUTES = (PROJECT / "configs/substitutes.yaml").read_text()


def planned(config="run: [funmt_paper]", target="funmt_paper"):
    schedule = Plan(config_of(config), [target]).schedule(target)
    describe(paper_record(schedule))
    return schedule


def measure(schedule, kind, name, **values):
    departures = departures_of(schedule.plan.config, name.split("-")[1])
    planned = planned_measurements(schedule, all_needs(schedule))
    key = planned[f"{schedule.folder}/records/{name}.json.gz"].key(on_gpu=False)
    record = kind(key=key, departures=departures, **values)
    record.save(Path(schedule.folder, f"records/{name}.json.gz"))


def plant(schedule, study, scores, pairs=None, references=1):
    """`scores` has those of each system's seeds. The counts are the published ones."""
    outline = schedule.plan.study_outline(study)
    [data] = map(schedule.plan.data.get, outline.datasets)
    published = data.settings.published
    counts = dict(references=references, sources_in_train=0, pairs_in_train=0)
    stats = records.DataStats(
        key="k",
        pairs=pairs or dict(published.pairs),
        vocabulary={},
        sets={n: dict(counts, sentences=published.sets.get(n, 9)) for n in data.settings.set_names},
    )
    metrics = [metric for metric in data.settings.metrics if metric != "chrf"]
    scored = list(product(outline.selections, metrics))
    keys = {
        (r.system, r.seed): r.key for r in schedule.plan.possible_runs(study, schedule.max_seeds)
    }
    study_records.StudyRecord(
        key="k",
        **outline.model_dump(),
        data={data.name: stats},
        statistics=[
            statistics(system, seed, score, data.settings.set_names, data.name, scored).model_copy(
                update={"key": keys[system, seed]}
            )
            for system, each in scores.items()
            for seed, score in enumerate(each, 1)
        ],
    ).save(path := Path(f"results/studies/{study}/study.json.gz"))
    write_scores(path)


def table(name):
    write_table(RECORD, name)
    return (FOLDER / f"tables/{name}.md").read_text()


def verdict(name):
    write_claims(RECORD)
    [row] = read_csv(FOLDER / "claims.csv", id=name)
    return row


GAIN = {"transformer": [33, 34, 35], "funmt": [36, 37, 38]}


def test_ours_and_the_published_stand_side_by_side_and_never_in_one_column():
    plant(planned(), "funmt_iwslt14", GAIN)
    assert "| Transformer | 34.00 ± 1.00 | 34.32 | −0.32 | 34.00 ± 1.00 |" in table("table4")
    assert "| FUNMT | 37.00 ± 1.00† | 35.32 | +1.68 |" in table("table4")
    assert "| FUNMT | no data | 50.06 | – |" in table("table4")
    [row] = read_csv(FOLDER / "tables/table4.csv", system="funmt", quantity="tokenized_bleu")
    assert [row[k] for k in ("ours", "published", "difference")] == ["37.0", "35.32", "1.68"]
    claim = verdict("iwslt14")
    assert [claim[k] for k in ("verdict", "claimed", "effect", "seeds")] == [
        "supported",
        "1.0",
        "3.0",
        "3",
    ]

    assert (claim["claimed_is"], claim["size"]) == ("below", "larger than claimed")

    assert "| FUNMT | not run | 29.73† | – |" in table("table3")
    assert "| future_kd (quoted) | – | 29.42 | – |" in table("table3")
    assert {row["ours"] for row in read_csv(FOLDER / "tables/table3.csv")} == {""}
    assert verdict("wmt14_en_de")["verdict"] == verdict("aspec")["verdict"] == "not run"


def test_the_overall_claim_is_the_mean_over_the_corpora_in_each_seed():
    plan = planned()
    gains = {"iwslt14": [1, 2, 3], "wmt14_en_de": [3, 2, 1], "wmt14_en_fr": [0, 0, 0]}
    for study, by_seed in (gains | {"wmt17": [-1, -1, -1]}).items():
        assert verdict("overall_open")["verdict"] == "not run"
        scores = {"transformer": [30] * 3, "funmt": [30 + gain for gain in by_seed]}
        plant(plan, f"funmt_{study}", scores)
    row = verdict("overall_open")
    assert [row[key] for key in ("verdict", "effect", "size")] == [
        *("supported", "0.75", "smaller than claimed")
    ]
    assert verdict("overall")["data"] == "aspec_zh_ja and nist_zh_en are not supplied"


def test_a_paper_adds_seeds_to_an_undecided_claim_alone_and_reads_them_at_the_next_look():
    config = "papers: {funmt: {claims: [iwslt14, wmt17_en_de], max_seeds: 10}}"
    plan = planned(config)
    plant(plan, "funmt_wmt17", GAIN)
    plant(plan, "funmt_iwslt14", {"transformer": [30] * 3, "funmt": [30, 32, 32]})
    row = verdict("iwslt14")
    assert (row["verdict"], row["size"], row["level"]) == (
        "inconclusive",
        "not ruled out",
        "0.983333",
    )
    assert "It has 3 of 5 planned seeds" in row["open"] and row["more_seeds"] == "2"
    assert "not among `claims`" in verdict("wmt14_en_fr")["data"]

    plan, before = planned(config), plan.labels
    assert plan.labels - before == {
        f"iwslt14_de_en/funmt_iwslt14/{system}/seed{seed}" for system in GAIN for seed in (4, 5)
    }
    plant(plan, "funmt_iwslt14", {"transformer": [30] * 6, "funmt": [30, 32, 32, 32, 32, 9]})
    assert [verdict("iwslt14")[key] for key in ("verdict", "seeds")] == ["supported", "5"]
    assert planned(config).labels == plan.labels


def test_a_missing_seed_is_shown_and_holds_back_the_mark_and_the_verdict():
    plant(planned(), "funmt_iwslt14", GAIN | {"funmt": [36, 37]})
    assert "| FUNMT | 36.50 ± 0.71 (2 of 3 seeds) | 35.32 |" in table("table4")
    assert [verdict("iwslt14")[k] for k in ("verdict", "claimed_is")] == ["inconclusive", ""]


@pytest.mark.parametrize(
    ("config", "study", "pairs", "name", "claim", "label"),
    [
        (SUBSTITUTES, "funmt_nist_big", None, "table2", "nist_big_single", "substitute for NIST"),
        ("mirrors: []", "funmt_iwslt14", {"kept": 900}, "table4", "iwslt14", "900 training pairs"),
    ],
    ids=["substitute", "smaller files"],
)
def test_other_data_is_labelled_and_decides_nothing(config, study, pairs, name, claim, label):
    plant(planned(config), study, GAIN, pairs)
    assert label in table(name)
    rows = read_csv(FOLDER / f"tables/{name}.csv", study=study)
    assert {(r["published"], r["difference"], bool(r["ours"])) for r in rows} == {("", "", True)}
    row = verdict(claim)
    assert (row["verdict"], row["effect"]) == ("not run", "")
    assert label in row["other_data"] and "+3.00" in row["other_data"]


@pytest.mark.parametrize(("references", "expected"), [(4, "supported"), (1, "not run")])
def test_nist_counts_only_with_four_references(corpora, references, expected):
    Releases(corpora).supply()
    plant(planned(), "funmt_nist_big", GAIN, references=references)
    assert verdict("nist_big_single")["verdict"] == expected


def test_the_best_lambda_is_set_against_the_whole_sweep():
    sweep = "sweep: {system: funmt, setting: lambda_r, values: [0.4, 0.5, 0.9]}"
    plan = planned(f"studies: {{funmt_nist_lambda: {{extends: funmt_iwslt14, {sweep}}}}}")
    scores = {f"funmt-lambda_r-{v}": [n] * 3 for v, n in {0.4: 42, 0.5: 40, 0.9: 30}.items()}
    plant(plan, "funmt_nist_lambda", scores)
    assert "−2.00" in verdict("lambda_r")["other_data"]


def test_a_record_of_earlier_settings_is_not_taken_for_the_papers():
    smaller = "recipes: {funmt_iwslt14: {extends: funmt_iwslt14, max_epochs: 2}}"
    plant(planned(smaller), "funmt_iwslt14", GAIN)
    planned()
    assert "max_epochs 2" in table("table4") and "35.32" not in table("table4")
    assert verdict("iwslt14")["verdict"] == "not run"


def test_a_study_on_other_data_stands_beside_the_verdict():
    outline = Plan(config_of("mirrors: []")).outline("multi30k")
    sets, scored = ["valid", "test2016", "test2017"], [("overall", "bleu")]
    runs = [
        statistics(s, 1, n, sets, "multi30k", scored)
        for s, n in [("transformer", 37), ("funmt", 36)]
    ]
    record = study_records.StudyRecord(key="k", **outline.model_dump(), data={}, statistics=runs)
    record.save(Path("results/studies/multi30k/study.json.gz"))
    planned()
    row = verdict("iwslt14")
    assert row["verdict"] == "not run"
    assert row["other_data"] == "multi30k (recipe cpu): −1.00 BLEU [1 of 3 seeds]"


def test_speeds_are_changes_from_the_baseline_in_each_seed():
    plan = planned()
    for seed, train in {1: 54, 2: 55, 3: 56}.items():
        systems = dict(transformer=Speed(train=100, decode=50), funmt=Speed(train=train, decode=40))
        measure(plan, Speeds, f"speed-funmt_wmt14_en_de-seed{seed}", device="card", systems=systems)
    assert "| FUNMT | −45.0 ± 1.0 | −45.4 | +0.4 | −20.0 ± 0.0 | +0.0 | −20.0 |" in table("table3")
    assert verdict("training_speed")["verdict"] == "supported"
    assert verdict("decoding_speed")["verdict"] == "contradicted"


@pytest.mark.parametrize(
    ("line", "other", "expected"),
    [
        ("I often sit in this car.", "I often take this train.", ["sit in", "car"]),
        ("犬が猫を見た。", "犬が馬を見る。", ["猫", "た"]),
    ],
)
def test_differences_are_marked_by_word_or_by_character(line, other, expected):
    spans = marked(line, other)
    assert [span.text for span in spans if span.is_marked] == expected
    assert "".join(span.text for span in spans) == line


@pytest.mark.filterwarnings("error:Glyph")
def test_attention_maps_have_glyphs_for_chinese_and_japanese():
    plan, tokens = planned(SUBSTITUTES, "parallel_attention_paper"), ["我们", "ひらがな", "$\\x$"]
    maps = [[[[1, 0, 0], [0.5, 0.5, 0], [0.1, 0.1, 0.8]]] * 2] * 3
    name = "attention-parallel_curves-seed1"
    measure(plan, Attention, name, tokens=tokens, maps=maps, final_flatness=[])
    draw_figure(Path(plan.folder, "paper.json"), "figure6")
    assert b"NotoSansCJK" in (FOLDER.parent / "parallel_attention/figures/figure6.pdf").read_bytes()


def plant_sentences(plan, name, count):
    sentences = [
        Sentence(
            place=f"line {n}",
            seed=1 + n % 3,
            source=AWKWARD,
            reference="one; two, three",
            translations={"transformer": f"old {n} {AWKWARD}", "funmt": f"new {n}"},
        )
        for n in range(count)
    ]
    counts = dict(sentences=9, better=5, worse=4)
    measure(plan, Sentences, name, sentences=sentences, counts=counts)


@pytest.fixture
def sheet():
    """Its path, and its rows with 2 and 1 faults for the Transformer, and 1 and 0 for FUNMT."""
    plant_sentences(planned(SUBSTITUTES), "sample-funmt_nist_big", 50)
    assert "| FUNMT | waiting |" in table("table5")
    [path] = FOLDER.glob("ratings/*")
    with path.open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert not re.search("funmt|transformer", path.read_text())
    assert 15 < sum(row[3].startswith("old") for row in rows) < 35
    assert rows[0][1].startswith("'=")
    return path, [
        header,
        *(r[:5] + list("2110" if r[3].startswith("old") else "1021") for r in rows),
    ]


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


@pytest.mark.parametrize(
    "resave",
    [
        lambda path, rows: save(path, rows),
        lambda path, rows: save(path, rows, "cp1252", delimiter=";"),
        lambda path, rows: save(path.with_name("ANN.TSV"), rows, "utf-8-sig", delimiter="\t"),
        lambda path, rows: save(path, [["Title"], [], rows[0], *rows[:0:-1], [""] * 9]),
        lambda path, rows: save(path, [["note", *map(str.upper, row[::-1])] for row in rows]),
        lambda path, rows: save(path, [rows[0], *([*r[:8], f" {r[8]},0"] for r in rows[1:])]),
    ],
    ids=["in place", "excel", "a copy", "sorted", "columns", "decimals"],
)
def test_the_sheet_is_tallied_however_a_spreadsheet_saves_it(sheet, resave):
    resave(*sheet)
    saved = {path: path.read_bytes() for path in FOLDER.glob("ratings/*")}
    rows = table("table5").splitlines()[-2:]
    assert [row.split(" | ")[1::3] for row in rows] == [["100.0", "50.0"], ["50.0", "0.0"]]
    assert "−1.00 words per sentence [3 seeds" in verdict("missed")["other_data"]
    assert {path: path.read_bytes() for path in saved} == saved


def test_a_sheet_that_is_unfinished_or_of_other_models_is_not_counted(sheet):
    path, rows = sheet
    save(path.with_name("old.csv"), [rows[0], *([f"x{r[0]}", *r[1:]] for r in rows[1:])])
    rows[7][8] = ""
    save(path, rows)
    text = table("table5")
    assert "| FUNMT | waiting |" in text and f"first {rows[7][0]}" in text
    assert "old.csv is not counted: it rates other translations" in text


@pytest.mark.parametrize("count", ["1.5", "two", "-1", "1,000"])
def test_a_cell_that_is_no_count_is_named(sheet, count):
    path, rows = sheet
    rows[2][6] = count
    save(path, rows)
    with pytest.raises(UserError, match=f"line 3: '{count}' under A missed is not a count"):
        table("table5")


@pytest.mark.slow
def test_a_report_of_a_part_keeps_text_as_text_and_compiles():
    plan = planned(SUBSTITUTES)
    plant(plan, "funmt_nist_big", GAIN)
    plant(plan, "funmt_wmt14_en_de", GAIN)
    plant_sentences(plan, "examples-funmt_nist_big-seed1", 2)
    planned(SUBSTITUTES, "parallel_attention_paper")
    rescore([], [], stored := list(FOLDER.parent.glob("*/paper.json")))
    for record in stored:
        redraw(record)
    page = (FOLDER / "report.html").read_text()
    assert "<b>{x}" not in page and "&lt;b&gt;{x}" in page and "我们" in page
    assert "://" not in page and "rehearsal" not in page
    assert page.index("FUNMT beats the Transformer on WMT14 En-De") < page.index("Table 2: ")

    tables = [path.read_text() for path in FOLDER.parent.glob("*/tables/*.tex")]
    assert len(tables) == 13 + 2
    typeset(tables)


FINISHED = """
datasets:
  d: {languages: [de, en], test: {t: {target: t.en}}}
systems:
  a: {translations: {t: [a1, a2, a3]}}
  b: {translations: {t: [b1, b2, b3]}}
studies:
  s:
    datasets: [d]
    systems: [a, b]
    claims:
      gain: {text: B gains 1 BLEU, system: b, above: 0, claimed: 1.0}
      loss: {text: B is worse, system: b, below: 0}
"""


def test_a_study_of_finished_translations_has_claims_with_the_numbers_of_its_effects():
    lines = [f"the {n} red boats left the harbour at noon" for n in range(40)]
    write_lines(Path("t.en"), lines)
    for system, seed in product("ab", (1, 2, 3)):
        right = 3 * seed + (25 if system == "b" else 5)
        write_lines(Path(f"{system}{seed}"), lines[:right] + ["boats at noon"] * (40 - right))
    folder = score_study(config_of(FINISHED))
    write_claims(folder / "study.json.gz")
    gain, loss = read_csv(folder / "claims.csv")
    assert (gain["verdict"], gain["size"]) == ("supported", "larger than claimed")
    assert loss["verdict"] == "contradicted"
    [effect] = read_csv(folder / "effects.csv", metric="bleu")
    assert all(gain[key] == effect[key] for key in ("effect", "ci_low", "ci_high", "seeds"))
    redraw(folder / "study.json.gz")
    page = (folder / "report.html").read_text()
    assert page.index("Holds") < page.index("B gains 1 BLEU") < page.index("Does not hold")
    assert {row["kind"][:4] for row in read_csv(folder / "figures/claims.csv")} == {"Clai", "Ours"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "system: b, above",
            "system: c, above",
            r"line 12: studies\.s\.claims\.gain\.system: unknown",
        ),
        ("above: 0, ", "", "say where the effect lies"),
        ("below: 0", "below: 0, measure: training_speed", "needs systems that are trained here"),
        ("below: 0", "below: 0, test_set: u", "unknown set 'u'"),
    ],
)
def test_a_claim_that_cannot_be_tested_is_refused_with_its_line(old, new, message):
    with pytest.raises(UserError, match=message):
        config_of(FINISHED.replace(old, new))


OWN = """
studies:
  mine:
    {extends: funmt_iwslt14, recipe: %s, seeds: [1, 2, 3],
     claims: {gain: {text: G, system: funmt, above: 0}}}
papers: {own: {title: T, studies: [mine]}}
"""


def test_a_users_paper_takes_no_verdict_from_a_record_of_earlier_settings():
    plant(planned(OWN % "smoke", "own_paper"), "mine", GAIN)
    for recipe, expected in {"smoke": "supported", "cpu": "not run"}.items():
        record = Path(planned(OWN % recipe, "own_paper").folder, "paper.json")
        write_claims(record)
        [row] = read_csv(record.with_name("claims.csv"))
        assert row["verdict"] == expected
    assert "other settings than the config now has" in row["other_data"]


def test_a_verdict_waits_for_the_papers_seeds_whatever_the_studys_record_planned():
    plant(planned(), "funmt_iwslt14", GAIN)
    planned("papers: {funmt: {seeds: [1, 2, 3, 4, 5]}}")
    row = verdict("iwslt14")
    assert row["verdict"] == "inconclusive" and "3 of 5 seeds" in row["data"]


def test_a_ruled_out_size_is_said_in_a_whole_sentence():
    plant(planned(), "funmt_iwslt14", {"transformer": [30] * 3, "funmt": [30] * 3})
    write_claims(RECORD)
    sentences = [s for finding in findings(PaperResults(RECORD)) for s in finding.sentences]
    assert any(s.endswith("3 seeds). The claimed size is ruled out.") for s in sentences)


@pytest.mark.parametrize("is_current", [True, False])
def test_a_measurement_that_states_no_departures_counts_only_by_its_key(is_current):
    plant_sentences(planned(SUBSTITUTES), name := "examples-funmt_nist_big-seed1", 2)
    record = Sentences.load(path := FOLDER / f"records/{name}.json.gz")
    record.model_copy(update={"departures": None, "key": record.key * is_current}).save(path)
    assert ("not run" not in table("table8")) == is_current
