"""The entry point, whether this tree is a checkout, a plugin's cache or an installed wheel."""

import atexit
import gc
import os
import sys


def main() -> None:
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    # Most runs are short, and collecting among the modules that they import is a tenth of their time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from lib import umask

    umask.make_private()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if sys.argv[1:] == ["worker"]:  # every hook may start one, so it does without the command line's imports
        from bin import worker

        worker.run_in_background()
    else:
        from bin import cli

        sys.exit(cli.run(sys.argv[1:]))


if __name__ == "__main__":
    main()
