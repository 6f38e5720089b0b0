"""The command line."""

import sys


def main() -> None:
    """Run the command in ``sys.argv``, and exit with its status."""
    try:
        from fewlabel.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
