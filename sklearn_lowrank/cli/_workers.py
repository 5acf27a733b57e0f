"""Running jobs in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from .._io.extras import import_extra

_TRACKER_FILTER = "ignore:resource_tracker:UserWarning"


def run_jobs[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], n_jobs: int, scheduler: str | None
) -> Iterator[Result]:
    """Yield each job's result as it finishes."""
    if scheduler is None and (n_jobs == 1 or len(jobs) == 1):
        yield from map(function, jobs)
        return
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed, effective_n_jobs, parallel_config

    calls = (delayed(function)(job) for job in jobs)
    if scheduler is None:
        # After a kill, joblib's cleanup process would warn of each semaphore that it removes.
        filters = list(filter(None, os.environ.get("PYTHONWARNINGS", "").split(",")))
        if _TRACKER_FILTER not in filters:
            os.environ["PYTHONWARNINGS"] = ",".join([*filters, _TRACKER_FILTER])
        # joblib divides the cores among the thread pools of its processes.
        parallel = Parallel(
            min(effective_n_jobs(n_jobs), len(jobs)),
            return_as="generator_unordered",
            initializer=_start_parent_monitor,
            initargs=(os.getpid(),),
        )
        try:
            yield from parallel(calls)
        except BrokenExecutor:
            raise OSError(
                "a worker was killed, perhaps for lack of memory; run again with fewer --jobs "
                "to finish the rest"
            ) from None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(scheduler)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach the scheduler at {scheduler}: {error}") from None
    with client, parallel_config("dask", client=client):
        yield from Parallel(-1, return_as="generator_unordered")(calls)


def _start_parent_monitor(parent_pid: int) -> None:
    """Make this worker exit when the command does, even if the command is killed."""

    def exit_with_parent() -> None:
        # joblib gives its workers a handle on their parent only on Windows.
        if os.name == "nt" and (parent := multiprocessing.parent_process()):
            parent.join()
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(
        signal.SIGINT, signal.SIG_IGN
    )  # The command handles Ctrl-C and stops its workers.
    threading.Thread(target=exit_with_parent, daemon=True).start()
