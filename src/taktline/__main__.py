"""The program `taktline`, also as `python -m taktline`."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    """Run a command. Most of a small job is starting and ending, so both are kept short."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin at start-up
    gc.set_threshold(100_000)  # imports make many objects, and no garbage
    from taktline import cli

    try:
        cli.main()
    except SystemExit as end:
        if not end.code:
            # All results are closed and on disk, so the libraries need not be taken apart.
            with suppress(OSError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)
        raise


if __name__ == "__main__":
    main()
