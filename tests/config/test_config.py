import re
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, config_of
from nmt_repro.config import corpora, json_schema, papers, schema
from nmt_repro.config.loading import load_config
from nmt_repro.errors import UserError
from nmt_repro.paths import BUILT_IN_CONFIGS, PROJECT, STARTER
from nmt_repro.workflow.profiles import check_runtimes


def test_an_entry_replaces_the_built_in_one_whole():
    config = config_of(
        "systems:\n  funmt_kl: {encoder: apa}\n  funmt: {reverse_decoder: yes, k: 1}"
    )
    assert config.systems["funmt_kl"] == schema.System(encoder="apa")
    assert config.systems["funmt_aapa5"].k == 1  # it extends the name, whatever that now means


def test_extends_inherits_also_from_the_entry_that_it_replaces():
    built_in = load_config().recipes["cpu"]
    config = config_of("recipes:\n  cpu: {extends: cpu, beam: 2}\n  wide: {extends: cpu, width: 8}")
    assert config.recipes["cpu"] == built_in.model_copy(update={"beam": 2})
    assert config.recipes["wide"] == built_in.model_copy(update={"beam": 2, "width": 8})


@pytest.mark.parametrize("spelling", ["5e-4", "5.0e-4", "5E-4", "0.0005", "'5e-4'"])
def test_an_exponent_is_a_number(spelling):
    assert config_of(f"recipes:\n  r: {{extends: cpu, lr: {spelling}}}").recipes["r"].lr == 0.0005


@pytest.mark.parametrize(
    ("written", "meant"), [("cn", "zh"), ("no", "no"), ("NO", "no"), ("zh-CN", "zh"), ("jpn", "ja")]
)
def test_language_codes_stay_codes(written, meant):
    config = config_of(OWN_CORPUS.replace("[de, en]", f"[{written}, en]"))
    assert config.datasets["own"].languages == (meant, "en")


def test_a_test_set_may_be_called_2016():
    assert config_of(OWN_CORPUS.replace("news:", "2016:")).datasets["own"].test_sets == ["2016"]


def test_a_config_saved_on_windows_means_the_same():
    assert config_of("\ufeff" + OWN_CORPUS.replace("\n", "\r\n\r\n")) == config_of(OWN_CORPUS)


BIG_GRID = ", ".join(f"{key}: {list(range(1, 1001))}" for key in ("lr", "beam", "patience"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (OWN_CORPUS.removeprefix("run: [mine]"), "Add `run: [mine]` for your study."),
        ("studies: {multi30k: {extends: multi30k}}", "Add `run: [multi30k]` for your study."),
        ("recipes: {cpu: {extends: cpu, beam: 2}}", "Name a study to run another."),
        (OWN_CORPUS.replace("run: [mine]", "run: [demo]"), None),
    ],
)
def test_a_config_without_run_means_the_demo_and_says_so(text, advice):
    config, note = config_of(text), f"Your config has no `run:`. This is for the demo. {advice}"
    assert (config.run, config.notes_on_run) == (["demo"], [note] if advice else [])
    assert not load_config().notes_on_run


def test_the_top_level_precision_holds_for_tuned_recipes_and_a_systems_own_keys():
    own = "systems: {funmt: {extends: funmt, recipe: {precision: fp16, beam: 3}}}"
    config = config_of(study("tune: {lr: [0.5]}"), own, "precision: bf16")
    recipe = config.systems["funmt"].laid_over(config.recipes["smoke-lr-0.5"])
    assert (recipe.precision, recipe.lr, recipe.beam) == ("bf16", 0.5, 3)


def test_a_sweep_keeps_the_folders_of_the_first_release():
    def names(setting, values):
        sweep = f"sweep: {{system: transformer, setting: {setting}, values: {values}}}"
        return [
            name.rpartition("-")[2] for name in config_of(study(sweep)).studies["s"].sweep.systems
        ]

    assert names("reverse_decoder", "[true, false]") == ["1", "0"]
    assert names("decoder_layers", "['3', 4.0]") == ["3", "4.0"]


