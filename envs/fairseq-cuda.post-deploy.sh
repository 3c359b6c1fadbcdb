#!/usr/bin/env bash
# conda picks a torch by the GPU that it sees, and a login node has none. The wheel of the same
# release brings its own CUDA 12.8 libraries, wherever it is installed.
set -eu
conda remove --yes --force --offline --prefix "$CONDA_PREFIX" pytorch libtorch
python -m pip install torch==2.10.0
python -c 'import fairseq, torch; assert torch.version.cuda, "this torch has no CUDA"'
