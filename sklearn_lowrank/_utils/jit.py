"""How loops are compiled and cached."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast, overload

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys


class _OptionalCache(FunctionCache):
    """A disk cache whose failures (a truncated file, a full disk) cost only a compilation."""

    def load_overload(self, sig: object, target_context: object) -> object:
        # Numba's own method first imports its whole compiler, which is a quarter of a first call's
        # time. Cached machine code needs only the runtime.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        # An index that another version left may name classes that no longer exist.
        except OSError, EOFError, pickle.UnpicklingError, AttributeError, ImportError:
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


@overload
def jit[**P, R](function: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def jit[**P, R](
    *, fastmath: bool = False, inline: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def jit(
    function: Callable[..., object] | None = None,
    /,
    *,
    fastmath: bool = False,
    inline: bool = False,
) -> Callable[..., object]:
    """Compile with Numba, without the GIL, cached on disk wherever that is possible.

    ``fastmath`` lets sums be reordered, so that they vectorize; NaN and infinity still work.
    ``inline`` avoids the reference counting of a call that passes many arrays.
    """
    if function is None:
        return partial(jit, fastmath=fastmath, inline=inline)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"} if fastmath else False,
        inline="always" if inline else "never",
    )
    with suppress(RuntimeError):  # A read-only install and no writable home: compile each time.
        compiled._cache = _OptionalCache(function)  # type: ignore[no-untyped-call]
    return cast(Callable[..., object], compiled)
