"""`translate` says which lines a model cannot read."""

import tarfile
import unicodedata
from pathlib import Path

from nmt_repro.cli.commands.finished import find_run
from nmt_repro.engine.translate import translate
from nmt_repro.text.reading.lines import read_lines, write_lines
from stored import FORMATS


def test_unknown_characters_are_counted_and_the_first_unreadable_line_is_named(monkeypatch, capfd):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest keeps its own SIGPIPE
    monkeypatch.setattr("nmt_repro.engine.translate.LINES_AT_A_TIME", 3)
    with tarfile.open(FORMATS / "1" / "trained.tar.xz") as archive:
        archive.extractall(filter="data")
    run = find_run("few/fp32/transformer/seed1", Path(), None, None)

    def warnings_for(lines, kind="unknown"):
        write_lines(Path("in"), lines)
        translate(run, False, Path("in"), Path("out"))
        assert len(list(read_lines(Path("out")))) == len(lines)
        return [line for line in capfd.readouterr().err.splitlines() if kind in line]

    known = next(read_lines(Path("source.de")))
    assert warnings_for([known, ""]) == []
    lines = [known, f"{known[:2]}\N{SOFT HYPHEN}{known[2:]}", "", f"{known} ☂", "Καλημέρα", "Γεια"]
    unreadable, counted = warnings_for(lines)
    assert "in, line 5: most of its characters are unknown" in unreadable
    assert "in 4 of its lines, first in line 2" in counted

    # Accents that stand apart from their letters are read as the model has learnt them.
    accented = next(line for line in read_lines(Path("source.de")) if not line.isascii())
    assert warnings_for([accented, unicodedata.normalize("NFD", accented)]) == []
    assert len(set(read_lines(Path("out")))) == 1

    run.search = run.search.model_copy(update={"max_output_ratio": 0, "max_output_extra": 1})
    [cut] = warnings_for(["", known, known], "as long as the search allows")
    assert "in has 2 lines" in cut and "first line 2" in cut
