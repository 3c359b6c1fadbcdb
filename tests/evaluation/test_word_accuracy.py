"""The length ratio and word accuracy, against SacreBLEU and counts by hand."""

import json
from collections import Counter
from pathlib import Path

import pytest
import sacrebleu
from scipy import stats

from helpers import config_of, read_csv
from nmt_repro.config.corpora import Tokenization
from nmt_repro.evaluation import word_matches
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.tables import build_table
from nmt_repro.storage.rows import Rows
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.text.metrics import scored_words
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import write_lines
from planted import rows_scoring, statistics
from studies import score_study

ENGLISH = Tokenization(languages=("de", "en"))


def study_of(references, **systems):
    """Each system has the lines of each of its seeds."""
    write_lines(Path("reference"), references)
    entries = {}
    for system, seeds in systems.items():
        entries[system] = {"translations": {"t": [f"{system}{n}" for n in range(len(seeds))]}}
        for file, lines in zip(entries[system]["translations"]["t"], seeds, strict=True):
            write_lines(Path(file), lines)
    dataset = {"languages": ["de", "en"], "test": {"t": {"target": "reference"}}}
    study = {"datasets": ["d"], "systems": list(systems)}
    config = {"datasets": {"d": dataset}, "systems": entries, "studies": {"s": study}}
    return score_study(config_of(json.dumps(config)))


def measured(folder, column="mean", **where):
    return {row["bucket"]: float(row[column]) for row in read_csv(folder / "words.csv", **where)}


def test_counts_by_hand():
    references = ["a b c d a.", "e f, g h i j k l m n", "", "o"]
    lines = ["a b d d d d", "n m l e, F!", "p q", "o"]
    folder = study_of(references, base=[references], ours=[lines])
    # Both a share one match. The fifths have 3, 3, 4, 3 and 3 words, with o in the middle.
    assert measured(folder, system="ours", measure="position") == pytest.approx(
        {
            "0-20%": 150 / 3,
            "20-40%": 100 / 3,
            "40-60%": 100 / 4,
            "60-80%": 200 / 3,
            "80-100%": 250 / 3,
        }
    )
    assert measured(folder, system="ours", measure="reference_frequency") == {"1-9": 100 * 8 / 16}
    assert measured(folder, "effect", system="ours", measure="reference_frequency") == {"1-9": -50}
    ratio = sacrebleu.corpus_bleu(lines, [references]).ratio
    assert measured(folder, system="ours", measure="length_ratio") == {"": pytest.approx(ratio)}


def test_a_gain_at_the_end_of_sentences_has_the_t_interval_of_its_seeds():
    starts = [f"w{line} b c d e f g h" for line in range(40)]
    reference, *seeds = ([f"{start} {end}" for start in starts] for end in ("i j", "i j", "i x"))
    seeds.insert(1, [f"{line} k" for line in reference])
    base = [[f"{start} {end}" for start in starts] for end in ("x x", "x y z", "xx yy")]
    folder = study_of(reference, base=base, ours=seeds)
    [row] = read_csv(folder / "words.csv", system="ours", bucket="80-100%")
    expected = stats.ttest_1samp([100, 100, 50], 0).confidence_interval()
    assert [float(row["ci_low"]), float(row["ci_high"])] == pytest.approx(expected)
    table = build_table(Results(folder / "study.json.gz"), "word_accuracy").markdown()
    assert "| 80–100% | 80 | 0.00 ± 0.00 | 83.33 ± 28.87 |" in table
    assert "| 0–20% | 80 | 100.00 ± 0.00 | 100.00 ± 0.00 |" in table
    assert "| 10–99 | 360 | 77.78 ± 0.00 | 96.30 ± 6.42 |" in table


def test_all_systems_get_the_frequencies_of_the_training_text_and_old_runs_are_left_out():
    folder = study_of(["new rare often often"], base=[["new often"]], ours=[["rare often often"]])
    study = StudyRecord.load(folder / "study.json.gz")
    old = statistics("old", 1, 30, ["t"])
    old.scored[0].rows, old.source_lengths = Rows(rows_scoring(30, sentences=1)), {}
    ours, counts = study.statistics[1], {"rare": 9, "often": 12_000}
    ours.run = old.run
    ours.frequencies = {"t": word_matches.frequencies([["new", "rare", "often", "often"]], counts)}
    study.statistics.append(old)
    study.systems.append("old")
    study.selections.append("last")
    study.save(folder / "study.json.gz")
    write_scores(folder / "study.json.gz")
    found = {s: measured(folder, system=s, measure="training_frequency") for s in study.systems}
    assert found == {
        "base": {"0": 100, "1-9": 0, "1000+": 50},
        "ours": {"0": 0, "1-9": 100, "1000+": 100},
        "old": {},
    }
    assert measured(folder, system="old") == {"": 1}


@pytest.mark.parametrize(
    ("settings", "line", "words"),
    [
        (ENGLISH, "It's 3.5, (Dr.) well-known!", ["It's", "3.5", "Dr", "well-known"]),
        (Tokenization(languages=("en", "tr"), lowercase=True), "IŞIK İyi.", ["ışık", "iyi"]),
        (Tokenization(languages=("en", "zh")), "我爱 NLP。", ["我", "爱", "NLP"]),
        (
            Tokenization(languages=("de", "en"), tokenizer="none"),
            "it &apos;s &quot; .",
            ["it", "'s"],
        ),
    ],
)
def test_words_are_those_of_bleu_without_punctuation(settings, line, words):
    assert scored_words(line, settings) == words


def test_the_training_text_is_counted_as_if_line_by_line(monkeypatch):
    monkeypatch.setattr(word_matches, "_MOST_PENDING", 4)
    lines = ["The cat, the dog.", "In 1,000 years. 3 .5 or 3. 5", "the (cat) 2-3 - 4", "cat"] * 3
    write_lines(Path("text"), lines)
    word_matches.count_words(ENGLISH, Bitext.of_lines(Path("text"), Path("text")), Path("counts"))
    expected = Counter(word for line in lines for word in scored_words(line, ENGLISH))
    assert word_matches.read_counts(Path("counts")) == expected and expected["cat"] == 9
