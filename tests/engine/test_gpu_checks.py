"""What the checks for a GPU do that a CPU can show."""

import json
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path

import pytest

from nmt_repro.benchmark.run import fill_dictionaries
from nmt_repro.config.schema import Search
from nmt_repro.engine.translator import Translator
from nmt_repro.paths import PROJECT
from nmt_repro.text.reading.lines import read_lines
from replay import assert_searches_agree
from trainings import prepared


@pytest.mark.slow
def test_the_comparison_of_two_searches_passes_a_tie_and_fails_a_fault(tmp_path, monkeypatch):
    data = prepared(tmp_path)
    fill_dictionaries(data.folder / "binary", 2560, data.folder / "binary")
    data.train("model", {}, width=32, max_updates=2)
    lines = list(read_lines(data.files("valid")[0]))[:4]

    def translate(error):
        translator = Translator(Path("model/training.json"), Search(beam=3))
        decoder = translator.decoder.load(translator.checkpoints[-1:])
        decoder.model.decoder.output_projection.weight.data *= 1 + error
        return translator.search(translator.numbers(lines, 0))

    assert_searches_agree(monkeypatch, partial(translate, 0), partial(translate, 1e-7))
    with pytest.raises(AssertionError, match="not close"):
        assert_searches_agree(monkeypatch, partial(translate, 0), partial(translate, 1e-3))


@pytest.mark.slow
def test_the_checks_stop_at_their_limit_go_on_from_there_and_hand_back_whole_models_alone():
    def job(name, code, after="", model=""):
        counting = f"open('{name}.count', 'a').write('x'); "
        return [name, ["-c", counting + code, f"results/models/{model}"], after, bool(model)]

    a, b = "a" * 16, "b" * 16
    waiting = "import os, time; time.sleep(0 if os.path.exists('go') else 600)"
    jobs = [job("timing", "pass"), job("broken", "1 / 0"), job("train-a", "pass", model=a)]
    jobs += [job("decode-a", "pass", "train-a", a), job("train-b", "pass", model=b)]
    jobs += [job("decode-b", waiting, "train-b", b), job("skipped", "pass", "broken", a)]
    Path("jobs.json").write_text(json.dumps(jobs))
    for file in (f"{model}/{name}" for model in (a, b) for name in ("training.json", "last.pt")):
        Path("results/models", file).parent.mkdir(parents=True, exist_ok=True)
        Path("results/models", file).touch()

    def run(seconds):
        script = PROJECT / "benchmarks/gpu_checks.py"
        command = [sys.executable, script, "run", ".", f"--seconds={seconds}", "--output=out"]
        printed = subprocess.check_output(command, text=True)
        with tarfile.open("out/results.tar.gz") as archive:
            states = json.load(archive.extractfile("states.json"))
            return printed, states, {n for n in archive.getnames() if n.count("/") == 3}

    states = {}
    while not (Path("decode-b.count").exists() and {"decode-a", "skipped"} <= states.keys()):
        printed, states, files = run(2)
    assert "go on with decode-b" in printed and "train-b" not in states
    assert (states["broken"], states["skipped"]) == ("failed", "skipped")
    assert files == {f"results/models/{a}/training.json"}
    counts = {path: path.read_text() for path in Path().glob("[tb]*.count")}
    Path("go").touch()
    printed, states, files = run(600)
    assert "No job is left" in printed and len(states) == len(jobs) and len(files) == 2
    assert counts == {path: path.read_text() for path in counts}
