"""Fonts for a figure whose labels or words may be Chinese or Japanese."""

import re
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from matplotlib import font_manager

LATIN = "DejaVu Sans"
CJK_FILE = Path(sys.prefix, "fonts", "NotoSansCJKsc-VF.ttf")  # envs/analysis.yaml installs it
CJK = "[\u1100-\u11ff\u2e80-\U0010ffff]"
_files: list[IO[bytes]] = []  # matplotlib reads them only when it saves


def fonts_for(text: str) -> list[str]:
    """matplotlib cannot open a variable font, so it gets a plain one of these characters alone."""
    if not re.search(CJK, text):
        return [LATIN]
    # These are slow to load, and rarely needed.
    from fontTools.subset import Options, Subsetter
    from fontTools.ttLib import TTFont
    from fontTools.varLib.instancer import instantiateVariableFont

    font = TTFont(CJK_FILE, lazy=True, recalcTimestamp=False)
    subsetter = Subsetter(Options(drop_tables=["GSUB", "GPOS", "GDEF", "BASE", "DSIG"]))
    subsetter.populate(text=text)
    subsetter.subset(font)
    _files.append(file := NamedTemporaryFile(suffix=".ttf"))  # noqa: SIM115
    instantiateVariableFont(font, {"wght": 400}).save(file.name)
    # Under a name of its own, or another figure would get these characters in place of its own.
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(file.name, file.name, size="scalable")
    )
    return [LATIN, file.name]
