"""Identifies the code of a user's method: its file, and every file of the user's that it imports.

The hashes are taken of syntax trees, so comments, docstrings and layout have no part in them.
"""

import ast
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from nmt_repro.errors import UserError
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.method_records import MethodCode

FOLDER = Path("methods")
_ROOTS = (Path(), FOLDER)  # The plugin lets a method import from these.


def own_file(module: str | None) -> Path | None:
    """Returns the file of a system's `module`, unless that is built in."""
    return file if module and (file := FOLDER / f"{module}.py").exists() else None


def read_code(module: str | None) -> MethodCode | None:
    """Returns the code as it is now, or None for a built-in method."""
    if not (file := own_file(module)):
        return None
    trees, waiting = dict[Path, ast.Module](), [file]
    while waiting:
        if (path := waiting.pop()) not in trees:
            trees[path] = parse(path)
            waiting += _imported_files(trees[path], path)
    whole = digest({path.as_posix(): _outline(tree) for path, tree in trees.items()})
    _remove_translate(trees[file], [tree for path, tree in trees.items() if path != file])
    training = digest({path.as_posix(): _outline(tree) for path, tree in trees.items()})
    return MethodCode(training=training, whole=whole, files=sorted(map(Path.as_posix, trees)))


def text_hash(file: Path) -> str:
    """Returns the hash that an attempt's `method_file` holds."""
    return digest(file.read_text("utf-8-sig", "replace"))


def parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise UserError(f"{file}{line}: {error.msg}.") from None
    except (OSError, ValueError) as error:
        raise UserError(f"{file} cannot be read as Python: {error}.") from None


def _imported_files(tree: ast.AST, file: Path) -> Iterator[Path]:
    """Yields the user's files that the import statements may mean, wherever those stand."""
    for node in ast.walk(tree):
        roots: Iterable[Path] = _ROOTS
        if isinstance(node, ast.Import):
            names = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            names = [[*package, alias.name] for alias in node.names]
            roots = file.parents[node.level - 1 : node.level] if node.level else roots
        else:
            continue
        for root in roots:
            for name in names:
                for stem in list(accumulate(name, Path.joinpath, initial=root))[1:]:
                    candidates = (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")
                    yield from filter(Path.is_file, candidates)


def _outline(node: Any) -> Any:
    """Returns a tree as JSON values that are the same under every version of Python."""
    if isinstance(node, list):
        return [_outline(item) for item in node if not _does_nothing(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Some versions put empty strings between its parts.
        return ["f", _outline([part for part in node.values if getattr(part, "value", 1) != ""])]
    if isinstance(node, ast.AST):
        fields = {name: _outline(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]
    return node


def _does_nothing(node: Any) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)


def _remove_translate(tree: ast.Module, helpers: list[ast.Module]) -> None:
    """Takes out `Model.translate`, and the functions, constants and imports that only it uses.

    No training runs them. Whatever is mentioned anywhere else stays.
    """
    models = (node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "Model")
    bodies = [*(model.body for model in models), tree.body]
    unused = {"translate"}
    while True:
        for body, node in [(each, node) for each in bodies for node in each]:
            names = _harmless_definitions(node) & unused
            if names and (names := names - _mentions([tree, *helpers], without=node)):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    node.names = [alias for alias in node.names if _bound(alias) not in names]
                if not getattr(node, "names", None):
                    body.remove(node)
                unused |= _mentions([node])
                break
        else:
            return


def _harmless_definitions(node: ast.stmt) -> set[str]:
    """Returns the names that a statement defines, if it has no other effect."""
    if isinstance(node, ast.FunctionDef) and not node.decorator_list:
        return {node.name}
    if isinstance(node, ast.Assign) and not any(isinstance(n, ast.Call) for n in ast.walk(node)):
        names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        return set(names) if len(names) == len(node.targets) == 1 else set()
    if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
        is_the_users = any(_imported_files(node, FOLDER / "any.py"))
        return set() if is_the_users else set(map(_bound, node.names))
    return set()


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _mentions(nodes: Iterable[ast.AST], without: ast.AST | None = None) -> set[str]:
    """Returns every name, attribute and string in these nodes."""
    found, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) is not without:
            for field in ("id", "attr", "value"):
                if isinstance(value := getattr(node, field, None), str):
                    found.add(value)
            if isinstance(node, ast.ImportFrom):
                found.update(alias.name for alias in node.names)
            waiting += ast.iter_child_nodes(node)
    return found
