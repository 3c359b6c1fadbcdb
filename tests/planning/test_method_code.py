"""A result belongs to the code that made it, and a comment costs nothing."""

import gzip
import json
import shutil
import sys
from pathlib import Path

import pytest

from helpers import runs_of
from nmt_repro import paths
from nmt_repro.cli.retrain import set_aside
from nmt_repro.config.loading import load_config
from nmt_repro.engine.method_code import keep_code, tie_to_code
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.jobs.method_code import read_code, text_hash
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.workflow.preflight import check_run
from pipeline import train_run
from stored import FORMATS

METHOD = '''\
"""My method."""
import math
from nmt_repro_fairseq.method import Method
from methods.scales import scale

SHORTEST = 2


def shorten(found):
    return found._replace(tokens=found.tokens[: math.floor(SHORTEST)])


class Model(Method):
    def build(self):
        self.encoder.embed_scale = scale(f"{1:>3}")  # the idea

    def translate(self, memories, search):
        return [shorten(found) for found in super().translate(memories, search)]
'''
FILES = {
    "methods/mine.py": METHOD,
    "methods/scales.py": "from .units import ONE\ndef scale(x):\n  import lib.deep\n  return ONE\n",
    "methods/units.py": "ONE = 1\n",
    "lib/deep.py": "DEPTH = 3\n",
    "methods/unrelated.py": "X = 1\n",
}
CONFIG = """\
datasets:
  d: {languages: [de, en], generated: {train: 20, valid: 2, test: 2}, bpe_merges: 20}
recipes:
  r: {width: 8, ffn_width: 8, heads: 2, encoder_layers: 1, decoder_layers: 1, max_updates: 1}
systems:
  own: {module: mine}
  drafted: {module: async_bidirectional, drafts: [own]}
studies:
  mine: {datasets: [d], recipe: r, systems: [transformer, own, drafted]}
"""


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("methods", "lib")]:
        del sys.modules[name]


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def hashes():
    return {system: run.hashes for system, run in runs_of(CONFIG).items()}


@pytest.mark.parametrize(
    ("file", "old", "new", "cost"),
    [
        ("methods/mine.py", "# the idea", "# my idea\n\n", "nothing"),
        ("methods/mine.py", "My method.", "A method.", "nothing"),
        ("methods/mine.py", 'scale(f"{1:>3}")', "scale(\n  f'{1:>3}',\n)", "nothing"),
        ("methods/mine.py", "\n", "\r\n", "nothing"),
        ("methods/units.py", "ONE", "\ufeff# One.\nONE", "nothing"),
        ("methods/unrelated.py", "1", "2", "nothing"),
        ("methods/mine.py", "[shorten(found)", "[shorten(found).reversed()", "decoding"),
        ("methods/mine.py", "SHORTEST = 2", "SHORTEST = 3", "decoding"),
        ("methods/mine.py", "math", "numpy", "decoding"),
        ("methods/mine.py", "{1:>3}", "{2:>3}", "training"),
        ("methods/mine.py", "import math", "import math\nimport patches", "training"),
        ("methods/mine.py", "= scale(", "= SHORTEST * scale(", "training"),
        ("methods/scales.py", "return ONE", "return -ONE", "training"),
        ("methods/units.py", "1", "1.5", "training"),
        ("lib/deep.py", "3", "4", "training"),
    ],
)
def test_an_edit_costs_what_it_may_change(file, old, new, cost):
    before = hashes()
    edit(file, old, new)
    after = hashes()
    assert after["transformer"] == before["transformer"]
    changed = {key for key in before["own"] if before["own"][key] != after["own"][key]}
    wanted = {"nothing": set(), "decoding": {"search"}, "training": {"fingerprint", "search"}}
    assert changed == wanted[cost]
    assert (after["drafted"] == before["drafted"]) == (cost == "nothing")


@pytest.mark.parametrize("use", ["self.translate", "shorten", "getattr(self, 'translate')"])
def test_what_a_training_may_run_is_not_taken_for_a_part_of_the_search(use):
    edit("methods/mine.py", "# the idea", f"\n        {use}")
    before = read_code("mine").training
    edit("methods/mine.py", "SHORTEST = 2", "SHORTEST = 3")
    assert read_code("mine").training != before


def test_the_hashes_are_those_that_every_python_and_release_gives():
    code = read_code("mine")
    assert (code.training, code.whole) == ("fddb8813aaac42be", "90c7e2b9a79690ee")
    assert code.files == sorted(FILES.keys() - {"methods/unrelated.py"})


