"""The single files that ``cluster`` and ``evaluate`` write."""

import sys
from collections.abc import Iterable
from pathlib import Path

from .._io.streams import STANDARD_STREAM, is_stream
from ._manifest import Manifest, check_replaceable, commit_results, read_manifest, verify_results


def is_standard_output(path: Path) -> bool:
    return path in (STANDARD_STREAM, Path("/dev/stdout"))


def check_output_file(path: Path, inputs: Iterable[Path]) -> None:
    """Raise before any work is done if ``write_output_file`` would refuse ``path``."""
    if is_stream(path) or not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"--out must name a file, and {path} is not one")
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is an input and would be overwritten; choose another --out")
    path = path.resolve()
    check_replaceable(path, [""], verify_results(path, read_manifest(path)))


def write_output_file(path: Path, contents: bytes) -> None:
    if is_standard_output(path):
        sys.stdout.buffer.write(contents)
    elif is_stream(path):
        with path.open("ab") as stream:
            stream.write(contents)
    else:
        commit_results(path.resolve(), {"": contents}, Manifest())
