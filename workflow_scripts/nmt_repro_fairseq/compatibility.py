"""What fairseq 0.12 needs in order to run on today's torch. Importing this module applies it."""

import argparse
from functools import partial

import fairseq.trainer
import numpy as np
import torch

# Since torch 2.6, `torch.load` unpickles only listed classes, so fairseq can neither resume nor
# decode. Listing the few that its checkpoints hold keeps that protection for everything else.
torch.serialization.add_safe_globals(
    [
        argparse.Namespace,  # the model's options
        # The meters of --eval-bleu:
        np.ndarray,
        np.dtype,
        np.dtypes.Int64DType,
        np.dtypes.Float64DType,
        np.empty(0).__reduce__()[0],  # type: ignore[list-item]
        np.float64(0).__reduce__()[0],  # type: ignore[list-item]
    ]
)

# On a NaN, fairseq looks for its source with backward hooks that torch now fails to attach. That
# failure would hide the divergence itself.
fairseq.trainer.NanDetector = partial(fairseq.trainer.NanDetector, backward=False)
