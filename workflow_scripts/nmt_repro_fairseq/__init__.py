"""FUNMT, Parallel Attention and other methods, as a plugin for fairseq's `--user-dir`."""

from . import compatibility, method_criterion, method_task
from .funmt import criterion, task, with_method
from .tuned import adam

__all__ = [
    "adam",
    "compatibility",
    "criterion",
    "method_criterion",
    "method_task",
    "task",
    "with_method",
]