def study(settings):
    return f"studies:\n  s: {{datasets: [demo], recipe: smoke, systems: [funmt], {settings}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "systems:\n  a:\n    extends: funmt\n    lamda_r: 0.3",
            "mine.yaml, line 4: systems.a.lamda_r: unknown key 'lamda_r'. Did you mean 'lambda_r'?",
        ),
        ("papers: {funmt: {seeds: 3}}", "papers.funmt.seeds: list the seeds, as [1, 2, 3]"),
        ("datasets: {a: {languages: de-en}}", "datasets.a.languages: expected a list"),
        ("Studies: {}", "line 1: Studies: unknown key 'Studies'. Did you mean 'studies'?"),
        ("run: [mutli30k]", "run: unknown study 'mutli30k'. Did you mean 'multi30k'?"),
        ("systems:\n  a: {extends: fumnt}", "line 2: systems.a.extends: unknown system 'fumnt'."),
        ("systems:\n  a: {extends: b}\n  b: {extends: a}", "extend each other"),
        ("systems:\n  a: {k: 1}", "systems.a.k: has no effect without `reverse_decoder: true`"),
        ("systems:\n  a: {extends: funmt, lambda_r: 2}", "lambda_r: should be less than 1, not 2"),
        ("systems:\n  a: {extends: funmt, lambda_a: .nan}", "lambda_a: should be a finite number"),
        (
            "systems:\n  a: {extends: funmt, translations: {test: x}}",
            "no effect without a training",
        ),
        ("systems:\n  a/b: {}", "line 2: systems.a/b: 'a/b' cannot name a folder"),
        ("systems:\n  a: {}\n  a: {}", "line 3: not YAML: found duplicate key"),
        ("systems: [a]", "line 1: systems: expected names"),
        ("run: [demo\nmirrors: []", "line 2: not YAML"),
        ("", "expected keys such as"),
        ("recipes:\n  r: {extends: cpu, max_epochs: 3}", "one of max_updates and max_epochs"),
        ("recipes:\n  r: {extends: cpu, width: 30}", "mine.yaml, line 2: recipes.r.heads: 4 heads"),
        ("recipes:\n  r: {extends: cpu, max_tokens: 1000}", "must divide tokens_per_update"),
        ("studies:\n  plan: {extends: demo}", "'plan' is reserved"),
        (study("baseline: transformer"), "studies.s.baseline: among this study's systems, unknown"),
        (study("").replace("[funmt]", "[funmt-lambda_r-0.8]"), "sees no test set"),
        (study("seeds: [1, 1]"), "studies.s.seeds: 1 is listed twice"),
        (study("figures: [sweep]"), "nothing to show in 'sweep'"),
        (study("sweep: {system: funmt, setting: lambda, values: [1]}"), "unknown setting 'lambda'"),
        (study("sweep: {system: funmt, setting: k, values: [1, 2]}"), "k must be below"),
        (study("sweep: {system: funmt, setting: heads, values: [5]}"), "5 heads do not divide"),
        (study("sweep: {system: future_kd, setting: weight, values: 1}"), "write options.weight"),
        (study("sweep: {system: funmt, setting: options.a, values: 1}"), "without a `module`"),
        (study("tune: {lr: [1e-3, 0.001]}"), "studies.s.tune.lr: 0.001 is listed twice"),
        (study("tune: {gpu: [true, false]}"), "studies.s.tune.gpu: `gpu` gives the same training"),
        (study("tune: {precision: [bf16]}") + "\nprecision: fp32", "the top-level `precision`"),
        (study("tune: {lr: []}"), "studies.s.tune.lr: "),
        (study("tune: {lr: [1, -1]}"), "studies.s.tune.lr: should be greater than 0, not -1"),
        (study("tune: {max_updates: [4.000]}"), "Write it without the dot"),
        (study("tune: {heads: [4, 5]}"), "with heads 5: heads: 5 heads do not divide"),
        (study("tune: {decoder_layers: [1]}"), "smoke-decoder_layers-1: k must be below"),
        (study("tune: {selections: [best]}"), "a study's systems share these"),
        (study("tune: {lambda_r: [0.1]}"), "'lambda_r' belongs to a system, under `systems:`. A"),
        (study(f"tune: {{{BIG_GRID}}}"), "it needs 1,000,000,000 trainings"),
        (
            study("tune: {lr: [1]}") + "\nsystems: {funmt: {extends: funmt, recipe: {lr: 2}}}",
            "studies.s.tune.lr: funmt sets lr itself",
        ),
        (
            study("tune: {lr: [1]}") + "\nrecipes: {smoke-lr-1.0: {extends: cpu}}",
            "it needs the name 'smoke-lr-1.0', which another recipe has",
        ),
        ("studies: {funmt_iwslt14: {extends: demo, tune: {lr: [1]}}}", "paper's study has one"),
        (
            study("") + "\nsystems: {funmt: {extends: funmt, recipe: {max_epochs: 1}}}",
            "funmt with demo: give one",
        ),
        ("systems:\n  a: {recipe: cpu}", "systems.a.recipe: expected settings"),
        (
            "systems:\n  a: {recipe: {dropout: 2}}",
            "systems.a.recipe.dropout: should be less than 1",
        ),
        ("systems:\n  a: {recipe: {droput: 0}}", "unknown key 'droput'. Did you mean 'dropout'?"),
        ("systems:\n  a: {encoder: apa, recipe: {encoder_layers: 2}}", "has no effect, since"),
        (
            "systems:\n  a: {dropout: 0.3}",
            "line 2: systems.a.dropout: 'dropout' belongs to a recipe, under `recipes:`. "
            "For this system alone, write `recipe: {dropout: ...}`.",
        ),
        ("systems:\n  a: {lr: 1}", "write `recipe: {lr: ...}`"),
        ("systems:\n  a: {droput: 0}", "unknown key 'droput'. 'dropout' belongs to a recipe"),
        ("systems:\n  a: {module: m, weight: 1}", "write `options: {weight: ...}`"),
        ("recipes:\n  r: {seeds: [1]}", "'seeds' belongs to a study"),
        ("recipes:\n  r: {bpe_merges: 1}", "'bpe_merges' belongs to a dataset"),
        (study("lr: [1]"), "write `tune: {lr: [...]}`"),
        (study("run: [s]"), "'run' belongs to the top level"),
        (study("").replace("[demo]", "[multi30]"), "unknown dataset 'multi30'. Did you mean"),
        (study("").replace("[funmt]", "[aapa6]"), "studies.s.systems: unknown system 'aapa6'"),
        (study("").replace("recipe: smoke, ", ""), "a `recipe` is needed to train funmt"),
        (OWN_CORPUS.replace("news:", "pooled:"), "line 8: datasets.own.test.pooled: 'pooled' is"),
        (OWN_CORPUS.replace("source: news.de, ", ""), "every test set need a `source`"),
        (OWN_CORPUS.replace("target: news", "traget: news"), "own.test.news.traget: unknown key"),
        (OWN_CORPUS.replace("[de, en]", "[German, en]"), "'German' is not a language code"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        config_of(text)


def test_finished_translations_must_name_one_test_set():
    config = """
datasets:
  a: {languages: [de, en], test: {news: {target: a.en}}}
  b: {languages: [de, en], test: {news: {target: b.en}}}
systems: {vendor: {translations: {KEY: v.en}}}
studies: {s: {datasets: [a, b], systems: [vendor]}}
"""
    with pytest.raises(UserError, match=r"a and b both have this set. Write a/news"):
        config_of(config.replace("KEY", "news"))
    with pytest.raises(UserError, match=r"unknown test set 'nwes'. Did you mean 'news'"):
        config_of(config.replace("KEY", "nwes"))
    assert list(config_of(config.replace("KEY", "b/news")).systems["vendor"].translations) == [
        "b/news"
    ]


def test_a_runtime_written_as_a_clock_time_is_refused():
    profile = Path("config.yaml")
    profile.write_text("default-resources:\n  runtime: 720  # not runtime: 12:00:00\n")
    check_runtimes(profile)
    profile.write_text("jobs: 1\ndefault-resources: {mem_mb: 1, runtime: 12:00:00}\n")
    with pytest.raises(UserError, match=r"config.yaml, line 2: .* 12:00:00 .* minutes \(720\)"):
        check_runtimes(profile)


def test_the_docs_name_every_key_and_their_examples_load():
    pages = [
        PROJECT / "docs" / f"{name}.md"
        for name in ("config", "corpus", "corpus-reference", "datasets", "papers", "verdicts")
    ]
    page = "".join(path.read_text(encoding="utf-8") for path in pages)
    names = [value for module in (schema, corpora, papers) for value in vars(module).values()]
    kinds = [k for k in names if isinstance(k, type) and issubclass(k, schema.Settings)]
    keys = {key for kind in kinds for key in kind.model_fields} - {"dotless_i", "only_claims"}
    assert {key for key in keys if f"`{key}`" not in page} == set()
    examples = re.findall(r"```yaml\n(.*?)```", page, flags=re.DOTALL)
    assert examples
    for example in examples:
        config_of(example)


CHECK = """
import json, sys, jsonschema, pathlib, ruamel.yaml
validator = jsonschema.Draft202012Validator(json.loads(pathlib.Path(sys.argv[1]).read_text()))
for file in sys.argv[2:]:
    print(validator.is_valid(ruamel.yaml.YAML(typ="safe").load(pathlib.Path(file))))
"""


def test_the_json_schema_is_current_and_tells_configs_from_slips():
    assert json_schema.FILE.read_text(encoding="utf-8") == json_schema.json_schema()
    Path("slip.yaml").write_text("recipes: {mine: {extends: cpu, droput: 0.3}}")
    files = [*BUILT_IN_CONFIGS, PROJECT / "configs/rehearsal.yaml", STARTER, "slip.yaml"]
    python = Path(shutil.which("snakemake")).with_name("python")  # it has the validator
    answers = subprocess.check_output([python, "-c", CHECK, json_schema.FILE, *files], text=True)
    assert answers.split() == ["True"] * 7 + ["False"]
