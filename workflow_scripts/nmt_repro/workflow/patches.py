"""The one way in which this workflow changes Snakemake or its plugins.

Each patch says what it expects to find. If Snakemake has renamed a function or changed its
parameters, the workflow stops at once. A plain assignment would simply have no effect any more.
"""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any


def expect(owner: Any, name: str, parameters: str) -> Any:
    """Returns the function or property `name` of a class or module, if it has these parameters."""
    found = inspect.getattr_static(owner, name, None)
    function = found.fget if isinstance(found, property) else found
    actual = ", ".join(inspect.signature(function).parameters) if callable(function) else None
    if actual != parameters:
        change = "is gone" if actual is None else f"takes ({actual}) in place of ({parameters})"
        _stop(f"{owner.__name__}.{name} {change}")
    return found


def patch(owner: Any, name: str, parameters: str) -> Callable[[Callable[..., Any]], None]:
    """A decorator that replaces `owner.name`. The replacement's first argument is the original."""
    found = expect(owner, name, parameters)
    subclasses: list[type] = owner.__subclasses__() if isinstance(owner, type) else []
    for subclass in subclasses:
        if name in vars(subclass):
            _stop(f"{subclass.__name__} has a {name} of its own")
    original: Any = found.fget if isinstance(found, property) else found

    def install(replacement: Callable[..., Any]) -> None:
        @wraps(original)
        def patched(*arguments: Any, **options: Any) -> Any:
            return replacement(original, *arguments, **options)

        setattr(owner, name, property(patched) if isinstance(found, property) else patched)

    return install


def replace(owner: Any, name: str, value: Any) -> None:
    """Replaces an attribute that is not a function."""
    if not hasattr(owner, name):
        _stop(f"{getattr(owner, '__name__', type(owner).__name__)}.{name} is gone")
    setattr(owner, name, value)


def defer_import(module: str, name: str) -> None:
    """Puts off the import of a slow module until the one function taken from it is called."""

    def imported(*arguments: Any, **options: Any) -> Any:
        if sys.modules[module] is stand_in:
            del sys.modules[module]
        return getattr(import_module(module), name)(*arguments, **options)

    # To import any other name from the stand-in is an ImportError.
    stand_in = sys.modules[module] = ModuleType(module)
    setattr(stand_in, name, imported)


def _stop(change: str) -> None:
    sys.exit(
        f"Error: this Snakemake is not the one that the workflow was written for: {change}. "
        "Use the versions of envs/driver.txt, which `source envs/activate.sh` sets up."
    )
