"""Keeps the working folder off the module path of our jobs. Python runs this file at its start.

`python -m` looks for modules in the working folder first, so a user's script named tokenize.py
would take the place of Python's own module. PYTHONSAFEPATH prevents that from Python 3.11 on, and
this file gives the variable the same effect in the Python 3.10 that fairseq needs.
"""

import os
import sys
from importlib.machinery import PathFinder


class _WithoutWorkingFolder:
    """Python adds the folder only after it has run this file, so it goes at the next import."""

    @classmethod
    def find_spec(cls, *_: object) -> None:
        if sys.path[0] in ("", os.getcwd()):  # noqa: PTH109  (pathlib is slow to import)
            del sys.path[0]
            sys.meta_path = [finder for finder in sys.meta_path if finder is not cls]


if any(argument.startswith("nmt_repro.") for argument in getattr(sys, "orig_argv", ())):
    os.environ["PYTHONSAFEPATH"] = "1"  # for the processes that a job starts, too
if os.environ.get("PYTHONSAFEPATH") and not getattr(sys.flags, "safe_path", False):
    sys.meta_path.insert(0, _WithoutWorkingFolder)

# A site's Python may have a file of this name too, on which its packages depend.
_others = [folder for folder in sys.path if f"{folder}/sitecustomize.py" != __file__]
if (_spec := PathFinder.find_spec(__name__, _others)) and _spec.loader:
    _module = sys.modules[__name__] = type(sys)(__name__)
    _module.__file__ = _spec.origin
    _spec.loader.exec_module(_module)
