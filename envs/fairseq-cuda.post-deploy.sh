#!/usr/bin/env bash
# conda picks a torch by the GPU that it sees, and a login node has none. The wheel of the same
# release brings its own CUDA 12.8 libraries, wherever it is installed.
set -eu
command conda remove --yes --force --offline --prefix "$CONDA_PREFIX" pytorch libtorch
# torch pins its other CUDA packages. pip's cache would keep a second copy of them, of 4 GB.
python -I "$NMT_REPRO_PROJECT/envs/with_pip_settings.py" \
    python -I -m pip install --no-cache-dir torch==2.10.0 cuda-pathfinder==1.8.3

# The wheel would load the system's libstdc++, which can be too old for conda's other packages.
echo 'import ctypes, sys; ctypes.CDLL(sys.prefix + "/lib/libstdc++.so.6")' \
    >"$CONDA_PREFIX/lib/python3.10/site-packages/conda-libstdcxx.pth"

python -I -c 'import torch._dynamo, fairseq; assert torch.version.cuda, "this torch has no CUDA"'
