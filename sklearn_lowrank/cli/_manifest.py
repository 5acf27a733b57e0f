"""Manifests, which record the files that the command wrote and what they were computed from.

A file is replaced or removed only if a manifest lists it with its present checksum. The results
of one input share a path prefix, the stem, and one manifest. docs/command.md gives the format.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import sklearn_lowrank

from .._io.atomic import write_atomically
from ._console import print_message

if TYPE_CHECKING:
    from filelock import BaseFileLock

MANIFEST_DIRECTORY = ".sklearn-lowrank"
# The empty suffix is that of a file whose full name the user chose with --out.
RESULT_SUFFIXES = (
    ".labels.png", ".labels.tif", ".overlay.jpg", ".mean.png", ".regions.csv", ".regions.geojson",
    "",
)  # fmt: skip


@dataclass(frozen=True)
class Manifest:
    source: str = ""
    relative_source: str = ""  # From the results' directory, so that both can move together.
    job_fingerprint: Mapping[str, object] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)  # By suffix.
    # Results that an interrupted commit had yet to remove.
    superseded_checksums: Mapping[str, str] = field(default_factory=dict)


_STORED_KEYS = {
    "source": "source",
    "relative_source": "relative_source",
    "job_fingerprint": "recipe",
    "checksums": "results",
    "superseded_checksums": "superseded",
}


def get_result_path(stem: Path, suffix: str) -> Path:
    return stem.with_name(stem.name + suffix)


def read_manifest(stem: Path) -> Manifest:
    """Return the manifest of ``stem``. A missing, unreadable or corrupt one lists no files."""
    try:
        stored = json.loads(_get_manifest_path(stem).read_bytes())
    except OSError, ValueError:
        return Manifest()
    fields = vars(Manifest())
    for name, key in _STORED_KEYS.items():
        if isinstance(stored, dict) and isinstance(stored.get(key), type(fields[name])):
            fields[name] = stored[key]
    return Manifest(**fields)


def is_result(path: Path) -> bool:
    """Return whether a manifest lists this file, even if it has been edited since."""
    for suffix in RESULT_SUFFIXES:
        if path.name.endswith(suffix) and path.name != suffix:
            manifest = read_manifest(path.with_name(path.name.removesuffix(suffix)))
            # Release 0.1.0 left a manifest without checksums when it was interrupted.
            is_incomplete = bool(suffix and manifest.source) and not manifest.checksums
            if is_incomplete or suffix in {*manifest.checksums, *manifest.superseded_checksums}:
                return True
    return False


def verify_results(stem: Path, manifest: Manifest) -> dict[str, str]:
    """Return the checksum of each listed file that is still as the command wrote it."""
    verified = {}
    for suffix in RESULT_SUFFIXES:
        expected = {manifest.checksums.get(suffix), manifest.superseded_checksums.get(suffix)}
        path = get_result_path(stem, suffix)
        if any(expected) and path.is_file() and (checksum := _compute_checksum(path)) in expected:
            verified[suffix] = checksum
    return verified


def check_replaceable(stem: Path, suffixes: Iterable[str], verified: Mapping[str, str]) -> None:
    """Raise if writing these results would replace a file that is not in ``verified``."""
    for suffix in suffixes:
        path = get_result_path(stem, suffix)
        # Scripts name an empty file from mktemp with --out.
        is_placeholder = not suffix and path.is_file() and path.stat().st_size == 0
        if suffix not in verified and os.path.lexists(path) and not is_placeholder:
            reason = "has changed since this command wrote it"
            if suffix not in read_manifest(stem).checksums:
                reason = "is not recorded as a result of this command"
            raise FileExistsError(
                f"the result would overwrite {path}, which {reason}; "
                "move or delete that file, or choose another --out"
            )


def commit_results(stem: Path, contents: Mapping[str, bytes], manifest: Manifest) -> None:
    """Replace all results of ``stem`` with ``contents``, which are keyed by suffix.

    At whatever point the process dies, the manifest lists every result that exists.
    """
    checksums = {suffix: hashlib.sha256(data).hexdigest() for suffix, data in contents.items()}
    manifest = replace(manifest, checksums=checksums)
    # The run's lock covers neither a run into a subdirectory nor a killed run's remote workers.
    with _create_lock(stem.parent, "commit.lock").acquire(poll_interval=0.005):
        superseded = verify_results(stem, read_manifest(stem))
        if "" in contents:  # A table's name may equal the stem of an image's results.
            superseded = {suffix: superseded[suffix] for suffix in superseded.keys() & {""}}
        check_replaceable(stem, contents, superseded)
        with ExitStack() as pending_renames:
            for suffix, data in contents.items():
                file = pending_renames.enter_context(
                    write_atomically(get_result_path(stem, suffix))
                )
                file.write(data)
                file.flush()  # A full disk must fail here, before any earlier result is removed.
            _write_manifest(stem, replace(manifest, superseded_checksums=superseded))
            for suffix in superseded:
                get_result_path(stem, suffix).unlink()
        if superseded:
            _write_manifest(stem, manifest)


@contextmanager
def lock_output_directory(directory: Path) -> Iterator[None]:
    """Wait until no other run uses ``directory``. The lock is released if the process dies."""
    lock = _create_lock(directory, "run.lock")
    try:
        acquired = lock.acquire(blocking=False)
    except TimeoutError:
        print_message(f"Waiting for another run that is writing to {directory}")
        acquired = lock.acquire()
    with acquired:
        yield


@cache
def compute_package_checksum() -> str:
    """Identify the code and weights, which can change while the version number does not."""
    root = Path(sklearn_lowrank.__file__).parent
    paths = sorted(path for path in root.rglob("*.*") if "__pycache__" not in path.parts)
    checksums = "".join(_compute_checksum(path) for path in paths if path.is_file())
    return hashlib.sha256(checksums.encode()).hexdigest()


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _create_lock(directory: Path, name: str) -> BaseFileLock:
    from filelock import FileLock

    (directory / MANIFEST_DIRECTORY).mkdir(parents=True, exist_ok=True)
    return FileLock(directory / MANIFEST_DIRECTORY / name)


def _write_manifest(stem: Path, manifest: Manifest) -> None:
    stored = {key: value for name, key in _STORED_KEYS.items() if (value := vars(manifest)[name])}
    with write_atomically(_get_manifest_path(stem)) as file:
        file.write(json.dumps(stored, indent=1).encode())


def _get_manifest_path(stem: Path) -> Path:
    return stem.parent / MANIFEST_DIRECTORY / f"{stem.name}.json"
