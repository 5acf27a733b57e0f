"""Thread limits: the network uses as many threads as BLAS may, and small solves use one."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holder_count = 0
_active_limit = ExitStack()


@cache
def _get_blas_controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, found only once it is loaded.

    return ThreadpoolController().select(user_api="blas")


def get_thread_limit() -> int:
    """Follows ``OMP_NUM_THREADS``, ``threadpool_limits`` and joblib's limits on its workers."""
    pools = _get_blas_controller().lib_controllers
    return min((pool.num_threads for pool in pools), default=os.process_cpu_count() or 1)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so the last holder restores it."""
    global _holder_count
    with _lock:
        if _holder_count == 0:
            _active_limit.enter_context(_get_blas_controller().limit(limits=1))
        _holder_count += 1
    try:
        yield
    finally:
        with _lock:
            _holder_count -= 1
            if _holder_count == 0:
                _active_limit.close()


def map_images[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, task: str
) -> list[Result]:
    """Apply ``function`` to each item in order, with a progress bar on a terminal if it is slow."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend
    from tqdm import tqdm

    results: Iterable[Result] = map(function, items)
    n_workers = effective_n_jobs(n_jobs)
    if n_workers > 1 and len(items) > 1:
        # The compiled steps release the GIL, and threads need no start-up and no copies.
        backend, _ = get_active_backend(prefer="threads")
        # Threads also replace joblib's "multiprocessing" back end, which cannot stream results.
        require = None if backend.supports_return_generator else "sharedmem"
        parallel = Parallel(n_workers, prefer="threads", require=require, return_as="generator")
        results = parallel(delayed(_call_single_threaded)(function, item) for item in items)
    return list(tqdm(results, task, len(items), leave=False, unit="image", delay=2, disable=None))


def _call_single_threaded[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    with limit_blas_threads():
        return function(item)