def test_no_job_runs_other_code_than_its_result_is_named_after():
    run = runs_of(CONFIG)["own"]
    record = train_run(run)
    assert (record.parent / "code/lib/deep.py").read_text() == FILES["lib/deep.py"]
    edit("methods/mine.py", "SHORTEST = 2", "SHORTEST = 3")
    with pytest.raises(UserError, match=r"`translate` in methods/mine\.py has changed"):
        Translator(record, run.search, code=run.identified.code)
    edit("lib/deep.py", "3", "4")
    with pytest.raises(UserError, match=r"methods/mine\.py, or a file that it imports, is not"):
        Translator(record, run.search)
    with pytest.raises(UserError, match="A copy of that code is in"):
        keep_code(run.training, record.parent)


def test_a_file_that_is_loaded_in_a_roundabout_way_is_refused():
    edit("methods/mine.py", "import math", "import math\n__import__('methods.unrelated')")
    with pytest.raises(UserError, match=r"loads methods/unrelated\.py without an `import`"):
        keep_code(runs_of(CONFIG)["own"].training, Path("model"))


def stored_without_its_code(knows_its_file=True):
    """Returns the hashes of a model that is stored as the releases before 0.2.0 stored one."""
    run = runs_of(CONFIG)["own"]
    folder = train_run(run).parent
    unhashed = run.training.model_copy(update={"code": ""})
    shutil.rmtree(folder / paths.CODE)
    (folder / paths.CODE_RECORD).unlink()
    attempts, record = (
        json.loads((folder / n).read_text()) for n in (paths.ATTEMPTS, "training.json")
    )
    del attempts["attempts"][0]["method_file"], record["settings"]["code"]
    if knows_its_file:
        attempts["attempts"][0]["method_file"] = text_hash(Path("methods/mine.py"))
    (folder / paths.ATTEMPTS).write_text(json.dumps(attempts))
    (folder / "training.json").write_text(
        json.dumps(record | {"fingerprint": unhashed.fingerprint})
    )
    folder.rename(ModelState(unhashed.fingerprint).folder)
    search = digest(run.search, run.data.valid.identity, "bleu")
    return {"fingerprint": unhashed.fingerprint, "search": search}


@pytest.mark.parametrize("knows_its_file", [True, False])
def test_a_model_without_a_hash_of_its_code_is_found_and_then_tied_to_it(knows_its_file):
    stored, run = stored_without_its_code(knows_its_file), runs_of(CONFIG)["own"]
    assert run.hashes == stored and not list(check_run(run))
    [record] = run.code_checks
    tie_to_code(run.training, Path(record))

    edit("methods/mine.py", "# the idea", "")
    assert hashes()["own"] == stored and not runs_of(CONFIG)["own"].code_checks
    edit("methods/mine.py", "SHORTEST = 2", "SHORTEST = 3")
    assert [hashes()["own"][key] == stored[key] for key in stored] == [True, False]
    edit("lib/deep.py", "3", "4")
    assert hashes()["own"]["fingerprint"] != stored["fingerprint"]


def test_such_a_model_of_an_edited_file_is_neither_used_nor_trained_again_unasked():
    stored = stored_without_its_code()
    edit("methods/mine.py", "# the idea", "")
    with pytest.raises(UserError, match=r"mine\.py has been edited .* retrain d/r/own/seed1`"):
        list(check_run(runs_of(CONFIG)["own"]))
    list(set_aside(Plan(load_config([Path("mine.yaml")])), ["d/r/own/seed1"]))
    run = runs_of(CONFIG)["own"]
    assert run.training.fingerprint != stored["fingerprint"] and not list(check_run(run))


@pytest.mark.slow
def test_such_a_model_is_refused_if_its_layers_were_never_run():
    edit("methods/mine.py", "# the idea", "\n        self.encoder.layers[0].activation_fn = abs")
    stored_without_its_code()
    run = runs_of(CONFIG)["own"]
    with pytest.raises(UserError, match=r"trained without the changes .* to encoder\.layers\.0"):
        tie_to_code(run.training, Path(*run.code_checks))
    with pytest.raises(UserError, match="trained without the changes"):
        Translator(run.member.training, run.search)


def test_a_stored_study_still_says_that_its_scores_are_those_of_an_earlier_file():
    stored = json.loads(
        gzip.decompress((FORMATS / "1/results/studies/tiny/study.json.gz").read_bytes())
    )
    Path("study.json").write_text(json.dumps(stored | {"edited_methods": {"funmt": "Retrain."}}))
    assert "funmt: trained with an earlier version" in StudyRecord.load(Path("study.json")).noted
