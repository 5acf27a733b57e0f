"""The ``sklearn-lowrank`` command.

Start-up is most of the time that one photograph takes, so each module here imports what is
slow to load only where it is used.
"""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from PIL import Image

from ._arguments import build_parser
from ._console import format_error, print_message, print_warnings

__all__ = ["main"]

# Set on import, so that it holds in worker processes too.
# The readers check the package's own limit, which is higher, before they decode.
Image.MAX_IMAGE_PIXELS = None


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if argv is None:
        # Imports allocate many objects and no garbage, so collecting during them is wasted.
        gc.set_threshold(200_000)
    args = build_parser().parse_args(argv)
    try:
        with print_warnings():
            status: int = import_module(f"._{args.command}", __name__).run_command(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, ValueError, TypeError, ImportError, MemoryError) as error:
        print_message(f"error: {format_error(error)}")
        return 1
    except KeyboardInterrupt:
        print_message("interrupted")
        return 130
    finally:
        if argv is None:
            gc.freeze()
