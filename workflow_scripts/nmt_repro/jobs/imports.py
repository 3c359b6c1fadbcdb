"""Imports a stage without the garbage collector, which would take a third of a short job's time."""

import gc
import importlib
from types import ModuleType


def import_stage(name: str) -> ModuleType:
    """What it imports lives as long as the process, so no later collection looks at it either."""
    gc.disable()
    module = importlib.import_module(f"nmt_repro.{name}")
    gc.freeze()
    gc.enable()
    return module
