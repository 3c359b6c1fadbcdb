"""Real pdfLaTeX, on a page like ACL's: two columns of 7.7 cm, and 11-point type."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

PAGE = r"""\documentclass[11pt,a4paper,twocolumn]{article}\usepackage{booktabs}
\usepackage[margin=2.5cm,columnsep=0.6cm]{geometry}\pagestyle{empty}"""
TIMES = r"\usepackage{times}\usepackage[T1]{fontenc}"


def typeset(pieces, fonts=TIMES):
    """Writes all.pdf, and fails on an error, on what does not fit, and on a label used twice."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = "".join(f"{piece}\\clearpage\n" for piece in pieces)
    Path("all.tex").write_text(f"{PAGE}{fonts}\\begin{{document}}\n{body}\\end{{document}}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all"], capture_output=True)
    log = Path("all.log").read_text(errors="replace")
    assert done.returncode == 0, log
    assert re.findall("(?:Overfull|Float too large|Missing character).*", log) == []
    labels = re.findall(r"\\label\{(.*)\}", body)
    assert len(labels) == len(set(labels)) == body.count(r"\begin{table")


def printed():
    """The text of all.pdf."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    return subprocess.check_output(["pdftotext", "-raw", "all.pdf", "-"], text=True)
