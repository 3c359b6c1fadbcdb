"""What TMX and JSON lines share: one file holds all sides, each under the name of its language."""

from collections.abc import Collection

from nmt_repro.config.corpora import File, Part
from nmt_repro.config.languages import standard_code
from nmt_repro.errors import UserError
from nmt_repro.text.reading.lines import Purpose


def file_and_columns(part: Part, purpose: Purpose, kind: str) -> tuple[File, list[str]]:
    """The part's one file, and the names to read from it."""
    file, *others = part.files
    if purpose.role == "translation":
        raise UserError(
            f"{file}: this is {kind}, which does not say what a system wrote for which line. Save "
            "the translations as plain text, one on each line, in the order of the test set."
        )
    if any(other != file for other in others) or part.references:
        raise UserError(
            f"{file}: in {kind} one file holds all sides. Name it alone, as in "
            "`{tsv: FILE, columns: [de, en]}`, or save each side as plain text."
        )
    if any(isinstance(column, int) for column in part.columns or ()):
        raise UserError(f"{file}: {kind} has no numbered columns. Give `columns` by name.")
    languages = purpose.languages if part.has_source else purpose.languages[1:]
    return file, [str(column) for column in part.columns or languages]


def matching(column: str, names: Collection[str]) -> list[str]:
    """The name itself, however it is spelt. Failing that, for a bare code, any of its language."""
    wanted = _spelling(column)
    exact = [name for name in names if _spelling(name) == wanted]
    if exact or "-" in wanted or len(wanted) > 3:
        return exact
    return [name for name in names if standard_code(name) == standard_code(wanted)]


def columns_error(where: str, columns: list[str], names: Collection[str]) -> UserError:
    found = ", ".join(list(names)[:20]) or "nothing"
    return UserError(
        f"{where}: expected one text for each of {' and '.join(columns)}, but found {found}. "
        "Say which to read, as in `{tsv: FILE, columns: [SOURCE, TARGET]}`."
    )


def _spelling(name: str) -> str:
    return name.strip().lower().replace("_", "-")
