"""The CSV files in which scores, effects and verdicts pass from one stage to the next."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def as_text(cell: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return re.sub(r"^\s*[=+@-]", r"'\g<0>", cell) if isinstance(cell, str) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow(round(v, 6) if isinstance(v, float) else as_text(v) for v in row)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
