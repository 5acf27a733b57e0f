"""Opening each input once, so that pipes and compressed files are read like regular files."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO

MAX_INPUT_BYTES = 16_000_000_000
STANDARD_STREAM = Path("-")

_COMPRESSION_SIGNATURES = {
    b"\x1f\x8b": "compression.gzip",
    b"BZh": "compression.bz2",
    b"\xfd7zXZ\0": "compression.lzma",
    b"\x28\xb5\x2f\xfd": "compression.zstd",
}


def is_stream(path: Path) -> bool:
    """Return whether ``path`` is a pipe, a device or a file descriptor of this process."""
    is_descriptor = path.parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    is_stream_type = path.is_fifo() or path.is_char_device()
    return path == STANDARD_STREAM or is_stream_type or (is_descriptor and path.is_file())


@contextmanager
def open_input(path: Path) -> Iterator[IO[bytes]]:
    """Yield the decompressed contents as a seekable file whose ``name`` is a regular file."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STANDARD_STREAM else stack.enter_context(path.open("rb"))
        if is_stream(path):
            file = stack.enter_context(copy_to_temporary_file(file))
        header = read_header(file)
        for signature, module in _COMPRESSION_SIGNATURES.items():
            if header.startswith(signature):
                decompressed = stack.enter_context(import_module(module).open(file))
                file = stack.enter_context(copy_to_temporary_file(decompressed))
        yield file


@contextmanager
def copy_to_temporary_file(source: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryDirectory() as directory, Path(directory, "input").open("w+b") as file:
        while chunk := source.read(1 << 20):
            check_byte_count(file.tell() + len(chunk))
            file.write(chunk)
        file.flush()
        file.seek(0)
        yield file


def read_header(file: IO[bytes], byte_count: int = 64) -> bytes:
    """Return the first bytes of a seekable file, and rewind it."""
    file.seek(0)
    header = file.read(byte_count)
    file.seek(0)
    return header


def check_byte_count(byte_count: int) -> None:
    if byte_count > MAX_INPUT_BYTES:
        raise ValueError(f"the input is past the limit of {MAX_INPUT_BYTES / 1e9:g} GB")
