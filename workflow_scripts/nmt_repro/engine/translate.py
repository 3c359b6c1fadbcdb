"""`translate`: a stream of raw lines through a finished run."""

import signal
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nmt_repro.engine.translator import Translator, reads_composed
from nmt_repro.errors import UserError, naming_files
from nmt_repro.jobs.arguments import FinishedRun
from nmt_repro.text.entities import decode_entities
from nmt_repro.text.reading.lines import read_lines, read_stream, write_lines
from nmt_repro.text.subwords import MAX_POSITIONS, composed

LINES_AT_A_TIME = 5000


def translate(run: FinishedRun, gpu: bool, file: Path | None, output: Path | None) -> None:
    """Without `file` or `output`, it uses the standard streams."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` is no fault
    stdout = sys.stdout.buffer
    with naming_files(), redirect_stdout(sys.stderr):  # a user's method may print
        answers = _answers(run, gpu, file)
        if output and (output.is_file() or not output.exists()):
            write_lines(output.resolve(), answers)
        else:
            with output.open("wb") if output else stdout as stream:
                for answer in answers:
                    stream.write(f"{answer}\n".encode())
                    stream.flush()


def _answers(run: FinishedRun, gpu: bool, file: Path | None) -> Iterator[str]:
    name = file or "standard input"
    lines = read_lines(file) if file else read_stream(sys.stdin.buffer, name)
    lines = map(decode_entities, lines) if run.record.decodes_entities else lines
    lines = map(composed, lines) if reads_composed(run.training.parent) else lines
    size, done = 1 if not file and sys.stdin.isatty() else LINES_AT_A_TIME, 0
    unknown, at_limit = _Unknown(name), list[int]()
    with Translator.open(
        run.training, run.search, gpu, run.record.settings.get("search_code", "")
    ) as translator:
        while chunk := tuple(islice(lines, size)):
            for number, source in enumerate(translator.sources(chunk), done + 1):
                if len(source) > MAX_POSITIONS:
                    raise UserError(
                        f"{name}, line {number}: it has {len(source) - 1:,} subwords, and a model "
                        f"reads at most {MAX_POSITIONS - 1:,}. Split it into sentences."
                    )
                unknown.add(number, translator.unknown_share(chunk[number - done - 1]))
            output = translator.translate(chunk, run.weights)
            at_limit += [done + index + 1 for index in output.at_limit]
            yield from output.text
            done += len(chunk)
    unknown.report()
    if at_limit:
        print(
            f"Warning: {name} has {len(at_limit):,} lines whose translations are as long as the "
            f"search allows, first line {at_limit[0]}. They are cut off, or repeat themselves. "
            "A higher --max-output-ratio allows more.",
            file=sys.stderr,
        )


@dataclass
class _Unknown:
    """Counts the lines that a model cannot read, since it answers them as fluently as any."""

    name: object
    count: int = 0
    first: int = 0
    has_warned: bool = False

    def add(self, number: int, share: float) -> None:
        if share:
            self.count, self.first = self.count + 1, self.first or number
        if share > 0.5 and not self.has_warned:
            self.has_warned = True
            print(
                f"Warning: {self.name}, line {number}: most of its characters are unknown to the "
                "model, so its translation means nothing.",
                file=sys.stderr,
            )

    def report(self) -> None:
        if self.count:
            print(
                f"Warning: {self.name} has characters that are unknown to the model in "
                f"{self.count:,} of its lines, first in line {self.first}.",
                file=sys.stderr,
            )
