"""FUNMT and Parallel Attention for fairseq: `fairseq-train --user-dir THIS_FOLDER`."""

from . import funmt_criterion, funmt_model, funmt_task, mends, parallel_attention

__all__ = ["funmt_criterion", "funmt_model", "funmt_task", "mends", "parallel_attention"]
