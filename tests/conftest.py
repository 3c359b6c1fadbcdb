import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from nmt_repro.paths import PROJECT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
torch.set_num_threads(1)  # several workers run side by side


def pytest_collection_modifyitems(config, items):
    """Without the opt-in tests, unless `-m` names their mark. The longest files come first."""
    unasked = {mark for mark in ("gpu", "thorough") if mark not in config.getoption("markexpr")}
    items[:] = [item for item in items if unasked.isdisjoint(m.name for m in item.iter_markers())]
    first = ("test_slurm.py", "test_reruns.py", "test_demo.py", "test_drafts.py")
    items.sort(key=lambda item: item.path.name not in first)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("NMT_REPRO_CORPORA", PROJECT.parent / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip("needs real corpora, which may not be redistributed: set NMT_REPRO_CORPORA")
    return folder.resolve()
