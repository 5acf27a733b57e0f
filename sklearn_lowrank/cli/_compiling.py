"""Explaining the delay while Numba compiles."""

from contextlib import AbstractContextManager

from numba.core import event

from ._console import print_message


class _CompilationListener(event.Listener):
    has_announced = False

    def on_start(self, event: event.Event) -> None:
        if not _CompilationListener.has_announced:
            _CompilationListener.has_announced = True
            print_message(
                "Compiling for this machine. It takes some seconds, usually only the first time."
            )

    def on_end(self, event: event.Event) -> None:
        pass


def announce_compilation() -> AbstractContextManager[object]:
    """Print a message, once in a process, if code is compiled rather than loaded from the cache."""
    return event.install_listener("numba:compile", _CompilationListener())
