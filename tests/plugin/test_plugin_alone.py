"""The plugin under fairseq's own commands, with nothing of the workflow on the path."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from helpers import write_corpus
from nmt_repro.paths import SCRIPTS
from nmt_repro_fairseq.export import without_reverse_decoder

pytestmark = pytest.mark.slow

TRAIN = """
    train bin --cpu --num-workers 0 --save-dir model --max-tokens 256 --share-all-embeddings
    --encoder-embed-dim 32 --encoder-ffn-embed-dim 64 --encoder-layers 1 --decoder-layers 2
    --encoder-attention-heads 2 --decoder-attention-heads 2 --decoder-normalize-before --dropout 0
    --optimizer adam --lr 0.005 --user-dir plugin
"""


def fairseq(command):
    name, *arguments = command.split()
    done = subprocess.run(
        [Path(sys.base_prefix, "bin", f"fairseq-{name}"), *arguments],
        env={"PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def translations(checkpoint, flags=""):
    output = fairseq(f"generate bin --cpu --gen-subset valid --beam 3 --path {checkpoint} {flags}")
    return sorted(line for line in output.splitlines() if line.startswith("H-"))


@pytest.fixture(autouse=True)
def data(in_an_empty_folder):
    shutil.copytree(SCRIPTS / "nmt_repro_fairseq", "plugin")
    write_corpus(train=600)
    files = "--trainpref train --validpref valid --destdir bin"
    fairseq(f"preprocess -s de -t en --joined-dictionary {files}")


def test_funmt_trains_resumes_and_then_translates_as_a_stock_transformer():
    funmt = f"{TRAIN} --arch funmt --task funmt_translation --criterion funmt --agreement kl"
    fairseq(f'{funmt} --max-epoch 2 --eval-bleu --eval-bleu-args {{"beam":1,"max_len_b":9}}')
    assert "(epoch 3 @" in fairseq(f"{funmt} --max-epoch 3")
    ours = translations("model/checkpoint_last.pt", "--user-dir plugin")
    assert len({line.split("\t")[2] for line in ours}) > 3

    plain = without_reverse_decoder(torch.load("model/checkpoint_last.pt"))
    assert not any("reverse" in name or "agreement" in name for name in plain["model"])
    torch.save(plain, "plain.pt")
    shutil.rmtree("plugin")
    # Stock fairseq cannot load any checkpoint under torch's safe loading.
    Path("safe").mkdir()
    Path("safe/__init__.py").write_text(
        "import argparse, torch\ntorch.serialization.add_safe_globals([argparse.Namespace])"
    )
    assert translations("plain.pt", "--user-dir safe") == ours  # the scores too


def test_parallel_attention_trains_and_translates():
    flags = "--arch parallel_attention --parallel-encoder acpa --branches 2 --max-update 3"
    fairseq(f"{TRAIN} {flags}")
    assert len(translations("model/checkpoint_last.pt", "--user-dir plugin --max-len-b 5")) == 12
    assert "encoder.layers.0.reducer.0.weight" in torch.load("model/checkpoint_last.pt")["model"]
