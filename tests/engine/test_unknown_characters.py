"""`translate` says which lines a model cannot read."""

import tarfile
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

    def warnings_for(lines):
        write_lines(Path("in"), lines)
        translate(run, False, Path("in"), Path("out"))
        assert len(list(read_lines(Path("out")))) == len(lines)
        return [line for line in capfd.readouterr().err.splitlines() if line.startswith("Warning")]

    known = next(read_lines(Path("source.de")))
    assert warnings_for([known, ""]) == []
    lines = [known, f"{known[:2]}\N{SOFT HYPHEN}{known[2:]}", "", f"{known} ☂", "Καλημέρα", "Γεια"]
    unreadable, counted = warnings_for(lines)
    assert "in, line 5: most of its characters are unknown" in unreadable
    assert "in 4 of its lines, first in line 2" in counted
