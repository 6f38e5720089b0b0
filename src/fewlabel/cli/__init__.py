"""The command line."""

import atexit
import gc
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    """Run the command in ``sys.argv``, and exit with its status."""
    # Looking for garbage among the imported modules, now and again at exit, takes a fifth of a quick command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        from fewlabel.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
