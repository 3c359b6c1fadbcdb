"""Starts the command line. Its imports take a second or two, in which Ctrl-C may come as well."""

import sys

try:
    from nmt_repro.cli.main import main

    sys.exit(main(sys.argv[1:]))
except KeyboardInterrupt:
    sys.exit("Interrupted.")
