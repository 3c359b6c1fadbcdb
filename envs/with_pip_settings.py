"""`python -I with_pip_settings.py COMMAND...` runs a command that builds an environment with pip.

The user's settings on how to reach packages still apply. Those on what to install and where, such
as `user`, `target` or `constraint`, do not, whether they come from a file or from a variable.
"""

import ast
import os
import subprocess
import sys

KEPT = {
    *("index-url", "extra-index-url", "no-index", "find-links", "keyring-provider"),
    *("proxy", "cert", "client-cert", "trusted-host", "use-feature", "use-deprecated"),
    *("timeout", "default-timeout", "retries", "resume-retries"),
    *("cache-dir", "no-cache-dir", "disable-pip-version-check"),
}
SECTIONS = ("global", "install", ":env:")  # a later one overrides an earlier one, as in pip


def pip_variables() -> dict[str, str]:
    """Returns the variables that give pip the kept settings, and keep it from reading any file."""
    # With `quiet` or `verbose` among the user's settings, pip would list nothing, or more.
    environment = os.environ | {"PIP_QUIET": "0", "PIP_VERBOSE": "0"}
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    variables = {"PIP_CONFIG_FILE": os.devnull}
    for section in SECTIONS:
        for line in lines:
            key, _, value = line.partition("=")
            if key.startswith(f"{section}.") and (name := key.partition(".")[2]) in KEPT:
                variables[f"PIP_{name.upper().replace('-', '_')}"] = ast.literal_eval(value)
    return variables


if __name__ == "__main__":
    others = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    os.execvpe(sys.argv[1], sys.argv[1:], others | pip_variables())
