"""A run does not depend on what else is in the user's folder, shell or settings."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from helpers import read_csv, reproduce
from nmt_repro.cli.folder import as_one_line
from nmt_repro.errors import UserError
from nmt_repro.jobs import stamps
from nmt_repro.jobs.call import flags
from nmt_repro.jobs.environment import fairseq_environment, isolate, shell_prefix
from nmt_repro.paths import PROJECT, SCRIPTS

STUDY = """
run: [mine]
datasets:
  mine: {languages: [en, ru], test: {news: {target: ref.txt}}}
systems:
  a: {label: Базовая, translations: {news: ref.txt}}
  b: {translations: {news: b.txt}}
studies:
  mine: {datasets: [mine], systems: [a, b], tables: [scores], figures: [significance]}
"""


@pytest.fixture
def isolated(monkeypatch):
    """Returns a function that runs a command as a rule would, and returns what it prints."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(command):
        isolate()
        Path("rule.sh").write_text(shell_prefix().format() + command)
        return subprocess.check_output(["bash", "rule.sh"], env=os.environ, text=True)

    return run


@pytest.mark.slow
def test_a_study_in_a_cluttered_folder_from_a_notebook_under_an_old_locale(monkeypatch):
    Path("mine.yaml").write_text(STUDY, encoding="utf-8")
    Path("ref.txt").write_text("утром мы пили чай в саду\nпоезд пришёл на час позже\n", "utf-8")
    Path("b.txt").write_text("утром мы пили чай в доме\nпоезд пришёл на час раньше\n", "utf-8")
    for name in ("tokenize", "types", "keyword", "pandas", "nmt_repro", "sitecustomize"):
        Path(f"{name}.py").write_text("raise SystemExit('a script of the user')")
    Path("notebook.rc").write_text("text.usetex: True\ntext.latex.preamble: \\undefined\n")
    if Path("/usr/share/i18n/locales/en_US").exists():
        locale = Path("en_US.ISO-8859-1").absolute()
        subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", locale], check=True)
    variables = {
        "LOCPATH": Path.cwd(),
        "LC_ALL": "en_US.ISO-8859-1",
        "MATPLOTLIBRC": Path("notebook.rc").absolute(),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "PYTHONHOME": "/nowhere",
        "PYTHONIOENCODING": "ascii",
        "PYTHONPATH": Path.cwd(),
        "PYTHONWARNINGS": "error",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    printed = reproduce(Path(), "--configfile", "mine.yaml")
    assert "−27.73 BLEU" in printed
    assert "Базовая" in Path("results/studies/mine/tables/scores.md").read_text("utf-8")
    scores = read_csv("results/studies/mine/scores.csv", metric="bleu")
    # For b, 9 of 11 words, 7 of 9 bigrams, 5 of 7 trigrams and 3 of 5 four-grams match.
    expected = [100, 100 * (9 / 11 * 7 / 9 * 5 / 7 * 3 / 5) ** 0.25]
    assert [float(row["score"]) for row in scores] == pytest.approx(expected, abs=0.01)


def test_settings_for_the_network_the_gpus_and_slurm_reach_a_job_and_a_clouds_rank_does_not(
    isolated,
):
    kept = {"https_proxy", "SSL_CERT_FILE", "CUDA_VISIBLE_DEVICES", "SBATCH_QOS", "NCCL_DEBUG"}
    dropped = {"RANK", "WORLD_SIZE", "MASTER_ADDR", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"}
    os.environ.update(dict.fromkeys(kept | dropped, "1"))
    assert set(isolated("compgen -e").split()) & (kept | dropped) == kept


def test_a_sites_own_sitecustomize_still_runs():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("NAME = 'theirs'")
    command = [sys.executable, "-c", "import sitecustomize; print(sitecustomize.NAME)"]
    environment = {"PYTHONPATH": f"{SCRIPTS}:{Path('site').absolute()}"}
    assert subprocess.check_output(command, env=environment, text=True) == "theirs\n"


def test_arguments_beyond_the_systems_limit_reach_a_stage(isolated):
    """The stage is any function with a file to write. Linux takes 128 kB in one argument."""
    lines = [f"line {number} of 'Ann', with\ta tab" for number in range(100_000)]
    Path("flags").write_text("\0".join(flags(path=Path("out.txt"), lines=lines)))
    call = "python -m nmt_repro.jobs.call text.reading.lines.write_lines"
    isolated(
        f"mapfile -d '' flags < flags; python -m nmt_repro.jobs.gpu_lock 0 {call} \"${{flags[@]}}\""
    )
    assert Path("out.txt").read_text().splitlines() == lines


def test_a_job_is_told_the_stamps_of_its_own_files_alone(monkeypatch):
    monkeypatch.setattr(stamps, "_noted", {})
    files, before = [Path(f'my "text" {number}') for number in range(3)], dict(os.environ)
    for file in files:
        file.touch()
    stamps.note_planned(files)
    planned = json.loads(flags(texts=files[:1])[-1].removeprefix("--planned-stamps="))
    assert planned.keys() == {str(files[0])} and os.environ == before


def test_an_environment_is_activated_as_conda_would(isolated):
    conda = Path(shutil.which("conda")).parent
    show = 'echo "${PATH%%:*}"; env | grep -Ev "^(PATH|PS1|_|_CE_.*|_?CONDA_.*)=" | sort'
    ours, theirs = (
        isolated(f"set +u; source {script}/activate {sys.base_prefix}; {show}; echo $CONDA_PREFIX")
        for script in (PROJECT / "envs/conda/bin", conda)
    )
    assert ours == theirs and "MALLOC_TRIM_THRESHOLD_=" in ours


def test_pip_keeps_the_users_source_of_packages_and_not_their_place_to_install():
    Path("wheels").mkdir()
    with zipfile.ZipFile("wheels/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    Path("pip.conf").write_text(
        "[global]\nquiet = 2\nno-index = true\nfind-links = absent\n"
        "[install]\nuser = true\nprefix = elsewhere\nfind-links =\n  absent\n  wheels\n"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PIP_")}
    environment |= {"PIP_CONFIG_FILE": "pip.conf", "PIP_TARGET": "elsewhere"}
    venv = [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "own"]
    subprocess.run(venv, check=True)
    command = ["own/bin/python", "-I", PROJECT / "envs/with_pip_settings.py"]
    command += ["own/bin/python", "-m", "pip", "install", "tiny"]
    subprocess.run(command, env=environment, check=True)
    assert list(Path("own").rglob("tiny.py")) and not Path("elsewhere").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ("mount -o remount,ro disk", "Read-only file system. Choose another"),
        ("head -c 64K /dev/zero > disk/data", "No space left on device. Make room"),
    ],
)
def test_a_folder_that_cannot_be_written_gets_one_line(spoil, cause):
    Path("disk").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    small_disk = "mount -t tmpfs -o size=64k none disk"
    if not shutil.which("unshare") or subprocess.call([*mount, small_disk]):
        pytest.skip("needs to mount a small file system in a namespace of its own")
    command = [*mount, f'{small_disk}; {spoil}; "$0" -d disk 2>&1', PROJECT / "reproduce"]
    done = subprocess.run(command, capture_output=True, text=True)
    [line] = done.stdout.splitlines()
    assert done.returncode == 1 and f"cannot write to {Path.cwd()}/disk: {cause}" in line


def test_a_disk_that_fills_up_under_the_driver_gets_one_line():
    traceback = "Traceback (most recent call last):\n  File ...\n%sError: [Errno %d] Words: 'a/b'\n"
    assert as_one_line(traceback % ("OS", 122)).startswith("Error: cannot write to a/b: Disk quota")
    assert as_one_line(traceback % ("OS", 5)) is None


def test_the_cuda_environment_is_refused_on_an_old_glibc(monkeypatch):
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.17"))
    assert fairseq_environment(gpu=False) == "fairseq"
    with pytest.raises(UserError, match=r"needs glibc 2\.28 or later, and this machine has 2\.17"):
        fairseq_environment(gpu=True)
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.28"))
    assert fairseq_environment(gpu=True) == "fairseq-cuda"


@pytest.mark.slow
def test_a_stage_computes_in_true_fp32_in_nvidias_containers(monkeypatch):
    monkeypatch.setenv("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1")
    monkeypatch.setenv("PYTHONPATH", str(SCRIPTS))
    stage = "from nmt_repro.jobs.call import main; main('jobs.gpus.visible_gpus'); "
    ask = "import torch; print(torch.backends.cuda.matmul.allow_tf32)"
    assert subprocess.check_output([sys.executable, "-c", stage + ask], text=True) == "False\n"
