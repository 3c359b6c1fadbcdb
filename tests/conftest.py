import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from nmt_repro.paths import PROJECT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
torch.set_num_threads(1)  # two workers run side by side


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("NMT_REPRO_CORPORA", PROJECT.parent / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip("needs real corpora, which may not be redistributed: set NMT_REPRO_CORPORA")
    return folder.resolve()
