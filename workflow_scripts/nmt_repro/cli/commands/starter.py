"""`init`: the files that a user edits. It overwrites none."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import UserError

PROFILE = Path("slurm/config.yaml")


def write_starter(folder: Path, name: Path) -> Iterator[str]:
    """Yields what was done."""
    config = folder / name
    if config.exists():
        raise UserError(f"{config} exists already. Name another file.")
    options = [*([] if folder == Path() else ["-d", str(folder)]), "--configfile", str(config)]
    command = shlex.join([paths.COMMAND, *options])
    text = paths.STARTER.read_text(encoding="utf-8")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text.replace("DOCS", str(paths.DOCS)).replace("COMMAND", command), "utf-8")
    yield f"Wrote {config}. Name your files in it, then run: {command}"
    if not (profile := folder / PROFILE).exists():
        profile.parent.mkdir(exist_ok=True)
        shutil.copyfile(paths.PROJECT / PROFILE, profile)
        yield f"Wrote {profile}. On a cluster, set your account there and add --profile slurm."
