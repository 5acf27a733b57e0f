"""Messages and progress, all on standard error."""

import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_LOG_INTERVAL_SECONDS = 30


def print_message(message: str) -> None:
    """Print one line, above the progress bar if there is one."""
    line = " ".join(message.splitlines())
    if "tqdm" in sys.modules and sys.stderr.isatty():
        sys.modules["tqdm"].tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr)


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 image" or "2 images"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_error(error: BaseException, path: Path | None = None) -> str:
    """Return the cause of an error, prefixed with the path that it concerns."""
    cause = str(error) or type(error).__name__
    if isinstance(error, MemoryError):
        cause = "out of memory"
    elif isinstance(error, OSError) and error.strerror:
        cause = error.strerror
        if error.filename and Path(str(error.filename)).absolute() != (path and path.absolute()):
            cause = f"{error.filename}: {cause}"
    return f"{path}: {cause}" if path else cause


def report_progress[Item](items: Iterable[Item], total: int) -> Iterator[Item]:
    """Yield ``items``, with a progress bar on a terminal and an occasional line in a log."""
    if total > 1 and sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(items, total=total, unit="image", delay=0.5, mininterval=0.5, leave=False)
        return
    last_report_time = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if count < total and time.monotonic() - last_report_time >= _LOG_INTERVAL_SECONDS:
            print_message(f"Processed {count:,} of {format_count(total, 'image')}")
            last_report_time = time.monotonic()


@contextmanager
def print_warnings(path: Path | None = None) -> Iterator[None]:
    """Print each warning as one line, prefixed with the path that it concerns."""

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        print_message(f"warning: {path}: {message}" if path else f"warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        yield
