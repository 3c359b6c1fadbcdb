"""`translate`: a stream of raw lines through a finished run."""

import signal
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError, naming_files
from nmt_repro.jobs.arguments import FinishedRun
from nmt_repro.text.entities import decode_entities
from nmt_repro.text.reading.lines import describe_decomposed, read_lines, read_stream, write_lines
from nmt_repro.text.subwords import MAX_POSITIONS

LINES_AT_A_TIME = 5000


def translate(run: FinishedRun, gpu: bool, file: Path | None, output: Path | None) -> None:
    """Without `file` or `output`, it uses the standard streams."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` is no fault
    stdout = sys.stdout.buffer
    with naming_files(), redirect_stdout(sys.stderr):  # a user's method may print
        answers = _answers(run, gpu, file)
        if output and (output.is_file() or not output.exists()):
            output = output.resolve()
            output.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=output.parent) as folder:  # all or nothing
                write_lines(whole := Path(folder, output.name), answers)
                whole.replace(output)
        else:
            with output.open("wb") if output else stdout as stream:
                for answer in answers:
                    stream.write(f"{answer}\n".encode())
                    stream.flush()


def _answers(run: FinishedRun, gpu: bool, file: Path | None) -> Iterator[str]:
    name = file or "standard input"
    lines = read_lines(file) if file else read_stream(sys.stdin.buffer, name)
    lines = map(decode_entities, lines) if run.record.decodes_entities else lines
    size, done = 1 if not file and sys.stdin.isatty() else LINES_AT_A_TIME, 0
    remarks: list[str] = []
    unknown = _Unknown(name)
    with Translator.open(run.training, run.search, gpu) as translator:
        while chunk := tuple(islice(lines, size)):
            if not remarks and (remarks := describe_decomposed(name, chunk, done + 1)):
                print("Warning:", *remarks, file=sys.stderr)
            for number, source in enumerate(translator.sources(chunk), done + 1):
                if len(source) > MAX_POSITIONS:
                    raise UserError(
                        f"{name}, line {number}: it has {len(source) - 1:,} subwords, and a model "
                        f"reads at most {MAX_POSITIONS - 1:,}. Split it into sentences."
                    )
                unknown.add(number, translator.unknown_share(chunk[number - done - 1]))
            yield from translator.translate(chunk, run.weights).text
            done += len(chunk)
    unknown.report()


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
