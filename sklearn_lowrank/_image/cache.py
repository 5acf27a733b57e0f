"""A memory cache of per-image results, so that a search repeats no upstream work.

A key is a digest of the pixels and every setting since. A callable may change its result at any
time, so nothing that depends on one is cached.
"""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, is_dataclass
from typing import Literal, cast
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from .._core.masked_image import MaskedImage
from .._utils.chunks import iter_row_slices
from .._utils.validation import check_choice, check_number
from .record import SuperpixelRecord
from .sessions import release_large_sessions

type CacheKey = tuple[Hashable, ...] | None  # None means: do not cache.

_AUTO_MIN_BYTES, _AUTO_MAX_BYTES = 200 * 2**20, 4 * 2**30
_AUTO_BATCH_MULTIPLE = 4  # A batch's records, the other folds', and their features and solves.
_WORKER_BATCH_MULTIPLE = 2  # joblib restarts a worker that grows by 300 MB after its first task.
_ENTRY_OVERHEAD_BYTES = 2**12
_PROTECTED_BATCHES = 3  # A search uses each image again within this many batches.


@dataclass(slots=True)
class _Entry:
    value: object
    n_bytes: int
    last_batch: int


class _ResultCache:
    """Least-recently-used eviction, except that an entry of the latest batches is never evicted.

    A search cycles through its images. If they do not all fit, plain LRU would evict each just
    before its next use; this keeps those that fit.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pending: dict[CacheKey, threading.Event] = {}
        self.entries: LRUCache[CacheKey, _Entry] = LRUCache(np.inf, lambda entry: entry.n_bytes)
        self.requested_bytes: int | None = None
        self.auto_bytes = _AUTO_MIN_BYTES
        self.batch_number = 0

    @property
    def max_bytes(self) -> int:
        return self.auto_bytes if self.requested_bytes is None else self.requested_bytes

    def store(self, key: CacheKey, value: object) -> None:
        n_bytes = _count_bytes(value)
        if n_bytes > self.max_bytes:
            return
        while self.entries.currsize + n_bytes > self.max_bytes:
            oldest_key, oldest = self.entries.popitem()
            if oldest.last_batch > self.batch_number - _PROTECTED_BATCHES:
                self.entries[oldest_key] = oldest
                return
        self.entries[key] = _Entry(value, n_bytes, self.batch_number)

    def reset_after_fork(self) -> None:
        """The threads that held the lock or computed an entry do not exist in the child."""
        self.lock, self.pending = threading.Lock(), {}


_cache = _ResultCache()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cache.reset_after_fork)
# Keys are kept apart from the records, so that no copy of a record, edited or not, inherits one.
_record_keys: WeakKeyDictionary[SuperpixelRecord, CacheKey] = WeakKeyDictionary()


def set_cache_size(size: int | Literal["auto"]) -> int | Literal["auto"]:
    """Limit the memory in which this process caches superpixels, features and solves.

    Parameters
    ----------
    size : int or "auto"
        In bytes; 0 turns the cache off. ``"auto"``, the initial setting, is 200 MiB and grows with
        the longest list of images passed to a pipeline, to at most 4 GiB.

    Returns
    -------
    int or "auto"
        The previous setting.

    Examples
    --------
    >>> from sklearn_lowrank import set_cache_size
    >>> previous = set_cache_size(2**30)
    >>> set_cache_size(previous)
    1073741824
    """
    if isinstance(size, str):
        check_choice(size, "size", ["auto"], " or a number of bytes")
    else:
        check_number(size, "size", 0, integer=True)
    with _cache.lock:
        previous = _cache.requested_bytes
        _cache.requested_bytes = None if size == "auto" else int(size)
        while _cache.entries.currsize > _cache.max_bytes:
            _cache.entries.popitem()
    return "auto" if previous is None else previous


def clear_cache() -> None:
    """Free the results that the image steps have cached, and the buffers of large images."""
    with _cache.lock:
        _cache.entries.clear()
        _cache.auto_bytes = _AUTO_MIN_BYTES
    release_large_sessions()


def compute_image_key(image: MaskedImage) -> CacheKey:
    from xxhash import xxh3_128

    digest = xxh3_128()
    for array in (image.values, image.invalid_mask):
        if array is not None:
            for rows in iter_row_slices(image.shape):
                digest.update(np.ascontiguousarray(array[rows]).view(np.uint8).data)
    return image.values.shape, image.values.dtype.str, digest.digest()


def extend_cache_key(key: CacheKey, *settings: Hashable) -> CacheKey:
    return None if key is None or any(map(callable, settings)) else (*key, settings)


def get_record_key(record: SuperpixelRecord) -> CacheKey:
    return _record_keys.get(record)


def set_record_key(record: SuperpixelRecord, key: CacheKey) -> SuperpixelRecord:
    _record_keys[record] = key
    return record


def is_being_computed(key: CacheKey) -> bool:
    return key in _cache.pending


def start_batch() -> None:
    with _cache.lock:
        _cache.batch_number += 1


def reserve_batch(record: SuperpixelRecord, batch_size: int) -> None:
    """Let an automatic size hold a batch of records like this one. The caller holds as much."""
    from multiprocessing import parent_process

    multiple = _AUTO_BATCH_MULTIPLE if parent_process() is None else _WORKER_BATCH_MULTIPLE
    n_bytes = multiple * batch_size * _count_bytes(record)
    if batch_size > 1:
        with _cache.lock:
            _cache.auto_bytes = min(max(_cache.auto_bytes, n_bytes), _AUTO_MAX_BYTES)


def get_or_compute[Value](key: CacheKey, compute: Callable[[], Value]) -> Value:
    """Return the value cached under ``key``, else a new one, whose arrays become read-only.

    If another thread is computing it, wait for that thread.
    """
    if key is None:
        return compute()
    while True:
        with _cache.lock:
            if (entry := _cache.entries.get(key)) is not None:
                entry.last_batch = _cache.batch_number
                return cast(Value, entry.value)
            if (finished := _cache.pending.get(key)) is None:
                finished = _cache.pending[key] = threading.Event()
                break
        finished.wait()
    try:
        value = compute()
        for array in _iter_arrays(value):
            array.flags.writeable = False
        with _cache.lock:
            _cache.store(key, value)
        return value
    finally:
        with _cache.lock:
            _cache.pending.pop(key, None)
        finished.set()


def _count_bytes(value: object) -> int:
    return _ENTRY_OVERHEAD_BYTES + sum(array.nbytes for array in _iter_arrays(value))


def _iter_arrays(value: object) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple) or is_dataclass(value):
        for part in value if isinstance(value, tuple) else vars(value).values():
            yield from _iter_arrays(part)
